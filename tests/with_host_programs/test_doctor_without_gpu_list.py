"""`doctor` on a machine that has the driver's files, where a script plays nvidia-smi."""

import json
import os
from argparse import Namespace

import pytest

from cuda_dap.cli import doctor

ALL_CLEAR = "Nothing blocks GPU debugging."
WORKING = "echo '0, H100, 9.0, 580, Disabled'"
FAILING = "echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18"
HANGING = "exec sleep 60"


@pytest.fixture
def run_doctor(monkeypatch, tmp_path, capsys, default_gdb):
    monkeypatch.setenv("CUDA_DAP_GDB", default_gdb)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.setattr(doctor, "has_gpu", lambda: True)
    monkeypatch.setattr(doctor, "cheap_checks", lambda machine, debugger: [])

    def run(nvidia_smi, as_json=False):
        (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}\n")
        (tmp_path / "nvidia-smi").chmod(0o755)
        assert doctor.run(Namespace(program=None, json=as_json)) == 0
        return capsys.readouterr().out

    return run


@pytest.mark.parametrize("nvidia_smi", [FAILING, HANGING], ids=["failing", "hanging"])
def test_there_is_no_all_clear_if_the_gpus_are_unknown(run_doctor, nvidia_smi):
    text = run_doctor(nvidia_smi)
    assert "warning  GPUs: nvidia-smi" in text
    assert ALL_CLEAR not in text
    assert text.endswith("No blocker was found, but the GPUs could not be checked.\n")


def test_the_json_has_the_warning(run_doctor):
    checks = json.loads(run_doctor(FAILING, as_json=True))["checks"]
    assert [check["status"] for check in checks if check["name"] == "GPUs"] == ["warning"]


def test_a_listed_gpu_gets_the_all_clear(run_doctor):
    text = run_doctor(WORKING)
    assert ("GPU 0: H100" in text, "GPUs:" in text, ALL_CLEAR in text) == (True, False, True)


def test_a_machine_without_a_driver_gets_no_such_warning(run_doctor, monkeypatch):
    monkeypatch.setattr(doctor, "has_gpu", lambda: False)
    assert "GPUs:" not in run_doctor(FAILING)
