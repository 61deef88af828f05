"""Finds or installs real editors, and drives Neovim and Helix."""

import json
import os
import shutil
import subprocess
import time

import anyio
import pytest

from cuda_dap.system.installer import install_packages
from support.client import TIMEOUT
from support.programs import ROOT, cli

needs_nvim_dap = pytest.mark.skipif("NVIM_DAP" not in os.environ, reason="needs $NVIM_DAP, a checkout of nvim-dap")


def editor(name, package=None):
    return shutil.which(name) or anyio.run(install_packages, package or name, [package or name]) + f"/bin/{name}"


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


class Helix:
    """Real Helix with the printed configuration, in a tmux server of its own."""

    def __init__(self, folder, file):
        (folder / "helix").mkdir()
        (folder / "helix/languages.toml").write_text(cli("config", "helix").stdout)
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-S", folder / "tmux"]
        start = ["new-session", "-d", "-x", "160", "-y", "120", "-c", folder, editor("hx", "helix"), file]
        subprocess.run([*self._tmux, *start], env={**os.environ, "XDG_CONFIG_HOME": str(folder)}, check=True)

    def __enter__(self):
        self.shows("NOR")
        return self

    def __exit__(self, *error):
        subprocess.run([*self._tmux, "kill-server"])

    def keys(self, *keys):
        for key in keys:
            subprocess.run([*self._tmux, "send-keys", key], check=True)
            time.sleep(0.3)  # An Escape with another key right behind it would be read as Alt.

    def command(self, text):
        self.keys(f":{text}", "Enter")

    def shows(self, *texts):
        deadline = time.monotonic() + TIMEOUT
        while True:
            screen = subprocess.run([*self._tmux, "capture-pane", "-p"], capture_output=True, text=True).stdout
            if all(text in screen for text in texts):
                return
            assert time.monotonic() < deadline, f"Helix doesn't show {texts}:\n{screen}"
            time.sleep(0.1)
