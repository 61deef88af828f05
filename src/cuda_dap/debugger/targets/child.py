"""Attaches to a Python process that the program of another session has started."""

from cuda_dap.debugger.control.intents import Connect
from cuda_dap.debugger.targets import program
from cuda_dap.debugger.targets.attach import AttachTarget
from cuda_dap.mi.quoting import console


class ChildTarget(AttachTarget):
    """A child process that waits for us before it runs a line with a breakpoint, or loads any kernel."""

    intent = Connect()

    async def load(self) -> None:
        await program.put_off_symbols(self)
        await self.gdb.run(console("handle SIGTERM nostop noprint pass"))  # That is how a pool ends its workers.

    async def start(self) -> None:
        await program.add_internal_breakpoints(self)
        await super().start()
