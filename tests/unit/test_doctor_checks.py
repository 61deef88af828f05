"""`doctor` against prepared folders that stand for a machine."""

import json
import os

import pytest
from support.programs import cli

from cuda_dap.doctor.machine import Machine, cheap_checks
from cuda_dap.system.gpus import Gpu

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
