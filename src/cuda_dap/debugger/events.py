"""What the debugger tells its owner."""

from cuda_dap.debugger.breakpoints.model import Breakpoint, Change
from cuda_dap.debugger.control.intents import Intent
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.stop import Stop


class Listener(Output):
    """Hears of everything that happens to the program. This base class ignores it, and owners override it."""

    async def approves(self, stop: Stop, intent: Intent) -> bool:
        """Comes before `stopped`, and may add to the stop. If it returns False, the program continues instead."""
        return True

    def stopped(self, stop: Stop) -> None: ...

    def resumed(self, requested: bool) -> None:
        """The last stop is over. Unless the owner `requested` that, the user did it from the console."""

    def is_stopped_elsewhere(self) -> bool:
        """Whether another debugger in the process, such as debugpy, is at a stop. To cuda-gdb, the program runs."""
        return False

    def started(self, pid: int) -> None: ...

    def exited(self, code: int | None) -> None: ...

    def died(self, cause: str) -> None:
        """cuda-gdb, or the way to the program, has failed."""

    async def describe(self, snapshot: Snapshot, place: Place, expression: str) -> str:
        """Returns a value for a log message, as a watch would show it."""
        return ""

    def breakpoint_changed(self, breakpoint: Breakpoint, change: Change) -> None: ...

    def host_thread_changed(self, number: int, alive: bool) -> None: ...
