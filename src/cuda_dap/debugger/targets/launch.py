"""Starts a program on this machine."""

import marshal
import os
import shlex
import sys

from cuda_dap.debugger.control.intents import Continue
from cuda_dap.debugger.targets import exec_wrapper, program
from cuda_dap.debugger.targets.base import Target
from cuda_dap.mi.quoting import console, quote
from cuda_dap.mi.records import MiError
from cuda_dap.system.errors import SetupError


class LaunchTarget(Target):
    """A program that cuda-gdb starts as its child."""

    starts_program = True

    async def load(self) -> None:
        await program.load_symbols(self)
        if self.plan.runs_python:
            await program.put_off_symbols(self)

    async def start(self) -> None:
        # A program that is given its files must not find a terminal of ours at /dev/tty, where nobody can type.
        tty = os.devnull if self.plan.files else self._open_terminal().path
        wrapper = shlex.join(self._wrapper_command())
        await self.gdb.pipeline([console(f"set exec-wrapper {wrapper}"), f"-inferior-tty-set {quote(tty)}"])
        await program.add_internal_breakpoints(self)
        await self.internal_breakpoints.restore()
        try:
            await self.execution.start(Continue(), "-exec-run")
        except MiError as error:
            message = f"Cannot start {self.plan.program}: {error}"
            if "ptrace" in str(error) or "127" in str(error):
                message += " In a container, add `--cap-add=SYS_PTRACE`."
            raise SetupError(message) from None
        self._report_process()

    def _wrapper_command(self) -> list[str]:
        """Returns the command for `exec_wrapper.py`, which reads how to start the program from a file in memory."""
        plan = self.plan
        tracer = os.getpid() if plan.runs_python else None
        file = self.resources.enter_context(open(os.memfd_create("cuda-dap"), "wb", buffering=0))  # noqa: SIM115
        how = plan.argv, plan.environment, self.config.folder, self.gdb.env, plan.tty, plan.files, tracer
        file.write(marshal.dumps(how))
        return [sys.executable, "-I", "-S", exec_wrapper.__file__, f"/proc/{os.getpid()}/fd/{file.fileno()}"]
