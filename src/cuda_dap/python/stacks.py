"""Reads Python stacks from outside, with py-spy, while cuda-gdb holds the process and debugpy can't answer."""

import json
import os
import re
import shutil
import subprocess
import sysconfig
from dataclasses import dataclass, field
from typing import Any

import anyio

from cuda_dap.system.errors import CudaDapError

_SECONDS = 10
_DEBUGPY_FILES = re.compile(r"/debugpy/|/cuda_dap_agent/|runpy")


@dataclass(frozen=True)
class PythonFrame:
    """One call on a Python thread's stack, with its local variables as py-spy prints them."""

    function: str
    file: str
    line: int
    locals: dict[str, str]
    addresses: dict[str, int] = field(default_factory=dict)  # Where the object of each of them is.


async def read_stacks(pid: int) -> dict[str, list[PythonFrame]]:
    """Returns each thread's stack, by the thread's name. The main thread is named `MainThread`."""
    spy = shutil.which("py-spy", path=os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()]))
    if not spy:
        raise CudaDapError("py-spy is not installed")
    command = [spy, "dump", "--nonblocking", "--json", "--locals", "--full-filenames", "--pid", str(pid)]
    with anyio.move_on_after(_SECONDS):
        done = await anyio.run_process(command, stdin=subprocess.DEVNULL, check=False)
        if done.returncode:
            first_line = done.stderr.decode(errors="replace").strip().partition("\n")[0]
            raise CudaDapError(f"py-spy failed: {first_line}")
        threads = json.loads(done.stdout)
        return _stacks_by_name(threads, pid) | _unnamed_stacks(threads, pid)
    raise CudaDapError(f"py-spy did not answer in {_SECONDS} s")


def _stacks_by_name(threads: list[dict[str, Any]], pid: int) -> dict[str, list[PythonFrame]]:
    main = _main_thread(threads, pid)
    stacks = {}
    for thread in threads:
        if name := "MainThread" if thread is main else thread.get("thread_name"):
            stacks[name] = _stack_of(thread)
    return stacks


def _unnamed_stacks(threads: list[dict[str, Any]], pid: int) -> dict[str, list[PythonFrame]]:
    """The client can't ask for these, but one of them may have launched a kernel."""
    main = _main_thread(threads, pid)
    unnamed = [thread for thread in threads if thread is not main and not thread.get("thread_name")]
    return {f"unnamed thread {number}": _stack_of(thread) for number, thread in enumerate(unnamed, 1)}


def _stack_of(thread: dict[str, Any]) -> list[PythonFrame]:
    return [_frame(row) for row in thread["frames"] if not _DEBUGPY_FILES.search(row["filename"])]


def _main_thread(threads: list[dict[str, Any]], pid: int) -> dict[str, Any] | None:
    """py-spy can't always read ids and names. Python lists the newest thread first, so the main one comes last."""
    known = [each for each in threads if each.get("os_thread_id") == pid or each.get("thread_name") == "MainThread"]
    unnamed = [each for each in threads[-1:] if not each.get("thread_name")]
    return next(iter(known + unnamed), None)


def _frame(row: dict[str, Any]) -> PythonFrame:
    variables = {variable["name"]: variable["repr"] or "" for variable in row["locals"] or ()}
    addresses = {variable["name"]: variable["addr"] for variable in row["locals"] or ()}
    return PythonFrame(row["name"], row["filename"], row["line"], variables, addresses)
