"""The child processes of a Python program, with and without `subProcess`."""

import os
import sys

import pytest
from support.client import eventually, is_alive
from support.programs import mark, python_program

from cuda_dap.system import procfs

WORK, DONE, TRIPLE = mark("workers.py", "work"), mark("workers.py", "done"), mark("plugin.c", "triple")
PYTHON = os.environ.get("CUDA_DAP_TEST_PYTHON", sys.executable)
RESULTS = {"fork": "[2, 4]", "spawn": "[2, 4]", "forkserver": "[2, 4]", "subprocess": "[0]"}


def workers(*args, **config):
    return {"program": WORK.path, "python": PYTHON, "args": list(args), **config}


@pytest.fixture
def plugin(build):
    return build("plugin.c", "-g", "-shared", "-fPIC")


@pytest.fixture
def cuda_plugin(build):
    return build("worker_kernel.cu", "-g", "-G", "-shared", "-Xcompiler=-fPIC")


@pytest.mark.parametrize("mode", RESULTS)
def test_a_child_runs_free_and_the_breakpoint_says_so(connect, mode):
    client = connect().launch(WORK, **workers(mode))
    assert client.finish() == 0
    assert f"results {RESULTS[mode]}" in client.output("stdout")
    said = f'A child process ran workers.py:{WORK.line} without stopping. Set `"subProcess": true`'
    assert client.output("console").count(said) == 1
    assert said in client.breakpoint(1)["message"]


def test_nothing_is_said_of_a_line_that_no_child_ran(connect):
    client = connect().launch(DONE, **workers("fork"))
    client.stopped()
    assert (client.line, client.finish(), "subProcess" in client.output()) == (DONE.line, 0, False)


def test_a_breakpoint_that_is_set_while_a_child_runs(connect):
    client, tick = connect().launch(**workers("slow")), mark("workers.py", "tick")
    client.wait_for_output("working")
    client.set_breakpoints(tick.path, tick.line)
    client.wait_for_output(f"Child processes are running, and may pass workers.py:{tick.line} without stopping")


def test_a_native_breakpoint_in_a_child_is_not_blamed_on_the_build(connect, plugin):
    client = connect().launch(TRIPLE, **workers("spawn", plugin))
    assert client.finish() == 0
    assert client.breakpoint(1)["message"].startswith("A child process has loaded this code, in plugin.")
    assert ("subProcess" in client.output("console"), "-g -G" in client.output("console")) == (True, False)


def test_the_console_says_that_a_childs_kernels_go_unseen(connect, cuda_plugin):
    client = connect().launch(mark("worker_kernel.cu", "store"), **workers("spawn", cuda_plugin))
    assert client.finish() == 0
    assert "Breakpoints and faults in its kernels go unseen" in client.output("console")
    assert "A child process has loaded this code" in client.breakpoint(1)["message"]
    assert "Build it with" not in client.output()


@pytest.mark.parametrize("mode", RESULTS)
def test_a_child_gets_a_session(family, mode):
    parent, next_child = family(WORK, DONE, **workers(mode))
    child = next_child()
    child.stopped()
    assert (child.frame["name"], child.line, child.pid != parent.pid) == ("work", WORK.line, True)
    assert child.value("doubled == 2 * number") == "True"
    child.set_breakpoints(WORK.path)
    child.request("continue", threadId=child.thread)
    assert (parent.stopped()["reason"], parent.value("results")) == ("breakpoint", RESULTS[mode])
    assert parent.finish() == 0
    child.wait(lambda: child.events("terminated") or None, "end of the child's session")


def test_the_line_right_after_a_fork(family):
    forked = mark("workers.py", "forked")
    parent, next_child = family(forked, **workers("os.fork"))
    child = next_child()
    child.stopped()
    assert (child.line, child.finish(), parent.finish()) == (forked.line, 7, 0)
    assert "results [7]" in parent.output("stdout")


@pytest.mark.parametrize("mode", ["fork", "spawn"])
def test_a_native_breakpoint_in_a_child(family, gdb, plugin, mode):
    parent, next_child = family(TRIPLE, **workers(mode, plugin, debuggerPath=gdb))
    child = next_child()
    child.stopped()
    assert (child.frame["name"], child.value("result")) == ("triple", "6")
    assert "can't be restarted alone" in child.refusal("restart")
    child.request("disconnect")
    assert parent.finish() == 0
    assert "results [6, 12]" in parent.output("stdout")
    assert "never hit" not in parent.output()


