"""Live kernels: stepping, changing values, and device memory from host frames."""

import struct
import subprocess

import pytest
from support.client import is_alive
from support.programs import cli, mark

pytestmark = pytest.mark.gpu

CALL, DONE = mark("tour.cu", "call"), mark("tour.cu", "done")


def test_the_tour(client, build):
    client.launch(CALL, DONE, program=build("tour.cu"))
    assert client.stopped()["hitBreakpointIds"] == [1]
    assert client.breakpoint(1) == {"id": 1, "verified": True, "line": CALL.line}
    client.focus("cuda block 1,1,0 thread 5,2,0")
    known = client.thread
    assert client.values("Locals")["i"] == "229"
    assert "0x000000e5 (229) holds i" in client.values("Registers", "General").values()
    assert client.values("Warp")["i"] == "224..255"
    host = next(id for id, name in client.threads().items() if name.startswith("Host 1 "))
    main = next(frame for frame in client.stack(host) if frame["name"] == "main")
    assert (client.value("i"), client.value("host[7]", frame=main), client.value("i")) == ("229", "7", "229")
    client.set_breakpoints(CALL.path, DONE.line)
    assert (client.resume("stepIn")["threadId"], client.frame["name"]) == (known, "weigh")
    assert client.resume("stepOut")["threadId"] == known
    assert client.values("Locals")["(return value)"] == "687"
    client.resume("next")
    pc = int(client.frame["instructionPointerReference"], 16)
    client.resume("next", granularity="instruction")
    assert int(client.frame["instructionPointerReference"], 16) == pc + 16
    assert (client.resume("next")["threadId"], client.line) == (known, mark("tour.cu", "odd").line)
    client.resume("next")
    assert client.value("value") == str(687 - 228)
    assert client.assign(client.scopes()["Locals"], "value", "1000") == "1000"
    assert "no caller" in client.refusal("stepOut", threadId=known)
    client.resume()
    assert (client.line, client.value("host[229]")) == (DONE.line, "1020")
    assert client.finish() == 0
    assert client.output("stdout") == "device says 256\nout[5]=15 status=0\n"
    assert client.output("console", "stderr") == ""


def test_a_step_moves_the_thread_that_the_request_names(client, build):
    client.launch(CALL, program=build("tour.cu")).stopped()
    client.set_breakpoints(CALL.path)
    other = next(id for id, name in client.threads().items() if "(0,2,0)" in name)
    assert (client.resume("next", threadId=other)["threadId"], client.line) == (other, CALL.line + 1)
    client.console("next")
    assert client.stopped()["threadId"] == other
    while not (stop := client.resume("next")).get("text"):
        assert stop["threadId"] == other
    assert "has exited the kernel" in stop["text"]


@pytest.mark.alone  # It fills the GPU, and on a shared one its kernel may not have begun at the pause.
def test_pausing_a_hang_lands_in_the_kernel(client, build, tmp_path):
    client.launch(program=build("hang.cu"), args="1056 256", cwd=str(tmp_path)).wait_for_output("launched")
    assert client.set_breakpoints(mark("hang.cu", "spin").path, 25)[0]["verified"]
    client.request("pause", threadId=1)
    stop = client.stopped()
    assert "269,280 threads wait at the barrier at hang.cu:18 for 1,056 threads, one per block" in stop["text"]
    assert " (37,0,0) hang" in client.thread_name
    client.request("disconnect")
    assert not is_alive(client.pid)


def test_a_full_gpu_keeps_the_thread_list_short(client, build):
    client.launch(mark("wide.cu", "body"), program=build("wide.cu")).stopped()
    assert sum(not name.startswith("Host") for name in client.threads().values()) == 8
    lines = client.children(client.node("GPU", "Threads by line"))
    assert sum(int(line["value"].split()[0].replace(",", "")) for line in lines.values()) == 270_336
    data = client.watch("data")["memoryReference"]
    client.write(data, struct.pack("f", 2.5), offset=(4 << 20) - 4)
    assert client.read(data, 4 << 20)[-8:] == struct.pack("2f", 0, 2.5)


