"""`cuda-dap run`, on host programs and Python."""

import json
import os
import pty
import shutil
import signal
import subprocess
import sys

import pytest
from support.client import ADAPTER, eventually, is_alive
from support.programs import ROOT, cli, dump, mark, mpirun, python_program, report_of

from cuda_dap.system.children import descendants

CRASH, LOOP, WORK = (mark("host.cpp", label) for label in ("crash", "loop", "work"))


@pytest.fixture
def host(build):
    return build("host.cpp")


def run(*arguments, **options):
    return cli("run", *arguments, **options)


def script(folder, text, name="script.py"):
    (folder / name).write_text(text)
    return folder / name


def test_the_program_keeps_its_streams_arguments_and_status(host, tmp_path):
    assert run("--", host, "ask", input="42\n").returncode == 42
    arguments = ["--json", "a b", "$HOME", "--", ""]
    assert run(host, "echo", *arguments).stdout.split("\0")[:5] == [f"arg {each}" for each in arguments]
    with open(script(tmp_path, "from a file")) as file:
        command = f"cat <&{file.fileno()}; echo aside >&2"
        done = run("--", "bash", "-c", command, pass_fds=[file.fileno()])
    assert (done.stdout, done.stderr, done.returncode) == ("from a file", "aside\n", 0)


def test_a_crash_is_explained_on_stderr(host):
    done = run("--print", "argc + 1", "--", host, "crash")
    assert (done.returncode, done.stdout, "\x1b" in done.stderr) == (128 + signal.SIGSEGV, "", False)
    for words in (
        "SIGSEGV",
        f"=>    {CRASH.line} ",
        f"main at host.cpp:{CRASH.line}",
        'mode = "crash"',
        "argc + 1 = 3",
    ):
        assert words in done.stderr


def test_a_signal_that_the_program_handles_is_no_crash():
    done = run("--", "bash", "-c", "trap 'echo handled' USR1; kill -USR1 $$; exit 3")
    assert (done.returncode, done.stdout, done.stderr) == (3, "handled\n", "")


def test_a_program_survives_a_crash_that_it_handles():
    report, text = report_of("--", "bash", "-c", "trap 'echo handled' SEGV ABRT; kill -SEGV $$; kill -ABRT $$; exit 3")
    assert (report["status"], text.count("handled\n")) == (3, 2)
    assert [stop["name"] for stop in (report["stop"], *report["later_stops"])] == ["SIGSEGV", "SIGABRT"]


@pytest.mark.parametrize(("handler", "status"), [("", 128 + signal.SIGTRAP), ("trap 'exit 7' TRAP;", 7)])
def test_a_sigtrap_reaches_the_program(handler, status):
    report, _ = report_of("--", "bash", "-c", f"{handler} kill -TRAP $$; exit 3")
    assert (report["status"], report["stop"]["name"]) == (status, "SIGTRAP")


def test_a_sigtrap_reaches_python(tmp_path):
    path = script(tmp_path, "import signal\nsignal.raise_signal(signal.SIGTRAP)\n")
    assert run("--", sys.executable, path).returncode == 128 + signal.SIGTRAP


def test_a_time_out_holds_during_a_slow_start(host):
    slow = json.dumps(["shell sleep 100"])
    report, text = report_of("--timeout", "2", "--set", f"initCommands={slow}", "--", host, timeout=30)
    assert (report["status"], "had not started yet" in text) == (124, True)


def test_a_time_out_holds_when_cuda_gdb_stops_answering():
    freeze_debugger = "echo pids $$ $PPID >&2; kill -STOP $PPID; exec sleep 100"
    report, text = report_of("--timeout", "8", "--", "bash", "-c", freeze_debugger, timeout=80)
    assert (report["status"], "could not be paused" in text) == (124, True)
    program, debugger = map(int, text.split("pids ")[1].split()[:2])
    eventually(lambda: not is_alive(program) and not is_alive(debugger))


def test_a_closed_stdin_is_not_taken_for_another_file():
    done = run("--", "bash", "-c", "readlink /proc/$$/fd/0; true", preexec_fn=lambda: os.close(0))
    assert (done.returncode, done.stdout in ("", "/dev/null\n"), done.stderr) == (0, True, "")


def test_the_next_command_keeps_the_users_options(host):
    report, _ = report_of("--timeout", "50", "--", host, "crash")
    assert "--timeout 50 --break " in report["stop"]["next"]


