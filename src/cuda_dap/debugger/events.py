"""What the debugger tells its owner."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.coords import Place, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis.faults import Fault
from cuda_dap.debugger.diagnosis.thread_groups import Group

Category = Literal["console", "stdout", "stderr", "important"]


@dataclass
class Stop:
    snapshot: Snapshot
    thread: Thread
    reason: str
    description: str | None = None
    text: str | None = None
    breakpoints: list[int] = field(default_factory=list)
    fault: Fault | None = None
    groups: list[Group] = field(default_factory=list)  # After a pause, attach or fault, and in a dump.
    hidden_frames: int = 0  # Of the runtime, above the user's frame.
    returned: str | None = None  # An expression for the value that a step out returned.
    origin: Thread = field(init=False)  # `thread` follows the user's focus; this stays the one that stopped.

    def __post_init__(self) -> None:
        self.origin = self.thread


class Listener:
    """Ignores everything; owners override what they need."""

    def stopped(self, stop: Stop) -> None: ...

    def resumed(self, requested: bool) -> None: ...

    def started(self, pid: int) -> None: ...

    def exited(self, code: int | None) -> None: ...

    def died(self, cause: str) -> None: ...

    def output(self, text: str, category: Category = "console") -> None: ...

    async def output_drained(self) -> None: ...

    async def describe(self, snapshot: Snapshot, place: Place, expression: str) -> str:
        """A value for a log message, as a watch would show it."""
        return ""

    def breakpoint_changed(self, breakpoint: Breakpoint, change: Literal["new", "changed", "removed"]) -> None: ...

    def host_thread_changed(self, number: int, alive: bool) -> None: ...

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[str], None]]:
        """Brackets long work, and yields a function that reports on it."""
        yield lambda message: None
