"""Whatever dies, each request is answered, the cause is shown, and nothing stays behind."""

import os
import signal
import socket
import subprocess
import time

import pytest
from support.client import ADAPTER, eventually, framed, is_alive
from support.programs import dump, mark

from cuda_dap.system.children import descendants

WORK = mark("host.cpp", "work")


def enter(client, state, host):
    if state == "dump":
        client.launch(coreFile=dump("tour_call")).stopped()
    elif state == "configuring":
        client.configure(program=host)
    elif state == "running":
        client.launch(program=host, args=["spin"]).wait_for_output("spinning")
    else:
        client.launch(WORK, program=host, args=["spin"]).stopped()
        client.set_breakpoints(WORK.path)
    if state == "stepping":
        client.request("stepOut", threadId=client.thread)
    if state == "calling":
        client.send("evaluate", expression="work(0)", context="repl", frameId=client.frame["id"])


@pytest.mark.parametrize("state", ["configuring", "running", "stopped", "stepping", "calling", "dump"])
@pytest.mark.parametrize("mishap", ["kill gdb", "freeze gdb", "kill program", "drop client", "SIGTERM", "disconnect"])
def test_mishaps(connect, build, tmp_path, state, mishap):
    if mishap == "kill program" and state in ("configuring", "dump"):
        pytest.skip("there is no process to kill")
    client = connect(env={"TMPDIR": str(tmp_path)})
    enter(client, state, build("host.cpp"))
    family = descendants(client.process.pid)
    if mishap in ("kill gdb", "freeze gdb"):
        os.kill(family[0], signal.SIGKILL if mishap == "kill gdb" else signal.SIGSTOP)
        client.response(client.send("evaluate", expression="`show confirm", context="repl"))
        client.event("terminated")
        assert ("killed by signal 9" if mishap == "kill gdb" else "frozen") in client.output("stderr")
    elif mishap == "kill program":
        os.kill(client.pid, signal.SIGKILL)
        client.send("continue", threadId=1)
        client.event("terminated")
        client.request("disconnect")
    elif mishap == "disconnect":
        start = time.monotonic()
        client.request("disconnect")
        assert time.monotonic() - start < 2
    elif mishap == "SIGTERM":
        client.process.terminate()
    else:
        client.hang_up()
    eventually(lambda: not any(map(is_alive, family)))
    eventually(
        lambda: not [name for _, *lists in os.walk(tmp_path) for names in lists for name in names if name != "cuda-dbg"]
    )


@pytest.mark.parametrize("mishap", ["kill gdb", "drop client", "SIGTERM"])
def test_an_attached_program_runs_on(connect, build, mishap):
    with subprocess.Popen([build("host.cpp"), "spin"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            client = connect().launch(request="attach", processId=process.pid)
            client.stopped()
            if mishap != "kill gdb":  # A killed debugger can't take its breakpoints out of a running program.
                client.set_breakpoints(WORK.path, {"line": WORK.line, "logMessage": "{round}"})
                client.request("continue", threadId=client.thread)
                client.wait(lambda: client.output("console") or None, "log message")
            (gdb,) = descendants(client.process.pid)
            {"kill gdb": lambda: os.kill(gdb, 9), "drop client": client.hang_up, "SIGTERM": client.process.terminate}[
                mishap
            ]()
            eventually(lambda: not is_alive(gdb))
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(0.5)
            with open(f"/proc/{process.pid}/status") as status:
                assert "stop" not in status.read().partition("State:")[2].splitlines()[0]
        finally:
            process.kill()


def test_a_slow_request_can_be_cancelled(connect, build):
    client = connect()
    client.launch(WORK, program=build("host.cpp"), args=["spin"]).stopped()
    slow = client.send("evaluate", expression="shell sleep 2", context="repl")
    client.request("cancel", requestId=slow)
    assert client.response(slow, timeout=1.5)["message"] == "cancelled"
    assert client.value("round") == "0"


def test_text_never_becomes_a_second_command(connect, build, tmp_path):
    client, touch = connect(), f"shell touch {tmp_path}/x"
    client.launch(WORK, program=build("host.cpp"), args=["spin"]).stopped()
    for text in (f"1\n{touch}", f'1"\n-interpreter-exec console "{touch}', f"round[0\n{touch}\n]", f"(int*)\n{touch}"):
        client.response(client.send("evaluate", expression=text, context="watch", frameId=client.frame["id"]))
        client.response(client.send("completions", text=text, column=len(text)))
        client.set_breakpoints(text, 1)
        client.set_breakpoints(WORK.path, {"line": WORK.line, "condition": text, "logMessage": f"{{{text}}}"})
        client.request("setFunctionBreakpoints", breakpoints=[{"name": text}])
        client.request("setDataBreakpoints", breakpoints=[{"dataId": text}])
    assert client.value("round") == "0"
    assert not (tmp_path / "x").exists()


@pytest.fixture
def port():
    with subprocess.Popen([*ADAPTER, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        announcement, _, number = server.stdout.readline().rpartition(":")
        assert announcement == "DAP server listening at: 127.0.0.1"
        yield int(number)
        server.terminate()


def test_tcp_serves_several_clients_and_survives_strangers(port, connect, build):
    with socket.create_connection(("127.0.0.1", port)), socket.create_connection(("127.0.0.1", port)) as browser:
        browser.sendall(b"POST / HTTP/1.1\r\n" + framed(b'{"seq":1,"type":"request","command":"initialize"}'))
        assert browser.recv(100) == b""
        first, second = connect(port=port).launch(coreFile=dump("tour_call")), connect(port=port)
        assert second.launch(program=build("host.cpp")).finish() == 10
    second.request("disconnect")
    first.stopped()
    assert first.value("i") == "128"
    first.request("disconnect")
    connect(port=port).request("disconnect")


@pytest.mark.skipif(os.geteuid() != 0, reason="needs to act as another user")
def test_tcp_refuses_other_users(port):
    request = framed(b'{"seq":1,"type":"request","command":"initialize"}').decode()
    script = f"exec 3<>/dev/tcp/127.0.0.1/{port}; printf %s '{request}' >&3; head -c 14 <&3"
    answers = [
        subprocess.run(["bash", "-c", script], user=uid, cwd="/", capture_output=True).stdout for uid in (0, 65534)
    ]
    assert answers == [b"Content-Length", b""]


@pytest.mark.parametrize("problem", ["internal-error", "internal-warning"])
def test_cuda_gdbs_own_failure_leaves_no_core_in_the_users_folder(connect, build, tmp_path, problem):
    (tmp_path / "core").write_text("the user's own")
    client = connect()
    client.launch(WORK, program=build("host.cpp"), args=["spin"], cwd=str(tmp_path)).stopped()
    client.response(client.send("evaluate", expression=f"`maintenance {problem} planted", context="repl"))
    client.event("terminated")
    assert f"{problem}: planted" in client.output("stderr")
    assert [(path.name, path.read_bytes()[:20]) for path in tmp_path.iterdir()] == [("core", b"the user's own")]
