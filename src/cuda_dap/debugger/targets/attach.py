"""Attaches to a process of this machine."""

import os

from cuda_dap.debugger.control.intents import Continue
from cuda_dap.debugger.targets.base import Target
from cuda_dap.mi.records import MiError
from cuda_dap.system import procfs
from cuda_dap.system.errors import SetupError


class AttachTarget(Target):
    """A process that was running before we came, and that runs on after we leave."""

    kills_by_default = False

    async def load(self) -> None:
        """Does nothing: cuda-gdb finds the program's file when it attaches."""

    async def start(self) -> None:
        pid = int(self.config.process_id or 0)
        try:
            await self.execution.start(Continue(), f"-target-attach {pid}")
        except MiError as error:
            raise SetupError(explain_attach_failure(pid, str(error))) from None
        self._report_process()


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
