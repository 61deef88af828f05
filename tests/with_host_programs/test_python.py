"""Python and native code in one session."""

import subprocess
import sys

import anyio
import pytest
from support.client import Refused, eventually
from support.programs import PROGRAMS, Mark, mark

from cuda_dap.python import launching_line
from cuda_dap.python.stacks import read_stacks
from cuda_dap.system import procfs

CALL, DONE, TRIPLE = mark("calls_c.py", "call"), mark("calls_c.py", "done"), mark("plugin.c", "triple")


@pytest.fixture
def script(build):
    library = build("plugin.c", "-g", "-shared", "-fPIC")
    return lambda *args: {"program": CALL.path, "python": sys.executable, "args": [library, *args]}


def test_breakpoints_on_both_sides(client, script):
    assert client.launch(CALL, TRIPLE, DONE, **script()).stopped()["reason"] == "breakpoint"
    python = client.thread
    assert (client.thread_name, client.frame["name"], client.line) == ("Python MainThread", "main", CALL.line)
    assert client.values("Locals", "numbers")["'in'"] == "[4]"
    assert client.console("numbers['in'].append(1) or len(numbers['in'])") == "2"
    stale = client.frame
    client.resume()
    assert (client.frame["name"], client.value("result")) == ("triple", "12")
    assert client.frame["id"] != stale["id"]
    assert all(client.breakpoint(id)["verified"] for id in (1, 2, 3))
    frames = client.stack(python)
    assert (frames[0]["name"], frames[0]["line"], frames[0]["source"]["path"]) == ("main", CALL.line, CALL.path)
    assert "numbers" in client.values("Locals", frame=frames[0])
    assert "holds the whole process" in client.refusal("evaluate", expression="1", frameId=frames[0]["id"])
    assert "holds the whole process" in client.refusal("next", threadId=python)
    assert client.set_breakpoints(CALL.path, DONE.line, DONE.line + 1)[1]["reason"] == "pending"
    client.assign(client.scopes()["Locals"], "result", "13")
    assert client.resume()["threadId"] == python
    assert (client.line, client.value("result")) == (DONE.line, "13")
    eventually(lambda: client.breakpoint(4)["verified"])
    client.resume("next")
    assert client.line == DONE.line + 1
    assert client.finish() == 13
    assert client.output("stdout") == "result 13\n"


def test_a_python_step_goes_on_after_a_native_stop(client, script):
    client.launch(CALL, TRIPLE, **script()).stopped()
    client.resume("next")
    assert client.frame["name"] == "triple"
    assert (client.resume()["reason"], client.line) == ("step", DONE.line)


