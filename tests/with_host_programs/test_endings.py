"""The promises of docs/limits.md about what ends, and what runs on."""

import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from support.client import eventually, is_alive
from support.debuggers import VERSIONS, debugger
from support.gdbserver import server
from support.programs import dump, mark, mpirun

from cuda_dap.system import scratch
from cuda_dap.system.children import descendants, session_members
from cuda_dap.system.toolchain import find_tool

WAIT, END = mark("endings.c", "wait"), mark("endings.c", "end")
THROUGH_A_SERVER = {"startServer": True, "sysroot": "/"}
FORKING = "for i in $(seq 500); do sleep 30 & sleep 0.002; done; wait"


@pytest.fixture
def endings(build):
    return build("endings.c")


@pytest.fixture
def outsider(endings):
    with subprocess.Popen([endings, "idle"], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process
        process.kill()


@pytest.mark.parametrize("mishap", ["drop client", "SIGTERM"])
def test_an_attached_program_survives_the_end_of_a_session_in_a_call(client, outsider, mishap):
    client.launch(request="attach", processId=outsider.pid).stopped()
    family = descendants(client.process.pid)
    client.send("evaluate", expression="slow() + slow() + slow() + slow()", frameId=client.frame["id"], context="watch")
    time.sleep(1)
    client.hang_up() if mishap == "drop client" else client.process.terminate()
    eventually(lambda: not any(map(is_alive, family)), 20)
    with pytest.raises(subprocess.TimeoutExpired):
        outsider.wait(5)


def test_a_daemon_ends_with_the_session(client, endings):
    assert client.launch(program=endings, args=["daemon"]).finish() == 0
    pid = int(re.search(r"daemon (\d+)", client.output("stdout"))[1])
    client.request("disconnect")
    eventually(lambda: not is_alive(pid))


def test_children_that_start_while_the_session_ends_are_ended_too(client):
    client.launch(program="/bin/sh", args=["-c", f"trap '' HUP; echo ready; {FORKING}"]).wait_for_output("ready")
    assert client.pid in session_members(client.pid)
    client.request("disconnect")
    eventually(lambda: not any(map(is_alive, session_members(client.pid))))


@pytest.mark.parametrize("is_stopped", [True, False])
@pytest.mark.parametrize("way_out", ["cancel", "pause"])
@pytest.mark.parametrize(
    "command",
    ["shell sleep 100", f"shell {FORKING}", "while 1", "while 1\nshell sleep 100\nend"],
    ids=["shell", "forking shell", "loop", "loop of shells"],
)
def test_a_console_command_that_never_ends_can_be_ended(connect, endings, command, way_out, is_stopped):
    # About one interrupted loop in 800 deadlocks cuda-gdb 13.2 (docs/limits.md), so loops get the older version.
    client = connect(debugger(VERSIONS[-1])) if command.startswith("while") else connect()
    client.launch(*[WAIT] * is_stopped, program=endings, args=["idle"])
    client.stopped() if is_stopped else client.wait_for_output("ready")
    family = set(descendants(client.process.pid))
    stuck = client.send("evaluate", expression=f"`{command}", context="repl")
    time.sleep(0.5)
    client.request(way_out, requestId=stuck, threadId=1)
    client.response(stuck, timeout=10)
    assert "= 2" in client.console("`print 1 + 1")
    # A killed process is alive until the scheduler lets it run its exit, which can be after cuda-gdb has answered.
    eventually(lambda: set(filter(is_alive, descendants(client.process.pid))) == family)


@pytest.mark.parametrize("ending", ["", "\nend"])
def test_a_loop_without_a_body_runs_for_its_conditions_effects(client, endings, ending):
    client.launch(WAIT, program=endings, args=["idle"]).stopped()
    client.console("`set $count = 0")
    client.console(f"`while ++$count < 3{ending}")
    assert client.console("`print $count").endswith("= 3")


def test_cancelling_a_command_spares_what_an_earlier_one_left_running(connect, endings, tmp_path):
    client = connect().launch(WAIT, program=endings, args=["idle"])
    client.stopped()
    client.console(f"`shell sleep 50 > /dev/null 2>&1 & echo $! > {tmp_path}/pid")
    time.sleep(0.1)
    stuck = client.send("evaluate", expression="`shell sleep 100", context="repl")
    time.sleep(0.5)
    client.request("cancel", requestId=stuck)
    client.response(stuck, timeout=10)
    assert is_alive(int((tmp_path / "pid").read_text()))


def test_a_shell_command_ends_with_the_session(connect, endings):
    client = connect().launch(WAIT, program=endings, args=["idle"])
    client.stopped()
    for spelling in ("`edit", "`ed"):
        assert "no terminal" in client.refusal("evaluate", expression=spelling, context="repl")
    assert "GNU Make" in client.console("`make\t--version") or not shutil.which("make")
    before = descendants(client.process.pid)
    client.send("evaluate", expression="shell sleep 100", context="repl")
    family = eventually(lambda: set(descendants(client.process.pid)) - set(before))
    client.request("disconnect")
    eventually(lambda: not any(map(is_alive, family)))


def test_a_request_that_is_too_deep_is_refused(connect):
    nested = []
    for _ in range(150):
        nested = [{"a]": nested}]
    assert "100 levels" in connect().refusal("evaluate", expression=nested)


@pytest.mark.parametrize("is_stopped", [True, False])
@pytest.mark.parametrize("keys", [{}, THROUGH_A_SERVER], ids=["local", "remote"])
def test_terminate_lets_a_handler_run(client, endings, is_stopped, keys):
    client.launch(END, *[WAIT] * is_stopped, program=endings, args=["handler"], **keys)
    client.stopped() if is_stopped else client.wait_for_output("ready")
    client.request("terminate")
    assert client.event("exited")["exitCode"] == 7
    client.event("terminated")
    printed = client.output("stdout")
    if keys:  # The server's own greeting comes first.
        printed = printed.partition("Remote debugging using stdio\n")[2]
    assert (printed, len(client.events("stopped"))) == ("ready\ncleaned up\n", is_stopped)


def test_terminate_abandons_a_call_before_the_handler_runs(client, endings):
    client.launch(WAIT, program=endings, args=["handler"]).stopped()
    client.send("evaluate", expression="slow() + slow() + slow()", frameId=client.frame["id"], context="watch")
    time.sleep(1)
    client.request("terminate")
    assert (client.event("exited")["exitCode"], client.output("stdout")) == (7, "ready\ncleaned up\n")


# Each line is one write. The handler can run in the middle of a `print`, which splits its line or raises an error.
PYTHON_WITH_HANDLER = """import os, signal, sys, time
def clean_up(*_):
    os.write(1, b"cleaned up\\n")
    sys.exit(7)
signal.signal(signal.SIGTERM, clean_up)
os.write(1, b"ready\\n")
while True:
    time.sleep(0.05)
"""


@pytest.mark.parametrize("is_stopped", [True, False])
def test_terminate_lets_pythons_handler_run_past_its_stops(connect, tmp_path, is_stopped):
    (path := tmp_path / "handler.py").write_text(PYTHON_WITH_HANDLER)
    client = connect().configure(program=str(path))
    client.set_breakpoints(str(path), 3, *[8] * is_stopped)
    client.go()
    client.stopped() if is_stopped else client.wait_for_output("ready")
    client.request("terminate")
    assert client.event("exited")["exitCode"] == 7
    assert (client.output("stdout"), len(client.events("stopped"))) == ("ready\ncleaned up\n", is_stopped)


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
@pytest.mark.parametrize("has_child_sessions", [True, False])
def test_terminate_lets_a_ranks_handler_run(connect, job, endings, has_child_sessions):
    keys = {"program": endings, "args": ["handler"], "launcher": mpirun("1")}
    client = job(WAIT, [0], **keys)[1]["rank 0"] if has_child_sessions else connect().launch(WAIT, **keys)
    client.stopped()
    client.request("terminate")
    client.event("terminated")
    assert "cleaned up" in client.output("stdout")


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_terminating_a_job_lets_a_debugged_ranks_handler_run(job, endings):
    # The job has one rank, because mpirun kills the others as soon as any has ended.
    parent, children = job(WAIT, [0], program=endings, args=["handler"], launcher=mpirun("1"))
    children["rank 0"].stopped()
    family = descendants(parent.process.pid)
    parent.request("terminate")
    assert children["rank 0"].event("exited")["exitCode"] == 7
    assert children["rank 0"].output("stdout") == "ready\ncleaned up\n"
    parent.event("terminated")
    parent.request("disconnect")
    eventually(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize("keys", [{}, THROUGH_A_SERVER], ids=["local", "remote"])
def test_terminate_ends_a_program_that_has_no_handler(client, endings, keys):
    client.launch(WAIT, program=endings, args=["idle"], **keys).stopped()
    family = descendants(client.process.pid)
    client.request("terminate")
    client.event("terminated", timeout=4)
    client.request("disconnect")
    eventually(lambda: not any(map(is_alive, family)))
    assert "cleaned up" not in client.output("stdout")


@pytest.mark.parametrize("keys", [{}, THROUGH_A_SERVER], ids=["local", "remote"])
def test_terminate_ends_a_program_that_goes_on(connect, endings, keys):
    client = connect().launch(program=endings, args=["stubborn"], **keys)
    client.wait_for_output("ready")
    family = descendants(client.process.pid)
    client.request("terminate")
    client.event("terminated", timeout=15)
    eventually(lambda: not any(map(is_alive, family)))


def test_terminate_leaves_an_attached_program_running(client, outsider):
    client.launch(request="attach", processId=outsider.pid).stopped()
    client.request("terminate")
    client.event("terminated")
    with pytest.raises(subprocess.TimeoutExpired):
        outsider.wait(0.5)


@pytest.mark.parametrize("ending", ["terminate", "disconnect"])
@pytest.mark.parametrize("is_stopped", [True, False])
def test_a_program_that_the_server_attached_to_runs_on_with_its_group(client, gdb, endings, is_stopped, ending):
    with ExitStack() as stack:

        def start(group):
            command = [endings, "idle"]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, preexec_fn=lambda: os.setpgid(0, group))
            stack.enter_context(process).stdout.readline()
            stack.callback(process.kill)
            return process

        leader = start(0)
        sibling = start(leader.pid)
        _, port = stack.enter_context(server(gdb, str(leader.pid), options=["--attach"]))
        keys = {"request": "attach", "program": endings, "target": f"127.0.0.1:{port}", "sysroot": "/"}
        client.launch(WAIT, **keys).stopped()
        if not is_stopped:
            client.set_breakpoints(WAIT.path)
            client.request("continue", threadId=client.thread)
        client.request(ending)
        client.event("terminated")
        time.sleep(0.5)
        assert (leader.poll(), sibling.poll()) == (None, None)


def test_terminate_reaches_a_program_that_waits_for_the_signal(connect, endings):
    client = connect().launch(program=endings, args=["sigwait"])
    client.wait_for_output("ready")
    client.request("terminate")
    assert client.event("exited")["exitCode"] == signal.SIGTERM


def test_without_debugging_every_signal_is_the_programs(client, endings):
    assert client.launch(program=endings, args=["signals"], noDebug=True).finish() == 5
    assert client.events("stopped") == []


def test_a_run_without_debugging_can_still_be_paused(client, endings):
    client.launch(program=endings, args=["idle"], noDebug=True).wait_for_output("ready")
    client.request("pause", threadId=1)
    assert client.stopped()["reason"] == "pause"


def held_folders(pid):
    opened = [os.path.realpath(f"/proc/{pid}/fd/{fd}") for fd in os.listdir(f"/proc/{pid}/fd")]
    folders = [path for path in opened if os.path.isdir(path)]
    assert folders
    return folders


def kill_with_family(process):
    family = descendants(process.pid)
    process.kill()
    process.wait()
    eventually(lambda: not any(map(is_alive, family)))


def test_the_folders_of_a_killed_adapter_go_at_the_next_launch(connect, endings, tmp_path):
    (tmp_path / "idle.py").write_text("import time\nprint('ready', flush=True)\ntime.sleep(60)\n")
    killed = connect().launch(program=str(tmp_path / "idle.py"))
    killed.wait_for_output("ready")
    folders = held_folders(killed.process.pid)
    kill_with_family(killed.process)
    with scratch.folder() as in_use:
        connect().launch(program=endings, args=["idle"])
        eventually(lambda: not any(map(os.path.exists, folders)))
        assert os.path.exists(in_use)


def test_the_folder_of_cubins_is_not_said_to_be_kept(connect, gdb, endings, tmp_path):
    client = connect(gdb, env={"TMPDIR": str(tmp_path)})
    client.launch(program=endings, args=["idle"]).wait_for_output("ready")
    (folder,) = tmp_path.glob("cuda-dbg/[0-9]*")
    client.close()
    assert not folder.exists()
    assert str(folder) not in client.output()


def test_the_cubins_of_a_killed_adapter_go_at_the_next_launch(connect, endings, tmp_path):
    killed, alive = (connect(env={"TMPDIR": str(tmp_path)}) for _ in range(2))
    alive.launch(coreFile=dump("hang_small")).stopped()
    (in_use,) = {path.parents[1] for path in tmp_path.glob("cuda-dbg/*/*/elf.*")}
    killed.launch(coreFile=dump("hang_small")).stopped()
    (abandoned,) = {path.parents[1] for path in tmp_path.glob("cuda-dbg/*/*/elf.*")} - {in_use}
    kill_with_family(killed.process)
    connect().launch(program=endings, args=["idle"])
    eventually(lambda: not abandoned.exists())
    assert in_use.exists()


def test_the_folder_of_a_killed_rank_goes_when_the_next_one_starts():
    def start_rank():
        command = [sys.executable, "-m", "cuda_dap.cli.rank", "run", "token", "all", "true"]
        return subprocess.Popen(command, env={**os.environ, "PMI_RANK": "0"}, stdout=subprocess.PIPE, text=True)

    with start_rank() as killed:
        abandoned = os.path.dirname(killed.stdout.readline().split()[-1])
        assert os.path.isdir(abandoned)
        killed.kill()
    with start_rank() as next_rank:
        next_rank.stdout.readline()
        next_rank.terminate()
    eventually(lambda: not os.path.exists(abandoned))


def test_half_an_installation_is_not_used(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    tool = tmp_path / "cuda-dap/cuda-gdb-13.2/bin/some-tool"
    tool.parent.mkdir(parents=True)
    tool.touch(0o755)
    assert find_tool("some-tool") is None
    (tool.parents[1] / ".installed").touch()
    assert find_tool("some-tool") == str(tool)
