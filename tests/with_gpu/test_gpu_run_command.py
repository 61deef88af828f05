"""One command finds each planted bug."""

import sys

import pytest
from support.client import TIMEOUT, log_file
from support.programs import BUILDS, cli, mark, python_program, triage

pytestmark = pytest.mark.gpu

READY = mark("silent.cu", "ready").line


@pytest.fixture
def run():
    """A time-out of its own turns a stall into a report."""
    path = log_file()
    logging = ["--set", f"logFile={path}"] if path else []
    return lambda *arguments: cli("run", "--timeout", TIMEOUT, *logging, *arguments)


def assert_found(done, source, label, status=86):
    marked = [line.split()[1] for line in done.stderr.splitlines() if line.startswith("=>")]
    assert (done.returncode, marked[:1]) == (status, [str(mark(source, label).line)]), done.stderr


@pytest.mark.parametrize("flags", ["debug-native", "lineinfo-native"])
def test_a_nan_and_its_dump(run, build, flags, tmp_path):
    done = run("--check", "nan", "--dump", tmp_path / "nan.dump", "--", build("silent.cu", *BUILDS[flags]), "nan")
    assert_found(done, "silent.cu", "born")
    assert triage(tmp_path / "nan.dump")["processes"][0]["groups"][0]["kernel"] == "softmax"


def test_a_stray_write(run, build):
    done = run("--break", f"silent.cu:{READY}", "--watch", "guard[0]", "--", build("silent.cu"), "stray")
    assert_found(done, "silent.cu", "stray", status=0)
    assert ("status=0" in done.stdout, "block (3038,0,0) thread (49,0,0)" in done.stderr) == (True, True)


def test_a_condition_with_lanes_and_an_array(run, build):
    place = ["--break", f"silent.cu:{mark('silent.cu', 'born').line}", "--if", "step == 500 && blockIdx.x == 3001"]
    done = run(*place, "--print", "$lanes(top)", "--print", "x@4096", "--", build("silent.cu"), "nan")
    assert_found(done, "silent.cu", "born", status=0)
    assert (done.stderr.count("$lanes(top) = all -inf"), done.stderr.count("x@4096 = {")) == (1, 1)


@pytest.mark.parametrize(
    ("check", "mode", "labels"),
    [
        ("race", "race", ["race-write", "race-read"]),
        ("uninitialized", "uninit", ["uninit"]),
        ("sync", "sync", ["sync"]),
        ("memory", "overrun", ["overrun"]),
        ("leaks", "leak", ["allocation"]),
    ],
)
def test_a_hazard(run, build, check, mode, labels):
    done = run("--check", check, "--", build("hazards.cu"), mode)
    assert done.returncode == 86, done.stderr
    assert all(f"at hazards.cu:{mark('hazards.cu', label).line}" in done.stderr for label in labels), done.stderr


def test_a_clean_program_keeps_its_status(run, build):
    done = run("--check", "memory,race", "--", build("hazards.cu"), "clean")
    assert (done.returncode, done.stdout) == (0, "status=0\n" * 2), done.stderr


def test_the_last_store_of_a_release_kernel(run, build):
    assert_found(run("--", build("last_store.cu", *BUILDS["lineinfo-native"]), "4096"), "last_store.cu", "store")


@pytest.mark.alone
def test_a_hang(run, build):
    done = run("--timeout", "8", "--", build("hang.cu"), "64", "128")
    assert_found(done, "hang.cu", "spin", status=124)
    assert "thread 37 of every block" in done.stderr


def test_a_nan_in_pytorch(run):
    program = python_program("torch_nan.py", "torch")["program"]
    assert_found(run("--check", "nan", "--", sys.executable, program, "cuda:0", "forward"), "torch_nan.py", "softmax")


def test_a_fault_in_pytorch_offers_the_command_that_names_its_line(run):
    done = run("--", sys.executable, python_program("torch_bad_label.py", "torch")["program"])
    assert (done.returncode, "Try: CUDA_LAUNCH_BLOCKING=1 cuda-dap run " in done.stderr) == (86, True), done.stderr
