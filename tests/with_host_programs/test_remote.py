"""Debugging through cuda-gdbserver, and with the adapter behind ssh."""

import os
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest
from support.client import ADAPTER, Refused, eventually, is_alive
from support.gdbserver import server
from support.programs import PROGRAMS, mark
from support.ssh import free_port, sshd

from cuda_dap.system.children import descendants
from cuda_dap.system.toolchain import find_tool

PRINT, WORK = mark("host.cpp", "print"), mark("host.cpp", "work")


@pytest.fixture(scope="module")
def ssh(tmp_path_factory):
    with sshd(tmp_path_factory.mktemp("ssh")) as arguments:
        yield arguments


@pytest.mark.parametrize("as_object", [False, True])
def test_a_listening_server(client, gdb, build, as_object):
    with server(gdb, build("host.cpp")) as (_, port):
        target = {"type": "remote", "host": "127.0.0.1", "port": str(port)} if as_object else f"127.0.0.1:{port}"
        client.launch(PRINT, program=build("host.cpp"), target=target, sysroot="/").stopped()
        assert client.value("total") == "285"
        assert client.finish() == 10


def test_a_refused_connection(client, build):
    with pytest.raises(Refused, match=r"Cannot reach cuda-gdbserver on 127\.0\.0\.1"):
        client.launch(program=build("host.cpp"), target=f"127.0.0.1:{free_port()}")
    client.event("terminated")


def test_a_server_whose_second_thread_starts_late_misses_no_halt(client, gdb, build, monkeypatch):
    program, library = build("host.cpp"), build("late_thread.c", "-shared", "-fPIC")
    monkeypatch.setenv("LD_PRELOAD", library)
    with server(gdb, program, "spin") as (process, port):
        monkeypatch.delenv("LD_PRELOAD")
        assert library in Path(f"/proc/{process.pid}/maps").read_text()
        client.launch(WORK, program=program, target=f"127.0.0.1:{port}", sysroot="/").stopped()
        assert client.line == WORK.line


def test_a_link_that_drops_in_mid_step(client, gdb, build):
    with server(gdb, build("host.cpp"), "spin") as (process, port):
        client.launch(WORK, program=build("host.cpp"), target=f"127.0.0.1:{port}", sysroot="/").stopped()
        client.set_breakpoints(WORK.path)
        client.request("stepOut", threadId=client.thread)
        process.kill()
        client.event("terminated")
    assert "connection to cuda-gdbserver was lost" in client.output("stderr")
    eventually(lambda: not any(map(is_alive, descendants(client.process.pid))))


@pytest.mark.parametrize("over_ssh", [False, True])
def test_a_server_started_for_the_user(client, gdb, build, request, over_ssh):
    start = True
    if over_ssh:
        path = find_tool("cuda-gdbserver", beside=gdb)
        start = {"ssh": "127.0.0.1", "sshArgs": request.getfixturevalue("ssh"), "path": path}
    awkward = "a 'b' $HOME \"c\""
    client.launch(program=build("host.cpp"), args=["echo", awkward], env={"X": awkward}, startServer=start, sysroot="/")
    assert client.finish() == 0
    client.wait_for_output("cwd ")
    assert {f"env X={awkward}"} <= set(client.output("stdout").split("\0"))
    assert f"arg {awkward}\0" in client.output("stdout")


@pytest.mark.parametrize("ending", ["disconnect", "drop client"])
@pytest.mark.parametrize("way", ["listening", "started", "ssh"])
def test_a_running_program_ends_with_the_session(client, gdb, build, request, way, ending):
    with ExitStack() as stack:
        config = {"startServer": True}
        if way == "listening":
            _, port = stack.enter_context(server(gdb, build("host.cpp"), "spin"))
            config = {"target": f"127.0.0.1:{port}"}
        elif way == "ssh":
            path = find_tool("cuda-gdbserver", beside=gdb)
            config = {"startServer": {"ssh": "127.0.0.1", "sshArgs": request.getfixturevalue("ssh"), "path": path}}
        client.launch(WORK, program=build("host.cpp"), args=["spin"], sysroot="/", **config).stopped()
        pid = int(client.value("(int) getpid()"))
        client.set_breakpoints(WORK.path)
        client.request("continue", threadId=client.thread)
        client.request("disconnect") if ending == "disconnect" else client.hang_up()
        eventually(lambda: not is_alive(pid))


def test_pause_and_disconnect_through_a_started_server(client, build):
    client.launch(program=build("host.cpp"), args=["spin"], startServer=True, sysroot="/").wait_for_output("spinning")
    family = descendants(client.process.pid)
    client.request("pause", threadId=1)
    assert client.stopped()["reason"] == "pause"
    client.request("disconnect")
    eventually(lambda: not any(map(is_alive, family)))


def test_an_ssh_that_fails_says_why(connect, build):
    start = {"ssh": "127.0.0.1", "sshArgs": ["-F", "/dev/null", "-p", str(free_port())]}
    with pytest.raises(Refused, match="Connection refused"):
        connect().launch(program=build("host.cpp"), startServer=start)


def test_the_adapter_behind_ssh(connect, ssh, build):
    command = shlex.join(["env", f"CUDA_DAP_GDB={os.environ['CUDA_DAP_GDB']}", *ADAPTER])
    client = connect(command=["ssh", *ssh, "127.0.0.1", command])
    built = Path(build("host.cpp"))
    folders = {str(PROGRAMS): "C:\\work\\src", str(built.parent): "/editor/build"}
    client.configure(program="/editor/build/host", sourceFileMap=folders)
    assert client.set_breakpoints("C:\\work\\src\\host.cpp", PRINT.line)[0]["verified"]
    client.go().stopped()
    assert client.frame["source"]["path"] == "C:\\work\\src\\host.cpp"
    header = next(source for source in client.request("loadedSources")["sources"] if source["name"] == "stl_vector.h")
    assert (
        "class vector" in client.request("source", source=header, sourceReference=header["sourceReference"])["content"]
    )
