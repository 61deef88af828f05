"""What the commands say of values, places and mistakes, where the tools below them would mislead."""

import os
import subprocess
import sys

import pytest
from support.programs import cli, dump, report_of

STRINGS = ["it's", 'x\\"y', "é\n", "漢\\", '🙂"']
VALUES = f"""\
import os, signal
def work():
    negative, exact, whole, count, single = -10**30, -2**40, 1.0, 1, (8,)
    s0, s1, s2, s3, s4 = {STRINGS!a}
    long, nested = "'" * 200, ["it's", -2**70]
    os.kill(os.getpid(), signal.SIGABRT)
work()
"""
STEPS = """\
def work(z):
    z = z + 100
    # Here z is final.
    return z

def other():
    pass
work(4)
"""
MISTAKES = """\
#include "coroutine.h"
#include <pthread.h>
struct { int buffer[4], guard; } s;
void *descend(void *n) { return (char *)descend((char *)n + 1) + 1; }
int main(int argc, char **argv) {
    pthread_t thread;
    for (int i = 0; i < 5; i++)
        s.buffer[i] = 7;
    if (argv[1][0] == 'm') descend(0);
    if (argv[1][0] == 't') pthread_create(&thread, 0, descend, 0), pthread_join(thread, 0);
    if (argv[1][0] == 'n') *(volatile int *)0 = 1;
    if (argv[1][0] == 'r') raise(SIGSEGV);
    if (argv[1][0] == 'o') overrun_a_coroutines_stack();
}
"""
COROUTINE = """\
#include <signal.h>
#include <sys/mman.h>
#include <ucontext.h>
char *volatile next;
void overrun(void) { char buffer[16]; for (next = buffer;; next++) *next = 1; }
void overrun_a_coroutines_stack(void) {
    ucontext_t context;
    char *stack = mmap(0, 2 << 16, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(stack + (1 << 16), 1 << 16, PROT_NONE);
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = 1 << 16};
    makecontext(&context, overrun, 0);
    setcontext(&context);
}
"""


@pytest.fixture
def mistakes(tmp_path):
    (tmp_path / "coroutine.h").write_text(COROUTINE)
    (tmp_path / "mistakes.c").write_text(MISTAKES)
    subprocess.run(["gcc", "-g", "-pthread", "mistakes.c", "-o", "mistakes"], cwd=tmp_path, check=True)
    return tmp_path / "mistakes"


def test_pythons_values_at_a_native_stop(tmp_path):
    (tmp_path / "values.py").write_text(VALUES)
    report, _ = report_of("--print", "whole", "--print", "whole + 1", "--", sys.executable, tmp_path / "values.py")
    stop = report["stop"]
    assert stop["locals"] == {
        "negative": "<an integer too large to read here>",
        "exact": str(-(2**40)),
        "whole": "1.0",
        "count": "1",
        "single": "(8,)",
        **{f"s{number}": repr(string) for number, string in enumerate(STRINGS)},
        "long": repr("'" * 128) + "...",
        "nested": r'["it\"s", <an integer too large to read here>] (\" may stand for an apostrophe)',
    }
    assert stop["prints"] == {
        "whole": "1.0",
        "whole + 1": "<cuda-gdb holds the whole process, so Python can't answer.>",
    }


def test_python_breakpoints_by_a_bare_name_and_on_lines_without_code(tmp_path):
    (tmp_path / "steps.py").write_text(STEPS)
    places = [word for place in ("steps.py:3", "steps.py:5", "absent.py:1") for word in ("--break", place)]
    report, text = report_of(*places, "--", sys.executable, tmp_path / "steps.py")
    (hit,) = report["hits"]
    assert (hit["line"], hit["locals"]) == (4, {"z": "104"})
    assert "steps.py:5 was never hit. Line 5 has no code." in text
    assert "absent.py was not found. A Python file needs its path." in text


def test_a_watch_on_the_host_names_the_line_of_the_write(mistakes):
    report, _ = report_of("--break", "mistakes.c:7", "--watch", "s.guard", "--", mistakes, "-")
    (hit,) = report["hits"]
    assert hit["text"] == [
        "The watched value changed from 0 to 7.",
        "This stop is just after the write. The code before it is at mistakes.c:8.",
    ]


@pytest.mark.parametrize("mode", ["main", "thread", "null", "raise", "overrun"])
def test_only_a_stack_overflow_is_called_one(mistakes, mode):
    overflows = mode in ("main", "thread")
    report, _ = report_of("--", mistakes, mode)
    stop = report["stop"]
    assert (stop["name"], "stack overflow" in stop["text"][-1]) == ("SIGSEGV", overflows)
    assert stop["stack"][0]["function"].endswith("(at least 200 calls)") == overflows


def test_no_kernel_gives_no_all_clear(mistakes):
    report, _ = report_of("--check", "nan", "--", mistakes, "-")
    assert report["notes"][-1] == "No GPU kernel was loaded in this process, so none was checked for NaNs."


def test_a_misspelt_source_file(mistakes):
    assert "Check the name" in cli("run", "--break", "misstakes.c:7", "--", mistakes, "-").stderr


@pytest.mark.parametrize("command", ["run", "doctor"])
def test_a_dump_in_place_of_a_program(command):
    done = cli(command, os.path.basename(dump("tour_call")), cwd=os.path.dirname(dump("tour_call")))
    assert "Open it with `cuda-dap triage`." in done.stdout + done.stderr


def test_triage_says_that_it_has_not_looked_at_the_host(build):
    with subprocess.Popen([build("host.cpp"), "spin"], stdout=subprocess.PIPE) as process:
        try:
            process.stdout.readline()
            assert "Host threads were not examined" in cli("triage", "--pid", process.pid).stdout
        finally:
            process.kill()


def test_a_wrong_debugger_in_the_environment():
    assert "Fix: Correct $CUDA_DAP_GDB" in cli("doctor", env={**os.environ, "CUDA_DAP_GDB": "/absent"}).stdout
