"""Data breakpoints on device memory, and faults that only a fence shows."""

import struct

import pytest
from support.programs import BUILDS, mark
from support.watches import watch

pytestmark = pytest.mark.gpu

READY = mark("writers.cu", "ready")


@pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)
def test_the_stray_write(client, build, flags):
    program = build("silent.cu", *flags, "-Xcompiler=-O0")
    client.launch(mark("silent.cu", "ready"), program=program, args=["stray"]).stopped()
    (point,) = watch(client, "guard[0]")
    assert point["verified"]
    stop = client.resume()
    assert (stop["reason"], stop["hitBreakpointIds"]) == ("data breakpoint", [point["id"]])
    assert (client.thread_name[:19], client.line) == ("(3038,0,0) (49,0,0)", mark("silent.cu", "stray").line)
    assert "`guard[0]` changed from 0 to 1.00" in stop["text"]
    if "-G" in flags:
        assert client.value("step") == "321"
    assert client.finish() == 0


def test_every_kind_of_write_from_a_device_frame(client, build):
    client.launch(mark("writers.cu", "start"), program=build("writers.cu"), checks=["writes"]).stopped()
    watch(client, "victim[0]", "victim[5]", "counter", "*managed")
    client.set_breakpoints(READY.path)
    expected = [
        ("plain", 3, "0 to 1.5"),
        ("vector", 40, "0 to 5"),
        ("atomic", 7, "10 to 15"),
        ("managed", 9, "1 to -2"),
    ]
    for label, thread, change in expected:
        assert f"changed from {change}." in client.resume()["text"]
        assert (client.line, client.thread_name) == (mark("writers.cu", label).line, f"(0,0,0) ({thread},0,0) write")


def test_managed_memory_from_the_host_sees_both_sides(client, build):
    client.launch(READY, program=build("writers.cu")).stopped()
    watch(client, "*managed")
    assert "changed from 1 to -2" in client.resume()["text"]
    assert "to 8" in client.resume()["text"]
    assert client.line in (mark("writers.cu", "host").line, mark("writers.cu", "done").line)


@pytest.mark.parametrize("first", ["ready", "start"], ids=["host", "device"])
@pytest.mark.parametrize("way", ["assignment", "bytes"])
def test_a_change_of_managed_memory_reads_back_and_reaches_the_kernel(client, build, first, way):
    client.launch(mark("writers.cu", first), program=build("writers.cu")).stopped()
    assert client.value("*managed") == "1"
    if way == "assignment":
        answer = client.request("setExpression", expression="*managed", value="3", frameId=client.frame["id"])
        assert answer["value"] == "3"
    else:
        client.write(client.watch("managed")["memoryReference"], struct.pack("i", 3))
    assert (client.value("*managed"), client.value("managed@2")) == ("3", "{3, 0}")
    client.set_breakpoints(READY.path, mark("writers.cu", "atomic").line)
    client.resume()
    assert client.value("*managed") == "3"


@pytest.mark.parametrize("command", ["watch victim[0]", "watch -l victim[0]@8 if i < 5"])
def test_the_consoles_watch(client, build, command):
    client.launch(READY, program=build("writers.cu")).stopped()
    assert "can't see cudaMemcpy" in client.console(command)
    assert "changed from 0 to 1.5" in client.resume()["text"]
    assert client.finish() == 0


@pytest.mark.parametrize(("condition", "stops"), [("i == 7", 1), ("i == 8", 0)])
def test_a_condition_on_an_atomic_write_is_in_the_users_frame(client, build, condition, stops):
    client.launch(mark("writers.cu", "start"), program=build("writers.cu"), checks=["writes"]).stopped()
    client.console(f"watch counter if {condition}")
    client.set_breakpoints(READY.path)
    for _ in range(stops):
        assert "failed" not in client.resume()["text"]
    assert client.finish() == 0


def test_the_consoles_delete_and_refusals(client, build):
    client.launch(READY, program=build("writers.cu")).stopped()
    frame = {"frameId": client.frame["id"], "context": "repl"}
    assert "Only writes" in client.refusal("evaluate", expression="rwatch victim[0]", **frame)
    assert "only by itself" in client.refusal("evaluate", expression="watch victim[0] > 1", **frame)
    client.console(f"delete {client.console('watch victim[0]').split()[1].rstrip(':')}")
    assert client.finish() == 0


def test_a_watch_on_loaded_kernels_is_not_verified(client, build):
    client.launch(mark("writers.cu", "start"), program=build("writers.cu")).stopped()
    (point,) = watch(client, "victim[0]")
    assert (point["verified"], '"checks": ["writes"]' in point["message"]) == (False, True)
    assert client.request("dataBreakpointInfo", name="i", frameId=client.frame["id"])["dataId"] is None


@pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)
@pytest.mark.parametrize("blocks", [1, 4096])
def test_a_last_bad_store_is_not_lost(client, build, flags, blocks):
    stop = client.launch(program=build("last_store.cu", *flags), args=[blocks]).stopped()
    assert ("Illegal Address" in stop["description"], client.line) == (True, mark("last_store.cu", "store").line)
    assert client.thread_name.startswith("(0,0,0)")


def test_a_graphs_last_bad_store_is_not_lost(client, build):
    stop = client.launch(program=build("last_store.cu", *BUILDS["lineinfo"]), args=[1, "graph"]).stopped()
    assert ("Illegal Address" in stop["description"], client.line) == (True, mark("last_store.cu", "store").line)


def test_instrument_always_names_the_lane(client, build):
    client.launch(program=build("last_store.cu", *BUILDS["lineinfo"]), args=[4096], instrument="always").stopped()
    assert (client.thread_name, client.line) == ("(0,0,0) (70,0,0) scatter", mark("last_store.cu", "store").line)


def test_a_host_watchpoint_survives_the_load_of_a_module(client, build):
    client.launch(mark("floats.cu", "launches"), program=build("floats.cu"), args=["double,root,half"]).stopped()
    watch(client, "host.out[0]")
    assert client.resume()["reason"] == "data breakpoint"
    watch(client)
    assert client.finish() == 0


def test_instrument_always_is_offered_where_only_the_warp_is_known(connect, gdb, build):
    config = {"program": build("crashes.cu", *BUILDS["lineinfo"]), "args": ["chase"]}
    plain = connect(gdb).launch(**config)
    plain.stopped()
    assert "Only the warp" in plain.output()
    assert '"instrument": "always"' in plain.output()
    client = connect(gdb).launch(instrument="always", **config)
    client.stopped()
    assert (client.thread_name[:16], client.line) == ("(0,0,0) (11,0,0)", mark("crashes.cu", "chase").line)
