"""Runs a program under compute-sanitizer, which dumps the exact thread at the first bad access."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass

import anyio

from cuda_dap.binary.dumpfile import Dump, open_dump
from cuda_dap.debugger.targets.plan import Plan
from cuda_dap.system.children import end_family, wait_for_exit
from cuda_dap.system.errors import SetupError
from cuda_dap.system.toolchain import find_tool


@dataclass(frozen=True)
class Finding:
    exit_code: int
    report: str
    dump: Dump | None


def find_sanitizer(debugger: str) -> str:
    if path := find_tool("compute-sanitizer", beside=debugger):
        return path
    raise SetupError("`memcheck` needs compute-sanitizer, which was not found. It comes with the CUDA toolkit.")


async def run(sanitizer: str, plan: Plan, folder: str, tty: str) -> Finding:
    with tempfile.TemporaryDirectory(prefix="cuda-dap-") as scratch:
        dump, log = os.path.join(scratch, "first.nvcudmp"), os.path.join(scratch, "log")
        options = ["--generate-coredump", "--coredump-behavior", "exit", "--coredump-name", dump, "--log-file", log]
        with open(os.open(tty, os.O_RDWR | os.O_NOCTTY), "r+b", buffering=0) as terminal:
            process = subprocess.Popen(
                [sanitizer, "--show-backtrace", "no", *options, *plan.argv],
                cwd=folder,
                env=plan.environment,
                stdin=terminal,
                stdout=terminal,
                stderr=terminal,
                start_new_session=True,
            )
        try:
            await wait_for_exit(process, float("inf"))
        finally:
            await end_family(process)
        text = await anyio.Path(log).read_text(errors="replace") if os.path.exists(log) else ""
        return Finding(process.returncode, _first_error(text), await open_dump(dump) if os.path.exists(dump) else None)


def _first_error(log: str) -> str:
    text = re.sub(r"(?m)^=========\s*?(COMPUTE-SANITIZER\n|(?=\S)|$)", "", log).strip()
    return "compute-sanitizer: " + " ".join(text.partition("\n\n")[0].split())
