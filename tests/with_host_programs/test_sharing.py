"""Several debuggers on one GPU. A script plays nvidia-smi and a library of ours the driver."""

import json
import os
import shutil
import sys
import time
from types import SimpleNamespace

import anyio
import pytest
from support.programs import cli, mark

from cuda_dap.debugger.breakpoints.explanations import never_hit
from cuda_dap.debugger.control import stall_warning
from cuda_dap.system.gpus import debugged_beside, debugged_programs

ONE_GPU = "0, H100, 9.0, 580, Disabled"
# Runs an adapter that always awaits a GPU stop, and that looks for stalls often.
IMPATIENT_ADAPTER = """
import runpy
from cuda_dap.debugger.checks.kernel_checks import KernelChecks
from cuda_dap.debugger.control import stall_warning
KernelChecks.has_traps, stall_warning._LOOK_SECONDS = True, 0.05
runpy.run_module("cuda_dap", run_name="__main__")
"""


@pytest.fixture
def rival(client, build, tmp_path):
    """The process id of a program that cuda-gdb holds."""
    driver = shutil.copy(build("plugin.c", "-g", "-shared", "-fPIC"), tmp_path / "libcuda.so.1")
    client.launch(program=build("host.cpp"), env={"LD_PRELOAD": str(driver)}, stopAtEntry=True).stopped()
    return client.pid


@pytest.fixture
def smi(tmp_path, monkeypatch):
    def answer(apps, gpus=ONE_GPU):
        script = f"#!/bin/sh\ncase $1 in --query-gpu=*) echo '{gpus}';; *) echo '{apps}';; esac\n"
        (tmp_path / "nvidia-smi").write_text(script)
        (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    return answer


def test_only_a_debugged_program_on_the_same_gpu_counts(rival, smi, connect, gdb, build):
    own = os.getpid()
    host_only = connect(gdb).launch(program=build("host.cpp"), stopAtEntry=True)
    host_only.stopped()
    assert not {own, host_only.pid} & set(debugged_programs())
    for apps, gpus, counts in [
        (f"{own}, GPU-a\n{rival}, GPU-a", ONE_GPU, True),
        (f"{own}, GPU-a\n{rival}, GPU-b", ONE_GPU, False),
        ("", ONE_GPU, True),
        ("", f"{ONE_GPU}\n{ONE_GPU}", False),
    ]:
        smi(apps, gpus)
        assert (rival in anyio.run(debugged_beside, own)) == counts
        assert rival not in anyio.run(debugged_beside, rival)


def test_doctor_names_the_other_program(rival):
    (check,) = [c for c in json.loads(cli("doctor", "--json").stdout)["checks"] if c["name"] == "other debuggers"]
    assert (check["status"], str(rival) in check["detail"]) == ("warning", True)


@pytest.mark.parametrize(("run", "speaks"), [(lambda: 7, True), (lambda: None, False), (object, False)])
def test_only_one_long_run_is_suspect(rival, smi, monkeypatch, run, speaks):
    smi("")
    monkeypatch.setattr(stall_warning, "_LOOK_SECONDS", 0.01)
    said, debuggee = [], SimpleNamespace(local_pid=os.getpid(), may_have_lost_hits=False)

    async def listen():
        with anyio.move_on_after(30 if speaks else 1):
            await stall_warning.watch(debuggee, run, said.append)

    anyio.run(listen)
    assert [str(rival) in text for text in said] == [True] * speaks
    assert debuggee.may_have_lost_hits == speaks


@pytest.mark.parametrize(
    ("on_device", "may_have_lost_hits", "is_certain"), [(True, True, False), (True, False, True), (False, True, True)]
)
def test_a_miss_in_a_kernel_is_uncertain_after_the_warning(on_device, may_have_lost_hits, is_certain):
    debuggee = SimpleNamespace(
        may_have_lost_hits=may_have_lost_hits, backend_error=None, launch_error=None, is_local=False
    )
    binding = SimpleNamespace(was_on_device=on_device, in_kernel=False)
    why = never_hit(debuggee, SimpleNamespace(binding=binding, hits=SimpleNamespace(reached=True)))
    assert ("no thread reached it" in why, "may have lost a hit" in why) == (is_certain, not is_certain)


def test_time_at_a_stop_in_python_is_no_stall(rival, smi, connect, gdb, build):
    smi("", f"{ONE_GPU}\n{ONE_GPU}")  # The rival doesn't count while Python starts.
    own = connect(gdb, command=[sys.executable, "-c", IMPATIENT_ADAPTER])
    done = mark("calls_c.py", "done")
    library = build("plugin.c", "-g", "-shared", "-fPIC")
    own.launch(done, program=done.path, python=sys.executable, args=[library, "sleep"]).stopped()
    smi("")
    time.sleep(2)
    assert "Nothing has stopped" not in own.output()
    own.request("continue", threadId=own.thread)
    own.wait_for_output("Nothing has stopped")
