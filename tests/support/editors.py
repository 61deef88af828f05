"""Finds or installs real editors, and drives Neovim."""

import json
import os
import shutil
import subprocess

import anyio
import pytest

from cuda_dap.system.installer import install_packages
from support.programs import ROOT, cli

needs_nvim_dap = pytest.mark.skipif("NVIM_DAP" not in os.environ, reason="needs $NVIM_DAP, a checkout of nvim-dap")


def editor(name):
    return shutil.which(name) or anyio.run(install_packages, name, [name]) + f"/bin/{name}"


def neovim(tmp_path, where, config, **scenario):
    (tmp_path / "plugin.lua").write_text(cli("config", "nvim").stdout)
    scenario |= {
        "file": where.path,
        "line": where.line,
        "config": {"name": "test", "type": "cuda-dap", "request": "launch", **config},
    }
    command = [
        editor("nvim"),
        "--headless",
        "--clean",
        "-l",
        ROOT / "tests/support/neovim.lua",
        tmp_path / "plugin.lua",
    ]
    done = subprocess.run([*command, json.dumps(scenario)], capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


# What Neovim shows for thread 229 of tour.cu, at the line marked `call`.
KNOWN = {"line": 30, "thread": "(1,1,0) (5,2,0) tour", "lanes": "i = 224..255", "value": "229"}
