"""Keeps cuda-gdb's breakpoints equal to the user's, and their status true."""

import re
from collections.abc import Callable, Iterator

import anyio
from anyio.abc import TaskGroup

from cuda_dap.debugger.breakpoints import explanations, needed_libraries
from cuda_dap.debugger.breakpoints.insertion import Inserter
from cuda_dap.debugger.breakpoints.internal import InternalBreakpoints
from cuda_dap.debugger.breakpoints.model import (
    Binding,
    Breakpoint,
    Change,
    Filter,
    Kind,
    Location,
    Spec,
    Status,
    locations_of,
    read_change,
)
from cuda_dap.debugger.breakpoints.status import status_of, status_of_device_watch
from cuda_dap.debugger.breakpoints.watchpoints import Watchpoints
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.records import DebuggerDied, Fields, Notice
from cuda_dap.system.errors import CudaDapError
from cuda_dap.system.plurals import counted

_STATUS_SECONDS = 1.0


class Breakpoints:
    """The table of all breakpoints in one cuda-gdb. Iterating gives the user's; ours are in `internal`."""

    def __init__(
        self,
        gdb: Gdb,
        debuggee: Debuggee,
        output: Output,
        tasks: TaskGroup,
        new_id: Callable[[], int],
        on_change: Callable[[Breakpoint, Change], None],
    ) -> None:
        self.internal = InternalBreakpoints(gdb)
        self.inserter = Inserter(gdb, debuggee)
        self.watchpoints = Watchpoints()
        self.slow_reason = explanations.NOT_LAUNCHED  # Why a new condition is not tested in the kernel.
        self.compiled: set[Spec] = set()  # The kernels can test these, also if they are removed and set again.
        self._gdb = gdb
        self._debuggee = debuggee
        self._output = output
        self._tasks = tasks
        self._new_id = new_id
        self._on_change = on_change
        self._by_id: dict[int, Breakpoint] = {}
        self._already_said: set[str] = set()

    def __iter__(self) -> Iterator[Breakpoint]:
        return iter(list(self._by_id.values()))

    def get(self, id: int) -> Breakpoint | None:
        return self._by_id.get(id)

    def numbered(self, number: str | None) -> Breakpoint | None:
        """Returns the user's breakpoint that has this number in cuda-gdb."""
        if number is None:
            return None
        return next((point for point in self._by_id.values() if point.binding.number == number), None)

    def enabled_numbers(self) -> list[str]:
        bindings = [breakpoint.binding for breakpoint in self]
        users = [
            binding.number for binding in bindings if binding.number and not (binding.disabled or binding.is_suspended)
        ]
        return [*users, *self.internal.by_number]

    async def add(self, id: int, spec: Spec) -> None:
        """Sets a breakpoint, or records why it can't be set. The program must not be running."""
        breakpoint = Breakpoint(id, spec, Status("pending", explanations.WAITING))
        breakpoint.binding.built_path = spec.where
        breakpoint.binding.slow_reason = "" if spec in self.compiled else self.slow_reason
        self._by_id[id] = breakpoint
        try:
            breakpoint.filter = Filter.parse(spec)
            if spec.kind is Kind.DATA:
                others = sum(bool(other.binding.device_watch) for other in self)
                breakpoint.binding.device_watch = self.watchpoints.on_device(spec.where, spec.access, others)
            # Warps may stand at its line already, and resuming would take them past it untested.
            breakpoint.hits.has_unchecked_warps = bool(breakpoint.filter)
            await self.inserter.insert(breakpoint)
        except DebuggerDied:
            raise
        except (CudaDapError, ValueError) as error:
            await self.inserter.delete(breakpoint)
            breakpoint.status = Status("failed", str(error))
            self._announce(breakpoint, str(error))

    async def add_from_console(self, spec: Spec) -> Breakpoint:
        """Sets a breakpoint that the user has typed but cuda-gdb can't run as it is. Raises if that fails."""
        id = self._new_id()
        await self.add(id, spec)
        breakpoint = self._by_id[id]
        if not breakpoint.binding.number:
            del self._by_id[id]
            raise CudaDapError(breakpoint.status.message)
        self._on_change(breakpoint, "new")
        await self.wait_for_status([id])
        return breakpoint

    async def before_enabling_or_disabling(self) -> None:
        """Enables the breakpoints that kernels test, so that the user's command shows in cuda-gdb's notices.

        The next resume suspends them again.
        """
        for breakpoint in self:
            if breakpoint.binding.in_kernel:
                await self.inserter.set_suspended(breakpoint, False)

    async def read_needed_symbols(self, snapshot: Snapshot) -> None:
        await needed_libraries.read(snapshot, self)

    async def before_resuming(self, snapshot: Snapshot) -> None:
        await self.internal.restore()
        await self.read_needed_symbols(snapshot)

    def note_in_child(self, breakpoint: Breakpoint, library: str) -> None:
        """Records that a child process has loaded a breakpoint's code, and tells the user if it can't stop there."""
        if not breakpoint.binding.library_in_child:
            breakpoint.binding.library_in_child = library
            self._start_status_update(breakpoint)
            if not self._debuggee.debugs_children:
                self._announce(breakpoint, explanations.in_child(self._debuggee, breakpoint) or "", "may be passed")

    def refresh_status(self, breakpoint: Breakpoint) -> None:
        self._start_status_update(breakpoint)

    async def remove(self, id: int) -> None:
        if breakpoint := self._by_id.pop(id, None):
            await self.inserter.delete(breakpoint)

    async def remove_with_reason(self, breakpoint: Breakpoint, reason: str) -> None:
        """Removes a breakpoint that can't work any longer. If the client asks for it again, it starts afresh."""
        self._set_status(breakpoint, Status("failed", reason))
        await self.remove(breakpoint.id)

    async def wait_for_status(self, ids: list[int]) -> None:
        """Finds the status of new breakpoints. One that takes long to find is reported when it is known."""
        added = [point for point in map(self.get, ids) if point and point.binding.number]
        updates = {breakpoint: self._start_status_update(breakpoint) for breakpoint in added}
        with anyio.move_on_after(_STATUS_SECONDS):
            for breakpoint, done in updates.items():
                if self._will_bind_with_its_kernel(breakpoint):
                    pending = Status("pending", explanations.LOADING)
                    self._set_status(breakpoint, explanations.with_staleness(self._debuggee, breakpoint, pending))
                else:
                    await done.wait()

    def observe(self, notice: Notice) -> None:
        if notice.name == "=breakpoint-deleted":
            self._forget(notice.fields["id"])
        elif notice.name == "=breakpoint-created":
            self._adopt(notice.fields.get("bkpt", {}))
        elif notice.name == "=breakpoint-modified":
            self._update(*read_change(notice))

    def observe_line(self, line: str) -> None:
        """Looks at a line that cuda-gdb printed, its only report of a breakpoint or a condition that failed."""
        match = re.match(r"Error in re-setting breakpoint (\d+): (.+)", line)
        if match and (breakpoint := self.numbered(match[1])):
            breakpoint.binding.refusal = match[2]
            self._start_status_update(breakpoint)
        match = re.match(r"Error in testing (?:condition for breakpoint|breakpoint condition) (\d+)", line)
        if match and (breakpoint := self.numbered(match[1])):
            breakpoint.hits.condition_failed_in_gdb = True

    async def explain_misses(self) -> None:
        """At the program's end, says why each breakpoint that never fired didn't."""
        for breakpoint in self:
            if breakpoint.hits.fired or not breakpoint.binding.number:
                continue
            if breakpoint.binding.device_watch:
                coverage = self.watchpoints.coverage
                why = f"It watched {counted(coverage.prepared, 'kernel')}. {coverage.caveats}"
                if self._debuggee.may_have_lost_hits:
                    why = f"{explanations.LOST_HIT} {why}"
                self._announce(breakpoint, why, "was never hit")
            elif breakpoint.spec.kind not in (Kind.DATA, Kind.CONSOLE):
                await self._explain_miss(breakpoint)

    async def _explain_miss(self, breakpoint: Breakpoint) -> None:
        if self._debuggee.debugs_children and explanations.in_child(self._debuggee, breakpoint):
            return  # Only the child's session knows whether it was hit.
        if breakpoint.status.state == "pending":
            self._set_status(breakpoint, await explanations.unbound(self._debuggee, breakpoint, ended=True))
        if breakpoint.status.state != "bound":
            self._announce(breakpoint, breakpoint.status.message or "", "was never hit")
        elif breakpoint.binding.was_on_device or breakpoint.filter or self._debuggee.forked:
            self._announce(breakpoint, explanations.never_hit(self._debuggee, breakpoint), "was never hit")

    def _will_bind_with_its_kernel(self, breakpoint: Breakpoint) -> bool:
        """Whether it is on a line of a -G kernel. Reading the device code to be sure would only delay the launch."""
        binding = breakpoint.binding
        in_kernel = any(placement.kind == "host stub" for placement in binding.placements.values())
        return in_kernel and not binding.real_locations() and self._debuggee.is_built_for_debugging

    def _forget(self, number: str) -> None:
        self.internal.by_number.pop(number, None)
        if breakpoint := self.numbered(number):
            del self._by_id[breakpoint.id]
            self._on_change(breakpoint, "removed")

    def _adopt(self, record: Fields) -> None:
        """Takes in a breakpoint that the user made in the console."""
        spec = Spec(Kind.CONSOLE, record.get("original-location") or record.get("what", ""))
        binding = Binding(record["number"], locations=locations_of(record))
        file = line = None
        if named := re.fullmatch(r"(?:-source )?(.+?)(?::| -line )(\d+)", spec.where):
            file, line = named[1], int(named[2])
        if binding.locations:
            file, line = binding.locations[0].file, line or binding.locations[0].line
        status = Status("pending", explanations.WAITING, file, line)
        breakpoint = Breakpoint(self._new_id(), spec, status, binding=binding)
        self._by_id[breakpoint.id] = breakpoint
        self._on_change(breakpoint, "new")
        self._start_status_update(breakpoint)

    def _update(self, record: Fields, locations: list[Location]) -> None:
        if record.get("enabled") == "n":
            self.internal.note_disabled(record.get("number", ""))
        breakpoint = self.numbered(record.get("number"))
        if not breakpoint:
            return
        binding = breakpoint.binding
        disabled = record.get("enabled") == "n" and not binding.is_suspended
        if (locations, disabled) != (binding.locations, binding.disabled):
            binding.locations, binding.disabled = locations, disabled
            self._start_status_update(breakpoint)

    def _start_status_update(self, breakpoint: Breakpoint) -> anyio.Event:
        done = anyio.Event()
        self._tasks.start_soon(self._update_status, breakpoint, done)
        return done

    async def _update_status(self, breakpoint: Breakpoint, done: anyio.Event) -> None:
        try:
            await self.inserter.classify_locations(breakpoint)
            locations = breakpoint.binding.locations
            status: Status | None
            if breakpoint.binding.device_watch and not breakpoint.binding.disabled:
                status = status_of_device_watch(breakpoint.binding.device_watch, self.watchpoints.coverage)
            else:
                status = await status_of(self._gdb, self._debuggee, breakpoint, self.say_once)
            # If the locations have changed meanwhile, a newer update is under way, or the module is gone.
            is_current = locations is breakpoint.binding.locations
            if status and breakpoint.binding.number and (is_current or status.state != "pending"):
                self._set_status(breakpoint, status)
        except DebuggerDied:
            pass
        except Exception as error:  # This task has no caller to tell.
            self._set_status(breakpoint, Status("pending", f"Its state can't be determined: {error}"))
        finally:
            done.set()

    def _set_status(self, breakpoint: Breakpoint, status: Status) -> None:
        if status == breakpoint.status or breakpoint.id not in self._by_id:
            return
        breakpoint.status = status
        self._on_change(breakpoint, "changed")
        disabled_by_user = breakpoint.binding.disabled and not breakpoint.binding.refusal
        if status.state == "failed" and not disabled_by_user:
            self._announce(breakpoint, status.message or "")

    def _announce(self, breakpoint: Breakpoint, message: str, what: str = "will not stop") -> None:
        self.say_once(f"The breakpoint at {breakpoint.label} {what}. {message}")

    def say_once(self, text: str) -> None:
        if text not in self._already_said:
            self._already_said.add(text)
            self._output.output(text + "\n")
