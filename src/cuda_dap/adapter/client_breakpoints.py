"""The breakpoints that the client has asked for. They outlive a debugger, so a restart can set them again."""

import itertools
import os
from typing import Protocol

import anyio

from cuda_dap.adapter.sources import Sources
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind, Spec
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.protocol import types
from cuda_dap.protocol.framing import Message


class PythonBreakpoints(Protocol):
    """The breakpoints that belong to debugpy."""

    def get(self, id: int) -> Breakpoint | None: ...

    async def replace(self, path: str, specs: dict[int, Spec]) -> None: ...

    async def send_filters(self) -> None: ...


class ClientBreakpoints:
    """The client's breakpoints, in the groups that it sets them in: one for each file and each other kind."""

    def __init__(self, sources: Sources) -> None:
        self.filters = {"uncaught"}
        self.new_id = itertools.count(1).__next__
        self.known_to_client: set[int] = set()
        self.python: PythonBreakpoints | None = None
        self.version = 0  # It goes up with each change.
        self.requests: dict[tuple[str, str], Message] = {}  # The latest of each kind and file, for children's adapters.
        self._changed = anyio.Event()
        self._sources = sources
        self._groups: dict[str, dict[int, Spec]] = {}

    async def replace(self, debugger: Debugger | None, group: str, specs: list[Spec]) -> list[types.Breakpoint]:
        """Sets a group's breakpoints. One that stays the same keeps its id, its hit count and its place in cuda-gdb."""
        removed = dict(self._groups.get(group, {}))
        wanted: dict[int, Spec] = {}
        for spec in specs:
            id = next((id for id, other in removed.items() if other == spec), None) or self.new_id()
            removed.pop(id, None)
            wanted[id] = spec
        self._groups[group] = wanted
        self.known_to_client -= removed.keys()
        if debugger and not debugger.config.no_debug:
            await self._apply(debugger, list(removed), await self._set_python_breakpoints(group, wanted))
        self.known_to_client |= wanted.keys()
        self.version += 1
        self._changed.set()
        self._changed = anyio.Event()
        return [self.describe(self._find(debugger, id) or Breakpoint(id, spec)) for id, spec in wanted.items()]

    async def wait_for_change(self, since: int) -> None:
        if self.version == since:
            await self._changed.wait()

    def _find(self, debugger: Debugger | None, id: int) -> Breakpoint | None:
        if self.python and (breakpoint := self.python.get(id)):
            return breakpoint
        return debugger.breakpoints.get(id) if debugger else None

    async def _set_python_breakpoints(self, group: str, specs: dict[int, Spec]) -> dict[int, Spec]:
        """Hands a Python file's breakpoints to debugpy, except those in its kernels. Returns those for cuda-gdb."""
        if not (self.python and _is_python_file(group)):
            return specs
        from cuda_dap.python.kernels import kernel_lines

        try:
            with open(self._sources.map.to_build(group)[0], "rb") as file:
                on_gpu = kernel_lines(file.read())
        except OSError:
            on_gpu = set()
        await self.python.replace(group, {id: spec for id, spec in specs.items() if spec.line not in on_gpu})
        return {id: spec for id, spec in specs.items() if spec.line in on_gpu}

    async def restore(self, debugger: Debugger) -> list[Breakpoint]:
        """Sets all breakpoints in a new debugger, and returns them."""
        if debugger.config.no_debug:
            return []
        for group, specs in list(self._groups.items()):
            await self._apply(debugger, [], await self._set_python_breakpoints(group, specs))
        await debugger.exception_filters.set(self.filters)
        return list(debugger.breakpoints)

    def adopt(self, breakpoint: Breakpoint) -> None:
        """Adds a breakpoint that was set in the console to its file's group.

        The editor then includes it in its next `setBreakpoints` for that file, or leaves it out to delete it.
        """
        self.known_to_client.add(breakpoint.id)
        if (file := breakpoint.status.file) and (line := breakpoint.status.line):
            path = self._sources.map.to_editor(file)
            self._groups.setdefault(path, {})[breakpoint.id] = Spec(Kind.SOURCE, path, line)

    def drop(self, id: int) -> None:
        for group in self._groups.values():
            group.pop(id, None)

    def describe(self, breakpoint: Breakpoint) -> types.Breakpoint:
        spec, status = breakpoint.spec, breakpoint.status
        line = status.line or spec.line
        file = status.file if spec.kind is not Kind.SOURCE else None
        return types.Breakpoint(
            id=breakpoint.id,
            verified=status.state == "bound",
            reason=None if status.state == "bound" else status.state,
            message=status.message,
            source=self._sources.describe(file) if file else None,
            line=self._sources.line_out(line) if line else None,
            instruction_reference=spec.where if spec.kind is Kind.INSTRUCTION else None,
        )

    @staticmethod
    async def _apply(debugger: Debugger, removed: list[int], wanted: dict[int, Spec]) -> None:
        points = debugger.breakpoints
        added = {id: spec for id, spec in wanted.items() if not points.get(id)}

        async def change() -> None:
            for id in removed:
                await points.remove(id)
            for id, spec in added.items():
                await points.add(id, spec)

        if (removed or added) and not debugger.execution.ended:
            await debugger.execution.while_halted(change)
            if added and debugger.debuggee.unread_libraries and debugger.execution.stop:
                await debugger.execution.peek(points.read_needed_symbols)
            await points.wait_for_status(list(added))


def _is_python_file(path: str) -> bool:
    """A command such as pytest has no suffix, and neither have C++'s headers. Its first line tells it from those."""
    if os.path.splitext(path)[1]:
        return path.endswith(".py")
    try:
        with open(path, "rb") as file:
            return file.read(2) == b"#!"
    except (OSError, ValueError):  # The groups that aren't files have a NUL in their names.
        return False
