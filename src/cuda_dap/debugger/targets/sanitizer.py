"""Runs a program under compute-sanitizer, which dumps the exact thread at the first bad access."""

import os
import re
import subprocess
import tempfile
from dataclasses import dataclass

import anyio

from cuda_dap.binary.dumpfile import Dump, open_dump
from cuda_dap.debugger.targets import program
from cuda_dap.debugger.targets.dump import DumpTarget
from cuda_dap.debugger.targets.plan import Plan
from cuda_dap.mi.quoting import console
from cuda_dap.system.children import end_family, wait_for_exit
from cuda_dap.system.errors import CudaDapError, SetupError
from cuda_dap.system.toolchain import find_tool


@dataclass(frozen=True)
class Finding:
    """How a run under compute-sanitizer ended. There is a dump if it met a bad access."""

    exit_code: int
    report: str
    dump: Dump | None


class SanitizerTarget(DumpTarget):
    """A program that runs under compute-sanitizer. cuda-gdb sees only the dump of its first bad access."""

    starts_program = True

    _sanitizer: str

    async def load(self) -> None:
        await program.load_symbols(self)
        self._sanitizer = find_sanitizer(self.gdb.path)

    async def start(self) -> None:
        self.tasks.start_soon(self._run_and_report)

    async def _run_and_report(self) -> None:
        self.listener.output("Running under compute-sanitizer. Breakpoints don't stop it; the first bad access does.\n")
        try:
            tty = self.plan.tty or self._open_terminal().path
            finding = await run(self._sanitizer, self.plan, self.config.folder, tty)
            self.flush_output()
            await self._report(finding)
        except (CudaDapError, OSError) as error:
            self.execution.end()
            self.listener.died(str(error))

    async def _report(self, finding: Finding) -> None:
        if finding.dump:
            self.resources.callback(finding.dump.close)
            await self.gdb.run(console("file"))  # This unloads the program, which the dump doesn't need.
            await self._show(finding.dump, "of compute-sanitizer", finding.report)
        else:
            self.execution.end()
            self.listener.output(finding.report + "\n")
            self.listener.exited(finding.exit_code)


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