def test_python_says_what_it_cannot_stop_at(tmp_path):
    path = script(tmp_path, "def f(n):\n    return n\nbreakpoint()\nf(1)\n")
    report, text = report_of("--break", "f", "--break", f"{path}:2", "--watch", "n", "--", sys.executable, path)
    assert (report["status"], len(report["hits"])) == (0, 1)
    assert ("Can't watch n" in text, "on one of its lines" in text) == (True, True)


def test_a_hang_is_explained_with_every_thread(host):
    """The time includes the debugger's start, which can take over 2 s on a busy machine."""
    report, text = report_of("--timeout", "8", "--", host, "threads")
    assert (report["status"], report["exit_code"], report["stop"]["kind"]) == (124, None, "timeout")
    assert text.count(f"work at host.cpp:{WORK.line}") == 2


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_explains_and_leaves_no_process(host, number):
    pipe = subprocess.PIPE
    with subprocess.Popen([*ADAPTER, "run", host, "spin"], stdout=pipe, stderr=pipe, text=True) as process:
        assert process.stdout.readline() == "spinning\n"
        family = descendants(process.pid)
        process.send_signal(number)
        text = process.communicate(timeout=60)[1]
    if number != signal.SIGKILL:
        assert (process.returncode, f"work at host.cpp:{WORK.line}" in text) == (128 + number, True)
    eventually(lambda: not any(map(is_alive, family)))


@pytest.mark.parametrize(("environment", "has_colour"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals(host, environment, has_colour):
    master, slave = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    subprocess.run([*ADAPTER, "run", host, "crash"], stderr=slave, env=env)
    assert (b"\x1b[1;31m" in os.read(master, 65536)) == has_colour
    os.close(master), os.close(slave)


def test_breakpoints_print_and_run_on_for_a_bounded_number_of_hits(host):
    loop = ["--break", f"host.cpp:{LOOP.line}", "--if", "i > 4", "--print", "total", "--print", "nope"]
    misses = ["--break", f"{CRASH.path}:{CRASH.line}", "--break", "other.cu:3"]
    report, text = report_of("--hits", "3", "--print", "i", *loop, *misses, "--", host)
    assert (report["status"], "total=285" in text) == (10, True)
    assert [(hit["prints"]["i"], hit["prints"]["total"]) for hit in report["hits"]] == [
        ("5", "30"),
        ("6", "55"),
        ("7", "91"),
    ]
    assert report["hits"][0]["prints"]["nope"].startswith('<No symbol "nope"')
    assert [each["hits"] for each in report["breakpoints"]] == [3, 0, 0]
    assert "other.cu:3 was never hit. No module" in text
    assert (text.count("was never hit"), "not printed again after 3 hits" in text) == (2, True)


def test_a_function_breakpoint_in_a_stripped_program_says_so(host, tmp_path):
    subprocess.run(["strip", "-o", tmp_path / "stripped", host], check=True)
    assert "The program is stripped" in run("--break", "work", "--", tmp_path / "stripped").stderr
    assert "stripped" not in run("--break", "absent", "--", host).stderr


def test_a_watch_prints_who_changes_a_value(host):
    report, _ = report_of("--hits", "2", "--break", f"host.cpp:{LOOP.line}", "--watch", "total", "--", host)
    assert [hit["text"][0].partition("changed ")[2] for hit in report["hits"]] == ["from 0 to 1.", "from 1 to 5."]


def test_a_large_array_is_summarised(build):
    where = f"pictures.cpp:{mark('pictures.cpp', 'filled').line}"
    report, _ = report_of("--break", where, "--print", "image@rows*columns", "--", build("pictures.cpp"))
    assert str(3001 * 4096 + 777) in report["hits"][0]["prints"]["image@rows*columns"]


def test_python_with_a_breakpoint_and_an_exception(tmp_path):
    path = script(tmp_path, "for n in (1, 0):\n    print(6 // n)\n")
    done = run("--break", "script.py:2", "--print", "n", "--", sys.executable, "-u", path, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "6\n")
    assert (done.stderr.count("  n = "), "cuda-dap: ZeroDivisionError: " in done.stderr) == (3, True)


@pytest.mark.parametrize("ending", ["\n", "\r\n", ""])
def test_the_source_ends_where_the_file_does(tmp_path, ending):
    path = script(tmp_path, f"n = 0\nprint(6 // n){ending}")
    report, _ = report_of("--", sys.executable, path)
    assert report["stop"]["source"] == [{"line": 1, "text": "n = 0"}, {"line": 2, "text": "print(6 // n)"}]


def test_a_python_command_without_a_suffix_keeps_its_own_status(tmp_path):
    path = script(tmp_path, f"#!{sys.executable}\nimport sys\nsys.exit(int(sys.argv[1]))\n", "tool")
    path.chmod(0o755)
    report, _ = report_of("--break", f"{path}:3", "--", path, "7")
    assert (report["status"], report["stop"], len(report["hits"])) == (7, None, 1)


def test_a_hang_in_python(tmp_path):
    path = script(tmp_path, "import threading\nlock = threading.Lock()\nlock.acquire()\nlock.acquire()\n")
    report, text = report_of("--timeout", "12", "--", sys.executable, path)
    assert (report["status"], "<module> at script.py:4" in text) == (124, True)


def test_a_nan_in_pytorch():
    program = python_program("torch_nan.py", "torch")["program"]
    report, _ = report_of("--check", "nan", "--", sys.executable, program, "cpu", "forward")
    stop = report["stop"]
    assert (report["status"], stop["line"], stop["locals"]["step"]) == (86, mark("torch_nan.py", "softmax").line, "30")


def test_a_workers_breakpoint_needs_subprocess():
    work = mark("workers.py", "work")
    arguments = ["--break", f"{work.path}:{work.line}", "--", sys.executable, work.path, "fork"]
    report, text = report_of(*arguments)
    assert (report["hits"], "--subprocess" in text) == ([], True)
    assert report_of("--subprocess", *arguments)[0]["hits"][0]["line"] == work.line


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "name a program"),
        (["--check", "nans", "true"], 2, "'nans' is none of nan"),
        (["--timeout", "-1", "true"], 2, "no number of seconds"),
        (["--if", "i", "true"], 2, "needs a --break"),
        (["--json", "./app", "argument"], 2, "put `--` before"),
        (["--check", "race", "--break", "a.cu:1", "true"], 2, "compute-sanitizer"),
        (["./absent"], 127, "does not exist"),
        ([CRASH.path], 126, "source file"),
        ([ROOT / "scripts/demo"], 126, "is a script for"),
        ([sys.executable, "-c", "1"], 126, "needs a script"),
        (["--json", "/absent/report.json", "--", "true"], 125, "can't be written"),
        (["--dump", CRASH.path, "true"], 125, "exists already"),
        (["--set", "maxGpuThreads=many", "true"], 125, "maxGpuThreads"),
    ],
)
def test_mistakes_are_named(arguments, status, words):
    done = run(*arguments)
    assert (done.returncode, words in done.stderr, "Traceback" in done.stderr) == (status, True, False)


