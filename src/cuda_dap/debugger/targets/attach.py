"""Attaches to a process of this machine."""

import os
from typing import ClassVar

from cuda_dap.debugger.control.command_line import as_mi
from cuda_dap.debugger.control.intents import Continue, Intent
from cuda_dap.debugger.targets.base import Target
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import MiError
from cuda_dap.system import procfs
from cuda_dap.system.errors import SetupError


class AttachTarget(Target):
    """A process that was running before we came, and that runs on after we leave."""

    kills_by_default = False
    intent: ClassVar[Intent] = Continue()  # With this one, the halt after attaching is shown.

    async def load(self) -> None:
        """Does nothing: cuda-gdb finds the program's file when it attaches."""

    async def start(self) -> None:
        pid = int(self.config.process_id or 0)
        try:
            with as_mi(await self._attach_command(pid)) as command:
                await self.execution.start(self.intent, command)
        except MiError as error:
            raise SetupError(explain_attach_failure(pid, str(error))) from None
        self._report_process()

    async def _attach_command(self, pid: int) -> str:
        """Returns a script for the cuda-gdb versions that are built on GDB 14, and an MI command for the others.

        The MI command returns before cuda-gdb has called into the driver. If a thread starts in that call, GDB 14
        prints a token through an uninitialised pointer, and can crash. A script lasts until the attach is over, so its
        token stays valid. But the same script crashes cuda-gdb 13.2.
        """
        if (await self.gdb.run(evaluate("$_gdb_major == 14"))).value in ("1", "true"):
            return f"if 1\nattach {pid}\nend"
        return f"-target-attach {pid}"


def explain_attach_failure(pid: int, error: str) -> str:
    status = procfs.status(pid)
    if not status:
        return f"Cannot attach to process {pid}: it has ended."
    if (tracer := status.get("TracerPid", "0")) != "0":
        cause = f"process {tracer} is already debugging it"
    elif os.geteuid() not in (0, int(status["Uid"].split()[1])):
        cause = "it belongs to another user"
    elif "ptrace" not in error:
        cause = "cuda-gdb refused"
    elif procfs.ptrace_scope():
        cause = "Yama forbids it. Run `sudo sysctl kernel.yama.ptrace_scope=0`, or launch the program instead"
    else:
        cause = "ptrace is not allowed. In a container, add `--cap-add=SYS_PTRACE`"
    return f"Cannot attach to process {pid}: {cause}. ({error})"
