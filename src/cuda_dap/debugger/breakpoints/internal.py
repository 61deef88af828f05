"""Breakpoints that cuda-dap sets for its own purposes, and that the user never sees in a list."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from cuda_dap.debugger.coords import Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.stop import Stop
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import quote


@dataclass(frozen=True)
class AtFunction:
    """The start of a function, which need not be loaded yet."""

    name: str
    once: bool = False


@dataclass(frozen=True)
class AtAddress:
    """An instruction, the next time that it is reached."""

    address: int


@dataclass(frozen=True)
class AtThrow:
    """Wherever host code throws a C++ exception."""


@dataclass(frozen=True)
class AtLibraryLoad:
    """Whenever libraries have been loaded, before any of their code runs."""


Where = AtFunction | AtAddress | AtThrow | AtLibraryLoad


@dataclass(frozen=True, eq=False)
class InternalBreakpoint:
    """Runs `on_hit` whenever the program gets to `location`. If that returns a stop, the user is shown it."""

    location: Where
    on_hit: Callable[[Snapshot, Thread], Awaitable[Stop | None]]
    stays_enabled: bool = False  # The console's `disable` doesn't hold for it, since we would go wrong without it.


class InternalBreakpoints:
    """The internal breakpoints that are set in cuda-gdb now."""

    def __init__(self, gdb: Gdb) -> None:
        self.by_number: dict[str, InternalBreakpoint] = {}
        self._gdb = gdb
        self._kept: list[InternalBreakpoint] = []

    def keep(self, breakpoint: InternalBreakpoint) -> None:
        """Has `restore` set a breakpoint before each resume, also after the console's `delete` has removed it."""
        self._kept.append(breakpoint)

    async def restore(self) -> None:
        for breakpoint in self._kept:
            await self.add(breakpoint)

    async def add(self, breakpoint: InternalBreakpoint) -> None:
        if breakpoint not in self.by_number.values():
            reply = await self._gdb.run(_insertion(breakpoint.location))
            self.by_number[reply.fields["bkpt"]["number"]] = breakpoint

    async def remove(self, breakpoint: InternalBreakpoint) -> None:
        for number in self.forget(breakpoint):
            await self._gdb.pipeline([f"-break-delete {number}"])

    def note_disabled(self, number: str) -> None:
        if number in self.by_number and self.by_number[number].stays_enabled:
            self._gdb.post([f"-break-enable {number}"])

    def forget(self, breakpoint: InternalBreakpoint) -> list[str]:
        """Takes it out of this table alone, and returns the numbers that it had."""
        numbers = [number for number, other in self.by_number.items() if other is breakpoint]
        for number in numbers:
            del self.by_number[number]
        return numbers


def _insertion(location: Where) -> str:
    if isinstance(location, AtLibraryLoad):
        return "-catch-load ."
    if isinstance(location, AtThrow):
        return "-catch-throw"
    if isinstance(location, AtAddress):
        return f"-break-insert -t *{location.address:#x}"
    options = "-t -f" if location.once else "-f"
    return f"-break-insert {options} --qualified --function {quote(location.name)}"