@pytest.mark.alone  # On a shared GPU, the last cudaMemcpy before the stop may not have had its turn.
def test_device_memory_from_a_host_frame(client, build):
    launch, done = mark("values.cu", "launch"), mark("values.cu", "done")
    client.launch((launch, {"condition": "in[5] == 5"}), done, program=build("values.cu")).stopped()
    values = client.values("Locals")
    assert values["in"].endswith("(device memory)")
    assert "not allocated" in values["freed"]
    assert values["vector"] == "size 64 {0, 1, 2, 3, 4, 5, 6, 7, …} (device memory)"
    assert values["host"] == "size 64 {0, 1, 2, 3, 4, 5, 6, 7, …}"
    for text, expected in {
        "in[5]": "5",
        "in[5] * 2 + *(in + 1)": "11",
        "rows[1][3]": "3",
        "buffers.data[9]": "9",
        "structs[1].tag": "12",
        "structs->tag": "11",
        "halves[1]": "2.5",
        "((Base*)structs + 1)->tag": "12",
        "in@3": "{0, 1, 2}",
        "vector[6]": "6",
        "managed[1]": "21",
        "pinned[1]": "31",
        "both": "17",
    }.items():
        assert (text, client.value(text, "hover")) == (text, expected)
    assert client.values("Locals", "structs") == {"tag": "11"}
    assert client.values("Locals", "vector")["[63]"] == "63"
    assert client.console("p in[4]").endswith("= 4")
    frame = {"frameId": client.frame["id"]}
    assert "neither host memory nor" in client.refusal("evaluate", expression="freed[0]", **frame)
    assert client.request("dataBreakpointInfo", name="in[0]", **frame)["accessTypes"] == ["write"]
    reference = client.watch("in")["memoryReference"]
    assert struct.unpack("2f", client.read(reference, 8, offset=20)) == (5, 6)
    assert client.read(client.watch("freed")["memoryReference"], 8) == b""
    client.write(reference, struct.pack("f", 100), offset=4)
    assert client.value("in[1]") == "100"
    client.console("set var in[2] = 200")
    assert struct.unpack("f", client.read(reference, 4, offset=8)) == (200,)
    assert client.request("setExpression", expression="in[0]", value="1000", **frame)["value"] == "1000"
    client.resume()
    assert float(client.value("out[0]")) > 1000
    assert [client.value(text) for text in ("kTable", "counter", "big[4944]", "both")] == [
        "{7, 8, 9}",
        "129",
        "44",
        "18",
    ]
    assert client.request("dataBreakpointInfo", name="counter", frameId=client.frame["id"])["accessTypes"] == ["write"]
    assert client.finish() == 0


def test_writes_in_a_device_frame(client, build):
    client.launch(CALL, DONE, program=build("tour.cu")).stopped()
    client.focus("cuda block 0,0,0 thread 5,0,0")
    for text, expected in (("in", "in[0]"), ("tile", "tile[0]"), ("&p", "p.position.x"), ("kScale", "kScale[0]")):
        client.write(client.watch(text)["memoryReference"], struct.pack("f", 64))
        assert (text, client.value(expected)) == (text, "64")
    assert client.value("((float3*)in)[2].y") == "7"
    general = client.node("Registers", "General")
    register = next(name for name, value in client.values(general).items() if value.endswith("holds i"))
    assert client.assign(general, register, "6").startswith("0x00000006")
    assert client.value("i") == "6"
    assert client.assign(general, "R0", "1.5") == "0x3fc00000 (1.5)"
    assert client.assign(client.node("Warp", "local"), "[9]", "11") == "11"
    assert client.value("@thread(9) local") == "11"


def test_break_on_launch(client, build):
    stop = client.launch(program=build("tour.cu"), breakOnLaunch=True).stopped()
    assert (stop["description"], client.line) == ("Kernel launch", mark("tour.cu", "entry").line)


def test_the_demo_runs_live():
    text = cli("demo").stdout
    assert "live kernel" in text
    assert ("A NaN was made at normalise.cu:15" in text, "step = 789" in text) == (True, True)
    assert "i = 229" in text


def test_doctor_finds_no_blocker(build):
    assert cli("doctor", build("tour.cu")).returncode == 0
    assert "none of which runs" in cli("doctor", build("tour.cu", "-G", "-arch=sm_120")).stdout


def test_attach_save_a_dump_and_detach(client, build, tmp_path):
    with subprocess.Popen([build("hang.cu")], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            stop = client.launch(request="attach", processId=process.pid).stopped()
            assert "254 threads wait at the barrier at hang.cu:18" in stop["text"]
            assert client.console(f"save-dump {tmp_path}/a b%p.nvcudmp").startswith("Saved")
            client.request("disconnect")
            for source in ([tmp_path / "a b%p.nvcudmp"], ["--pid", process.pid]):
                assert "254 threads wait" in cli("triage", *source).stdout
            assert process.poll() is None
        finally:
            process.kill()


def test_attach_before_cuda_has_started(client, build):
    with subprocess.Popen([build("late.cu")], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            client.launch(mark("late.cu", "kernel"), request="attach", processId=process.pid).stopped()
            process.stdin.close()
            client.resume()
            assert client.value("value") == "7"
            client.request("disconnect")
            assert process.wait(20) == 0
        finally:
            process.kill()


def test_a_host_call_leaves_the_kernel_where_it_is(client, build):
    client.launch(CALL, program=build("tour.cu")).stopped()
    host = next(id for id, name in client.threads().items() if name.startswith("Host 1 "))
    main = next(frame for frame in client.stack(host) if frame["name"] == "main")
    pc = client.value("$pc")
    assert client.value("(int)getpid()", frame=main) == str(client.pid)
    assert client.value("$pc") == pc
    setting = "cuda device_resume_on_cpu_dynamic_function_call"
    for state in ("on", "off"):
        client.console(f"set {setting} {state}")
        client.value("(int)getpid()", frame=main)
        assert client.console(f"show {setting}").endswith(f"is {state}.")
    assert client.resume("next")["reason"] == "step"
