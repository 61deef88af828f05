"""Threads, stacks, scopes and the console on real GPU state."""

import gzip
import lzma
import random
import re

import pytest
from support.debuggers import debugger
from support.programs import PROGRAMS, dump, mark

KNOWN = "cuda block 1,1,0 thread 5,2,0"


def test_the_known_thread(open_dump):
    client = open_dump("tour_call")
    assert client.focus(KNOWN)["reason"] == "goto"
    assert client.thread_name == "(1,1,0) (5,2,0) tour"
    assert (client.frame["source"]["path"], client.line) == (str(PROGRAMS / "tour.cu"), mark("tour.cu", "call").line)
    assert list(client.scopes()) == ["Locals", "Warp", "CUDA", "Registers", "GPU"]
    values = client.values("Locals")
    assert (values["i"], values["local"], values["h"], values["b"]) == ("229", "37", "18.5", "1.5")
    assert values["value"].startswith("<optimized out")
    assert client.values("Locals", "p")["id"] == "229"
    assert client.values("Locals", "tile")["[0]"] == "192"
    assert [client.value(text) for text in ("$R24", "in[77]", "kScale", "kScale[2]")] == [
        "229",
        "77",
        "{1, 2, 4, 8}",
        "4",
    ]
    cuda = client.values("CUDA")
    expected = {"threadIdx": "(5,2,0)", "blockIdx": "(1,1,0)", "blockDim": "(16,4,1)", "gridDim": "(2,2,1)"}
    assert expected.items() | {("sm", "126"), ("lane", "5"), ("active lanes", "0xffffffff")} <= cuda.items()


def test_registers(open_dump):
    client = open_dump("tour_call")
    client.focus(KNOWN)
    assert list(client.values("Registers")) == ["General", "Predicate", "Uniform", "Special"]
    assert client.values("Registers", "General")["R24"] == "0x000000e5 (229) holds i"
    expected = {"hex": "0x43650000", "int": "1130692608", "unsigned": "1130692608", "float": "229.0"}
    assert client.values("Registers", "General", "R0") == expected
    assert set(client.values("Registers", "Predicate").values()) <= {"0", "1"}
    assert client.values("Registers", "Special")["pc"] == client.frame["instructionPointerReference"]


def test_a_focus_change_is_answered_then_continued_then_stopped(open_dump):
    client = open_dump("tour_call")
    first = client.thread
    seq = client.send("evaluate", expression=KNOWN, context="repl", frameId=client.frame["id"])
    client.stopped()
    order = [m.get("event", "answer") for m in client.messages if m.get("request_seq") == seq or "event" in m]
    assert order[-3:] == ["answer", "continued", "stopped"]
    assert list(client.threads())[:2] == [client.thread, first]
    client.focus("cuda block 0,1,0 thread 0,0,0")
    assert client.thread == first
    assert not client.events("thread")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cuda lane 7", "(0,1,0) (7,0,0)"),
        ("cuda sm 126 warp 1 lane 5", "(1,1,0) (5,2,0)"),
        ("cuda warp 1", "(0,1,0) (0,2,0)"),
    ],
)
def test_hardware_coordinates_move_the_selection(open_dump, command, name):
    client = open_dump("tour_call")
    client.focus(command)
    assert client.thread_name.startswith(name)


def test_interleaved_requests_each_get_their_own_threads_values(open_dump):
    client, chance, frames = open_dump("tour_call"), random.Random(1), {}
    for i in chance.sample(range(256), 24):
        client.focus(f"cuda block {i // 64 % 2},{i // 128},0 thread {i % 16},{i % 64 // 16},0")
        frames[i] = client.thread
    frames = {i: client.stack(thread)[0] for i, thread in frames.items()}
    structs = {i: client.node("Locals", "p", frame=frame) for i, frame in frames.items()}
    checks = []
    for _ in range(400):
        i = chance.choice(list(frames))
        frame = frames[i]["id"]
        kind = chance.randrange(5)
        if kind == 0:
            seq = client.send("variables", variablesReference=structs[i]["variablesReference"])
            checks.append((seq, lambda body: body["variables"][1]["value"], str(i)))
        elif kind == 1:
            seq = client.send("evaluate", expression="$lanes(i)", frameId=frame, context="watch")
            checks.append((seq, lambda body: body["result"], f"{i // 32 * 32}..{i // 32 * 32 + 31}"))
        elif kind == 2:
            client.send("cancel", requestId=client.send("evaluate", expression="$block(i)", frameId=frame))
        else:
            text, context = ("tile[local]", "hover") if kind == 3 else ("output i", "repl")
            checks.append(
                (
                    client.send("evaluate", expression=text, frameId=frame, context=context),
                    lambda b: b["result"],
                    str(i),
                )
            )
    for seq, pick, expected in checks:
        assert pick(client.result(seq)) == expected


def test_the_thread_list_has_each_branch_and_is_capped(open_dump):
    client = open_dump("tour_odd")
    assert list(client.threads().values())[:2] == ["(0,1,0) (1,0,0) tour", "(0,1,0) (0,0,0) tour"]
    cuda = client.values("CUDA")
    assert (cuda["active lanes"], cuda["divergent lanes"]) == ("0xaaaaaaaa", "0x55555555")
    assert len(open_dump("tour_odd", {"maxGpuThreads": 1}).threads()) == 1


