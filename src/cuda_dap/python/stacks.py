"""Reads Python stacks from outside, with py-spy, while cuda-gdb holds the process and debugpy can't answer."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass

import anyio

from cuda_dap.system.errors import CudaDapError

_SECONDS = 10
_DEBUGGERS_OWN = re.compile(r"/debugpy/|runpy")


@dataclass(frozen=True)
class PythonFrame:
    function: str
    file: str
    line: int
    locals: dict[str, str]


async def read_stacks(pid: int) -> dict[str, list[PythonFrame]]:
    """By thread name. The main thread's is `MainThread`."""
    spy = shutil.which("py-spy", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))
    if not spy:
        raise CudaDapError("py-spy is not installed")
    command = [spy, "dump", "--nonblocking", "--json", "--locals", "--full-filenames", "--pid", str(pid)]
    with anyio.move_on_after(_SECONDS):
        done = await anyio.run_process(command, stdin=subprocess.DEVNULL, check=False)
        if done.returncode:
            raise CudaDapError(f"py-spy failed: {done.stderr.decode(errors='replace').strip().splitlines()[:1]}")
        threads = json.loads(done.stdout)
        return {
            "MainThread" if thread.get("os_thread_id") == pid else thread.get("thread_name") or "MainThread": [
                PythonFrame(
                    f["name"], f["filename"], f["line"], {v["name"]: v["repr"] or "" for v in f["locals"] or ()}
                )
                for f in thread["frames"]
                if not _DEBUGGERS_OWN.search(f["filename"])
            ]
            for thread in sorted(threads, key=lambda thread: bool(thread.get("thread_name")))
        }
    raise CudaDapError(f"py-spy did not answer in {_SECONDS} s")
