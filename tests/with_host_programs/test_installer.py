"""Installing from conda-forge. These tests need the network."""

import os
import signal
import subprocess
import sys

import pytest
from support.client import eventually, is_alive

from cuda_dap.system.children import descendants

# A package of a few bytes, so that each test can install it anew.
INSTALL = """
import signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)  # A shell's background jobs ignore it.
sys.path.remove("")
import anyio
from cuda_dap.system.installer import install_packages
print(anyio.run(install_packages, "small", ["cuda-version 13.2.*"]))
"""

# On a busy machine, the thread that wakes the event loop can still be running Python when the main thread ends.
LATE_THREADS = """
import asyncio, time
wake = asyncio.BaseEventLoop.call_soon_threadsafe
def wake_and_stay(*args, **keywords):
    handle = wake(*args, **keywords)
    for _ in range(1000):
        time.sleep(0.001)
    return handle
asyncio.BaseEventLoop.call_soon_threadsafe = wake_and_stay
"""

STALLED_DOWNLOAD = """
import asyncio, pathlib, rattler
async def stall(records, prefix, **options):
    pathlib.Path(prefix).mkdir()
    await asyncio.sleep(120)
rattler.install = stall
"""


@pytest.fixture
def prefix(tmp_path, monkeypatch):
    """Gives the test an empty cache, and returns the folder that INSTALL fills."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/cuda-dap/small"


@pytest.fixture
def run_in_every_python(tmp_path, monkeypatch):
    def arrange(code):
        (tmp_path / "sitecustomize.py").write_text(code)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return arrange


def python(*arguments, **options):
    return subprocess.run([sys.executable, *arguments], capture_output=True, text=True, timeout=120, **options)


def test_a_late_thread_does_not_crash_the_exit(prefix, run_in_every_python):
    run_in_every_python(LATE_THREADS)
    done = python("-c", INSTALL)
    assert (done.returncode, done.stdout, done.stderr) == (0, f"{prefix}\n", "")
    assert (prefix / ".installed").exists() and list(prefix.glob("conda-meta/cuda-version-13.2-*.json"))


def test_a_late_thread_does_not_crash_the_exit_after_an_error(prefix, run_in_every_python):
    run_in_every_python(LATE_THREADS)
    done = python("-m", "cuda_dap", "install-debugger", "--version", "1.0")
    assert done.returncode == 1
    assert "cuda-dap: Could not install cuda-gdb-1.0 from conda-forge" in done.stderr
    assert "No candidates were found for cuda-gdb 1.0.*" in done.stderr


def test_modules_in_the_current_folder_are_not_imported(prefix, tmp_path):
    (tmp_path / "asyncio.py").write_text("raise SystemExit('This is the module of the user.')")
    done = python("-c", INSTALL, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_installation_leaves_no_process(prefix, run_in_every_python, number):
    run_in_every_python(STALLED_DOWNLOAD)
    with subprocess.Popen([sys.executable, "-c", INSTALL]) as installing:
        eventually(prefix.exists, 60)
        [helper] = descendants(installing.pid)
        installing.send_signal(number)
        assert installing.wait(30) != 0
    eventually(lambda: not is_alive(helper))
    assert not (prefix / ".installed").exists()


def test_a_killed_helper_is_an_error(prefix, run_in_every_python):
    run_in_every_python(STALLED_DOWNLOAD)
    with subprocess.Popen([sys.executable, "-c", INSTALL], stderr=subprocess.PIPE, text=True) as installing:
        eventually(prefix.exists, 60)
        [helper] = descendants(installing.pid)
        os.kill(helper, signal.SIGKILL)
        assert "the installer ended with status -9" in installing.communicate(timeout=30)[1]
    assert not prefix.exists()