def test_a_rank_writes_its_report_before_it_waits_for_the_others(host, tmp_path):
    """The launcher kills this rank as soon as a quicker one has ended."""
    command = [*ADAPTER, "run", "--timeout", "3", "--json", tmp_path / "report.json", "--", host, "spin"]
    environment = {**os.environ, "PMI_RANK": "1", "PMI_SIZE": "2"}
    path = tmp_path / "report.1.json"
    with subprocess.Popen(command, env=environment) as rank:
        eventually(lambda: path.exists() and path.read_text().endswith("}\n"), 60)
        with pytest.raises(subprocess.TimeoutExpired):
            rank.wait(2)
        assert json.loads(path.read_text())["processes"][0]["run"]["stop"]["kind"] == "timeout"
        assert rank.wait(30) == 124


@pytest.mark.skipif(not shutil.which("mpirun"), reason="needs Open MPI")
def test_triage_finds_the_odd_rank(tmp_path):
    path = script(
        tmp_path, "import os, time\nif os.environ['OMPI_COMM_WORLD_RANK'] == '1':\n    time.sleep(99)\ntime.sleep(99)\n"
    )
    command = [*ADAPTER, "run", "--timeout", "12", "--json", tmp_path / "report.json", "--", sys.executable, path]
    assert subprocess.run([*mpirun("3"), *command], capture_output=True, timeout=150).returncode == 124
    text = cli("triage", *sorted(tmp_path.glob("report.*.json")), dump("hang_small")).stdout
    assert "1 of 4 processes: On the host at script.py:3\n   rank 1\n" in text
    assert "2 of 4 processes: On the host at script.py:4\n   rank 0, rank 2\n" in text