def test_console_commands(open_dump):
    client = open_dump("tour_call")
    for table, heading in {
        "devices": "H100",
        "sms": "Active Warps Mask",
        "warps": "Active Lanes Mask",
        "lanes": "ThreadIdx",
        "kernels": "tour",
        "contexts": "Context",
        "blocks": "(1,1,0)",
        "threads": "tour.cu",
        "launch trace": "Lvl",
        "launch children": "ernel",
    }.items():
        assert heading in client.console(f"info cuda {table}")
    client.console("set cuda coalescing off")
    assert client.values("GPU", "Threads by line") == {"tour.cu:30": "256 threads in 4 blocks"}
    assert "n=256" in client.console("bt")
    assert client.console("cuda thread") == "thread (0,0,0)"
    assert len(client.events("stopped")) == 1


def test_a_variable_wins_over_a_command_of_its_name(open_dump):
    client = open_dump("tour_call")
    client.focus(KNOWN)
    assert [client.console(text) for text in ("i", "n", "n + 1", "p.id", "b")] == ["229", "256", "257", "229", "1.5"]
    assert client.console("p i").endswith("= 229")
    assert "No breakpoints" in client.console("i b")
    assert client.console("`p/x i").endswith("0xe5")
    assert client.console("-exec output local") == "37"


@pytest.mark.parametrize(
    ("text", "label", "start"),
    [
        ("info cuda ker", "kernels", 11),
        ("cuda bl", "block", 6),
        ("threadI", "threadIdx", 1),
        ("1 + p.pos", "position", 7),
    ],
)
def test_completions(open_dump, text, label, start):
    client = open_dump("tour_call")
    targets = client.request("completions", text=text, column=len(text) + 1, frameId=client.frame["id"])["targets"]
    assert {"label": label, "start": start, "length": len(text) + 1 - start} in targets


def test_refusals_name_their_cause(open_dump):
    client = open_dump("tour_trap")
    frame = {"frameId": client.frame["id"]}
    assert "Invalid coordinates" in client.refusal("evaluate", expression="cuda block 1,1,0", context="repl", **frame)
    assert "not resident" in client.refusal("evaluate", expression="@block(1,1,0) slot", **frame)
    assert "read-only" in client.refusal("continue", threadId=client.thread)
    assert "read-only" in client.refusal("setExpression", expression="slot", value="1", **frame)
    assert "no thread 77" in client.refusal("stackTrace", threadId=77)
    assert "not one of this stop" in client.refusal("scopes", frameId=123456)
    assert "`frameId` should be a valid integer" in client.refusal("scopes", frameId="x")
    assert "does not support" in client.refusal("stepBack", threadId=1)
    assert client.value("weight") == "266"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_plain_and_gzip_dumps_open(connect, tmp_path, pack):
    path = tmp_path / 'a "dump" $x.bin'
    with lzma.open(dump("tour_call")) as packed:
        path.write_bytes(pack(packed.read()))
    client = connect().launch(request="attach", coreFile=str(path))
    client.stopped()
    assert client.value("i") == "128"


def test_the_oldest_debugger(connect):
    client = connect(debugger("12.4"))
    client.launch(coreFile=dump("tour_call")).stopped()
    client.focus(KNOWN)
    assert (client.thread_name, client.value("i"), client.value("p.id")) == ("(1,1,0) (5,2,0) tour", "229", "229")
    assert client.values("Warp")["i"] == "224..255"
    assert "126" in str(client.values("CUDA"))
    faulted = connect(debugger("12.4")).launch(coreFile=dump("fault_address"))
    assert (faulted.stopped()["reason"], faulted.value("i")) == ("exception", "165")


def test_a_debugger_without_mi4_is_too_old(connect, tmp_path):
    (old := tmp_path / "cuda-gdb").write_text('#!/bin/sh\necho "Interpreter \\`mi4\' unrecognized" >&2\nexit 1\n')
    old.chmod(0o755)
    assert "12.4 or later is needed" in connect(str(old)).refusal("launch", coreFile=dump("tour_call"))


def test_data_breakpoints_on_the_device_are_refused(open_dump):
    client = open_dump("tour_call")
    info = client.request("dataBreakpointInfo", name="visits", frameId=client.frame["id"])
    assert info["dataId"] is None
    assert "GPUs have no watchpoints" in info["description"]


def test_a_change_of_focus_does_not_ask_again_about_earlier_threads(open_dump, tmp_path):
    client = open_dump("hang_small", {"logFile": str(tmp_path / "log")})
    for thread in range(1, 8):
        client.request("cuda/focus", block=[1, 0, 0], thread=[thread, 0, 0])
        listed = [each["name"] for each in client.request("threads")["threads"]]
    assert any(name.startswith("(1,0,0) (1,0,0)") for name in listed)
    client.request("disconnect")
    asked = (tmp_path / "log").read_text().count("-cuda-focus-switch kernel 0 block (1,0,0) thread (1,0,0)")
    assert 1 <= asked <= 2


def test_explaining_a_hang_looks_up_each_address_once(open_dump, tmp_path):
    open_dump("wait_spin", {"logFile": str(tmp_path / "log")}).request("disconnect")
    asked = re.findall(r"info symbol (0x\w+)", (tmp_path / "log").read_text())
    assert asked
    assert len(asked) == len(set(asked))
