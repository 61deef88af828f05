"""`doctor` against prepared folders and binaries."""

import json
import lzma
import os
import shutil
import subprocess
from pathlib import Path

import anyio
import pytest
from support.programs import cli, dump

from cuda_dap.binary.device_code import DeviceCode
from cuda_dap.doctor import tools
from cuda_dap.doctor.machine import Machine, cheap_checks
from cuda_dap.doctor.program import check_program
from cuda_dap.system.gpus import Gpu
from cuda_dap.system.toolchain import find_tool

HEALTHY = dict.fromkeys(
    ["usr/lib64/libcuda.so.1", "usr/lib64/libcudadebugger.so.1", "dev/nvidiactl", "dev/nvidia0", "dev/nvidia-uvm"], ""
)
H100 = Gpu("0", "H100", 90, "580", drives_display=False)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {}),
        ({"usr/lib64/libcuda.so.1": None}, {"driver": "blocker"}),
        ({"usr/lib64/libcudadebugger.so.1": None}, {"debugger back end": "blocker"}),
        ({"dev/nvidia0": None}, {"device files": "blocker"}),
        ({"proc/self/mounts": "a / ext4 rw 0 0\nb TMP tmpfs rw,noexec 0 0"}, {"TMPDIR": "blocker"}),
        ({"proc/sys/kernel/yama/ptrace_scope": "1"}, {"ptrace": "warning"}),
        ({"proc/sys/kernel/yama/ptrace_scope": "3"}, {"ptrace": "blocker"}),
        ({".dockerenv": "", "proc/self/status": "CapEff:\t0\nSeccomp:\t2"}, {"ptrace": "warning"}),
        ({"proc/sys/kernel/osrelease": "5.15-microsoft-standard-WSL2", "dev/dxg": ""}, {"wsl": "warning"}),
        ({"tmp/nvidia-mps/control": ""}, {"MPS": "blocker"}),
    ],
)
def test_machine_checks(tmp_path, changes, expected):
    for name, text in {**HEALTHY, **changes}.items():
        if text is not None:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text.replace("TMP", str(tmp_path)))
    checks = cheap_checks(Machine({"TMPDIR": str(tmp_path)}, f"{tmp_path}/"), None)
    assert {check.name: check.status for check in checks if check.status != "ok"} == expected
    assert all(check.fix for check in checks if check.status != "ok")


def test_the_command_reports_blockers_and_fails(tmp_path):
    (tmp_path / "cuda-gdb").write_text("#!/bin/sh\necho exec: x; echo 'NVIDIA (R) CUDA Debugger'; echo '12.1 release'")
    (tmp_path / "cuda-gdb").chmod(0o755)
    env = {**os.environ, "CUDA_DAP_GDB": str(tmp_path / "cuda-gdb"), "TMPDIR": "/absent"}
    done = cli("doctor", "--json", "/absent", env=env)
    checks = {check["name"]: check for check in json.loads(done.stdout)["checks"]}
    assert done.returncode == 1
    assert "needs 12.4 or later" in checks["cuda-gdb"]["detail"]
    assert checks["TMPDIR"]["status"] == checks["program"]["status"] == "blocker"
    assert "does not exist" in cli("doctor", env={**env, "CUDA_DAP_GDB": "/absent"}).stdout


def test_versions_and_displays(gdb):
    assert tools.dotted(anyio.run(tools.debugger_version, gdb)) in gdb or "cuda-dap" not in gdb
    assert "older than the driver" in tools.check_debugger("x", (12, 9), (13, 0)).detail
    desktop = Gpu("1", "RTX", 89, "580", drives_display=True)
    assert [check.fix for check in tools.check_gpus([H100, desktop])] == [None, "Set CUDA_VISIBLE_DEVICES=0."]


def examine(path, gdb, debugger=(13, 2)):
    checks = anyio.run(check_program, str(path), DeviceCode(find_tool("cuobjdump", beside=gdb)), [H100], debugger)
    return "\n".join(f"{check.status} {check.name}: {check.detail} {check.fix}" for check in checks)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("-g", "-G"), "ok device code of tour.cu: built with -G"),
        (("-g", "-lineinfo"), "warning device code of tour.cu: built with -lineinfo"),
        (("-O2",), "neither -G nor -lineinfo: its breakpoints can't bind"),
        (("-O2",), "warning host code"),
        (
            ("-G", "-arch=sm_120"),
            "blocker architectures: Built for sm_120, compute_120, none of which runs on the H100",
        ),
    ],
)
def test_how_a_binary_was_built(build, default_gdb, flags, expected):
    assert expected in examine(build("tour.cu", *flags), default_gdb)


def test_files_that_cannot_be_launched(build, default_gdb, tmp_path):
    (tmp_path / "dump").write_bytes(lzma.decompress(Path(dump("fault_address_light")).read_bytes()))
    assert "is a core dump" in examine(tmp_path / "dump", default_gdb)
    assert "is not executable" in examine(shutil.copyfile(build("host.cpp"), tmp_path / "copy"), default_gdb)


@pytest.mark.parametrize(("mark", "advice"), [("libsycl.so.8", "-fsycl"), ("libnvoptix.so.1", "--optix-ir")])
def test_other_toolchains_are_recognised(tmp_path, default_gdb, mark, advice):
    subprocess.run(
        ["gcc", "-xc", "-", "-o", tmp_path / "a"],
        input=f'char name[] = "{mark}"; int main() {{}}',
        text=True,
        check=True,
    )
    assert advice in examine(tmp_path / "a", default_gdb)