def test_an_interpreter_without_debugpy_and_a_module(connect, script, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    client = connect(env={"VIRTUAL_ENV": str(tmp_path / "bare")})
    client.launch(DONE, module="calls_c", cwd=str(PROGRAMS), args=script()["args"]).stopped()
    assert client.value("sys.prefix") == repr(str(tmp_path / "bare"))


def test_an_uncaught_exception(connect, script):
    client = connect()
    assert client.launch(**script("raise")).stopped()["reason"] == "exception"
    assert client.line == mark("calls_c.py", "raise").line
    assert client.request("exceptionInfo", threadId=client.thread)["description"] == "no good"


def test_stop_at_entry_and_restart(connect, script):
    client = connect()
    assert client.launch(DONE, stopAtEntry=True, **script()).stopped()["reason"] == "entry"
    client.request("restart", arguments=script())
    assert (client.stopped()["reason"], client.line) == ("breakpoint", DONE.line)


@pytest.mark.parametrize(("mode", "side"), [("sleep", "Python"), ("stuck", "Host")])
def test_pause(connect, script, mode, side):
    client = connect().launch(**script(mode))
    client.wait_for_output("result 12")
    if mode == "stuck":  # Until it is inside that call, Python can still answer a pause.
        eventually(lambda: "nanosleep" in procfs.read(client.pid, "wchan"))
    python = next(id for id, name in eventually(client.threads).items() if name.startswith("Python"))
    client.request("pause", threadId=python)
    assert client.stopped()["reason"] == "pause"
    assert client.thread_name.startswith(side)
    assert client.stack(python)[0]["name"] == "main"


def test_attaching_shows_native_threads_and_the_python_stack(connect, script):
    with subprocess.Popen([sys.executable, CALL.path, *script("sleep")["args"]], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            client = connect().launch(request="attach", processId=process.pid)
            client.stopped()
            python = next(id for id, name in client.threads().items() if name == "Python MainThread")
            assert client.stack(python)[0]["name"] == "main"
            client.request("disconnect")
            assert process.poll() is None
        finally:
            process.kill()


def test_a_missing_interpreter_and_a_debugpy_that_fails(connect, script, tmp_path):
    assert "Python interpreter /absent does not exist" in connect().refusal(
        "launch", **script() | {"python": "/absent"}
    )
    (tmp_path / "threading.py").write_text("raise SystemExit('broken')")
    client = connect().launch(env={"PYTHONPATH": str(tmp_path)}, **script())
    assert client.finish() == 1
    assert "debugpy did not start" in client.output("stderr")


def test_a_hover_and_a_bad_assignment_change_nothing(client, script):
    client.launch(CALL, **script()).stopped()
    hover = {"expression": "numbers['in'].pop()", "context": "hover", "frameId": client.frame["id"]}
    assert "calls no functions" in client.refusal("evaluate", **hover)
    numbers = client.node("Locals", "numbers")
    with pytest.raises(Refused, match="nope"):
        client.assign(numbers, "'in'", "nope")
    assert client.value("numbers['in']", "hover") == "[4]"
    assert client.assign(numbers, "'in'", "numbers['in'] + [1]") == "[4, 1]"
    assert client.value("len(numbers)", "clipboard") == "1"  # debugpy's own name for a row.
    with pytest.raises(Refused, match="ValueError"):
        client.assign(numbers, "'in'", "int('x')")
    assert client.assign(numbers, "'in'", "[numbers['in'].pop()]  # once") == "[1]"
    target = {"expression": "numbers['in']", "frameId": client.frame["id"]}
    assert client.request("setExpression", **target, value="[numbers['in'].pop() + 1]")["value"] == "[2]"


@pytest.mark.parametrize(("hits", "stops"), [("!=2", True), ("=1", True), ("!=1", False), ("often", False)])
def test_python_hit_counts(client, script, hits, stops):
    client.launch((CALL, {"hitCondition": hits}), DONE, **script()).stopped()
    assert client.line == (CALL.line if stops else DONE.line)
    assert ("should be N" in client.breakpoint(1).get("message", "")) == (hits == "often")


@pytest.fixture
def loop(client, tmp_path):
    def launch(**options):
        (path := tmp_path / "loop.py").write_text("def run(dict):\n    for i in range(6):\n        dict += i\nrun(0)\n")
        return client.launch((Mark(str(path), 3), options), program=str(path), python=sys.executable)

    return launch


def test_a_python_hit_count_counts_hits_whose_condition_holds(loop):
    client = loop(condition="i % 2 == 1  # odd", hitCondition="2")
    client.stopped()
    assert (client.value("i"), client.finish()) == ("3", 0)


def test_a_mistyped_python_condition_stops_and_is_reported(loop):
    client = loop(condition="nope > 1")
    client.stopped()
    client.wait_for_output("name 'nope' is not defined")


@pytest.mark.parametrize(
    ("message", "line"),
    [
        ("{{'i': i}} is {i}{}, 100% {nope}", "{'i': 4} is 4, 100% <NameError: name 'nope' is not defined>"),
        ("{ {4: 'four'}[i] }", "four"),
    ],
)
def test_python_log_messages(loop, message, line):
    client = loop(logMessage=message, condition="i == 4")
    assert client.finish() == 0
    assert line + "\n" in client.output()


def run_script(client, folder, text, *lines, **config):
    path = folder / "script.py"
    path.write_text(text)
    return client.launch(*(Mark(str(path), line) for line in lines), program=str(path), python=sys.executable, **config)


@pytest.mark.parametrize("capture", ["", "sys.stdout = io.StringIO()", "os.dup2(os.open(os.devnull, os.O_WRONLY), 1)"])
def test_what_the_console_prints_shows_once(connect, tmp_path, capture):
    client = run_script(connect(), tmp_path, f"import io, os, sys\n{capture}\nx = 1\ny = 2\n", 4)
    client.stopped()
    client.console("print('x is', x, end='.')")
    client.wait_for_output("x is 1.")
    assert (client.finish(), client.output("stdout")) == (0, "x is 1.")


def test_signals_that_python_handles_make_no_stop(client, tmp_path):
    text = """import os, signal
reading, writing = os.pipe()
os.close(reading)
signal.signal(signal.SIGUSR1, lambda *_: print("handled"))
try:
    os.write(writing, b"x")
except BrokenPipeError:
    print("broken")
signal.raise_signal(signal.SIGUSR1)  # After os.kill, another thread could take it, and the handler would run late.
os.kill(os.getpid(), signal.SIGUSR2)
"""
    assert run_script(client, tmp_path, text).stopped()["description"] == "SIGUSR2"
    assert client.output("stdout") == "broken\nhandled\n"


@pytest.mark.parametrize("name", ["queue.py", "json/__init__.py"])
def test_a_scripts_own_module_wins_over_the_standard_librarys(connect, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("whose = 'mine'")
    client = run_script(connect(), tmp_path, f"import {name[:-3].partition('/')[0]} as module\npass", 2)
    client.stopped()
    assert (client.value("module.whose"), client.finish()) == ("'mine'", 0)


def test_the_environments_own_sitecustomize_still_runs(connect, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('customised')")
    text = "import sys; print([entry for entry in sys.path if 'agent' in entry])"
    client = run_script(connect(), tmp_path, text, env={"PYTHONPATH": str(tmp_path)})
    assert (client.finish(), client.output("stdout")) == (0, "customised\n[]\n")


def test_python_frames_follow_the_clients_path_format(connect, tmp_path):
    (folder := tmp_path / "a b").mkdir()
    client = run_script(connect(pathFormat="uri"), folder, "pass\npass", 2)
    client.stopped()
    assert (client.frame["source"]["path"], client.line) == ((folder / "script.py").as_uri(), 2)


@pytest.mark.parametrize("steps", [["stepOut"], ["next", "next"]])
def test_a_step_out_of_c_ends_in_python(client, script, steps):
    client.launch(TRIPLE, **script()).stopped()
    reasons = [client.resume(step)["reason"] for step in steps]
    assert (reasons[-1], client.thread_name, client.line) == ("step", "Python MainThread", CALL.line)
    client.resume("next")
    assert (client.line, client.value("result"), client.finish()) == (DONE.line, "12", 12)


def test_library_loads_are_still_seen_after_the_consoles_delete(connect, script):
    client = connect().launch(stopAtEntry=True, **script())
    client.stopped()
    client.console("-exec delete")
    client.set_breakpoints(TRIPLE.path, TRIPLE.line)
    client.resume()
    assert client.frame["name"] == "triple"
    assert "Inferior loaded" not in client.output()


def test_debugpys_own_threads_are_not_taken_for_a_launching_line(connect, script):
    client = connect().launch(TRIPLE, **script())
    client.stopped()
    stacks = anyio.run(read_stacks, client.pid)
    assert launching_line.explain(stacks) == f"The kernel was launched from calls_c.py:{CALL.line}."
