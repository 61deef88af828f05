"""Attaches to a Python process that the program of another session has started."""

import anyio

from cuda_dap.debugger.control.intents import Connect
from cuda_dap.debugger.targets import program
from cuda_dap.debugger.targets.attach import AttachTarget
from cuda_dap.debugger.targets.base import Target
from cuda_dap.mi.quoting import console
from cuda_dap.system import procfs

_POLL_SECONDS = 0.1
_GRACE_SECONDS = 2.0


class ChildTarget(AttachTarget):
    """A child process that waits for us before it runs a line with a breakpoint, or loads any kernel."""

    intent = Connect()

    async def load(self) -> None:
        # To join a driver that has started already, cuda-gdb looks up its symbols in the middle of the attach.
        if not procfs.has_started_cuda(int(self.config.process_id or 0)):
            await program.put_off_symbols(self)
        # A pool ends its workers with the first, and the parent's end sends them the second.
        await self.gdb.run(console("handle SIGTERM SIGHUP nostop noprint pass"))

    async def start(self) -> None:
        await program.add_internal_breakpoints(self)
        await super().start()
        # cuda-gdb can fail on the threads of a process that is being killed, and then never reports its end.
        self.tasks.start_soon(_report_end, self, _GRACE_SECONDS)


class PythonOnlyTarget(Target):
    """A child that was forked after CUDA had started. cuda-gdb stays out, since it would call the stale driver."""

    kills_by_default = False

    async def load(self) -> None:
        self.listener.output("This process was forked after CUDA had started, so only its Python code is debugged.\n")

    async def start(self) -> None:
        self.listener.started(int(self.config.process_id or 0))
        self.tasks.start_soon(_report_end, self, 0)


async def _report_end(target: Target, grace: float) -> None:
    """Reports the process's end, unless cuda-gdb does so within `grace` seconds of it."""
    pid = int(target.config.process_id or 0)
    while not procfs.status(pid).get("State", "Z").startswith("Z"):
        await anyio.sleep(_POLL_SECONDS)
    await anyio.sleep(grace)
    if not target.execution.ended:
        target.execution.end()
        target.listener.exited(None)