def test_a_child_that_needs_no_debugger_gets_no_session(family):
    parent, _ = family(mark("workers.py", "tick"), **workers("spawn"))
    assert parent.finish() == 0
    assert not [message for message in parent.messages if message["type"] == "request"]


def test_a_child_that_loads_device_code_gets_a_session(family, cuda_plugin):
    parent, next_child = family(**workers("spawn", cuda_plugin))
    assert (next_child().pid != parent.pid, parent.finish()) == (True, 0)


def test_a_running_child_gets_a_session_for_a_new_breakpoint(family):
    (parent, next_child), tick = family(**workers("slow")), mark("workers.py", "tick")
    parent.wait_for_output("working")
    parent.set_breakpoints(tick.path, tick.line)
    child = next_child(tick)
    assert (child.stopped()["reason"], child.line) == ("breakpoint", tick.line)
    parent.request("disconnect")
    eventually(lambda: not is_alive(child.pid))


def test_a_client_without_child_sessions_is_shown_the_childs_stops(connect, plugin):
    client = connect().launch(WORK, DONE, TRIPLE, **workers("spawn", plugin, subProcess=True))
    client.stopped()
    assert (client.frame["name"], client.value("result")) == ("triple", "6")
    assert "This stop is in child" in client.output("console")
    client.resume()
    assert (client.line, client.value("doubled")) == (WORK.line, "6")
    client.set_breakpoints(TRIPLE.path)
    client.resume()
    assert (client.line, client.value("doubled")) == (WORK.line, "12")
    client.resume()
    assert (client.line, client.value("results"), client.finish()) == (DONE.line, "[6, 12]", 0)


def test_ending_the_session_at_a_childs_stop_leaves_no_process(connect):
    client = connect().launch(WORK, **workers("fork", subProcess=True))
    client.stopped()
    child = int(client.value("os.getpid()"))
    client.request("disconnect")
    eventually(lambda: not is_alive(child) and not is_alive(client.pid))


def test_exec_keeps_the_breakpoints(client):
    client.launch(WORK, **workers("exec")).stopped()
    assert (client.line, client.value("doubled"), client.finish()) == (WORK.line, "10", 0)


def test_exec_says_when_it_loses_the_breakpoints(connect):
    client = connect().launch(WORK, **workers("isolated"))
    assert client.finish() == 0
    assert "where debugpy can't follow" in client.output("console")


def test_a_data_loaders_workers(connect, family):
    item, config = mark("torch_loader.py", "item"), python_program("torch_loader.py", "torch")
    client = connect().launch(item, **config)
    assert (client.finish(), client.output("stdout")) == (0, "sum 42.0\n")
    assert f"A child process ran torch_loader.py:{item.line}" in client.output("console")
    parent, next_child = family((item, {"condition": "index == 3"}), **config)
    children = next_child(), next_child()
    (child,) = eventually(lambda: [each for each in children if each.events("stopped")], 30)
    child.stopped()
    assert child.value("item") == "float32[3] on cpu {9, 9, 9}"
    child.request("continue", threadId=child.thread)
    assert parent.finish() == 0
    # debugpy prints this warning if it meets one of the worker's threads just as that starts.
    assert [line for line in parent.output("stdout").splitlines() if "_ident is None" not in line] == ["sum 42.0"]


def test_a_function_that_no_child_has_is_not_said_to_be_in_one(connect):
    client = connect().configure(**workers("spawn"))
    client.request("setFunctionBreakpoints", breakpoints=[{"name": "reduc"}, {"name": "scal"}])
    assert (client.go().finish(), "A child process" in client.output()) == (0, False)


def test_cuda_gdb_stays_out_of_a_child_that_was_forked_after_cuda_started(family, tmp_path):
    """An open file of the driver's name stands for the driver."""
    script = tmp_path / "started.py"
    script.write_text("import workers\ndriver = open('nvidia-uvm', 'w')\nworkers.main('fork')\n")
    config = workers(program=str(script), cwd=str(tmp_path), env={"PYTHONPATH": os.path.dirname(WORK.path)})
    parent, next_child = family(WORK, **config)
    child = next_child()
    child.stopped()
    assert (child.value("doubled"), procfs.status(child.pid)["TracerPid"]) == ("2", "0")
    child.set_breakpoints(WORK.path)
    child.request("continue", threadId=child.thread)
    assert parent.finish() == 0
    child.event("terminated")


def test_a_restart_at_a_childs_stop(connect):
    client = connect().launch(WORK, **workers("fork", subProcess=True))
    client.stopped()
    first = client.value("os.getpid()")
    client.request("restart")
    assert (client.stopped()["reason"], client.value("os.getpid()") != first) == ("breakpoint", True)
