"""Reads the traps of rewritten kernels, and tells the kernels what to check."""

from collections.abc import Callable
from contextlib import suppress

from cuda_dap.debugger.breakpoints.hit_test import HitTester
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.checks import write_stops
from cuda_dap.debugger.checks.condition_hits import ConditionHits
from cuda_dap.debugger.checks.control_blocks import ControlBlocks, Copy, Settings
from cuda_dap.debugger.checks.float_stops import FloatStops
from cuda_dap.debugger.checks.modules import LoadedModule
from cuda_dap.debugger.checks.notes import Notes
from cuda_dap.debugger.checks.outcome import Trap
from cuda_dap.debugger.checks.readable import ReadableMemory
from cuda_dap.debugger.checks.wanted import Wanted
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.state.grid import Lane
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.ptx.layout import Note, Reason


class Traps:
    """Passes each trap to the check that has set it off."""

    def __init__(
        self,
        modules: list[LoadedModule],
        wanted: Wanted,
        breakpoints: Breakpoints,
        tester: HitTester,
        output: Output,
        is_pausing: Callable[[], bool],
    ) -> None:
        self._modules = modules
        self._breakpoints = breakpoints
        self._tester = tester
        self._notes = Notes()
        self._blocks = ControlBlocks(modules)
        self._copies_by_trap: dict[int, Copy] = {}  # By the address of each trap at which a note was found.
        self._readable = ReadableMemory(breakpoints.internal)
        self.floats = FloatStops(wanted, output)
        self.conditions = ConditionHits(breakpoints, modules, tester, self._notes, self._readable, is_pausing)

    @property
    def can_happen(self) -> bool:
        return any(module.rewritten and module.rewritten.id for module in self._modules)

    async def examine_warp(self, snapshot: Snapshot, thread: GpuThread, has_arrived: bool) -> Trap | None:
        """If the thread `has_arrived` at its step's end, only the lanes that it has left behind can be waiting."""
        lanes: list[Lane] = []
        with suppress(Unreachable):
            lanes = await grid.lanes(snapshot, thread) if self.can_happen else []
        examined = {lane.pc for lane in lanes if has_arrived and lane.thread == thread}
        for lane in lanes:
            if lane.pc not in examined and (trap := await self.examine(snapshot, lane.thread, lane.pc)):
                return trap
            examined.add(lane.pc)
        return None

    async def examine(self, snapshot: Snapshot, thread: GpuThread, pc: int) -> Trap | None:
        """Returns None if the trap is the program's own."""
        if not self.can_happen:
            return None
        note = await self._notes.read(snapshot, thread, pc)
        copy = note and await self._blocks.copy_at(snapshot, Place(thread), note.number(Note.CONTROL, 8))
        if not (note and copy):
            return Trap(None) if await self._is_reported_again(snapshot, thread, pc) else None
        self._copies_by_trap[pc] = copy
        if note.number(Note.REASON) == Reason.FLOAT:
            return Trap(await self.floats.examine(snapshot, copy.module, note))
        # A new copy is told all at the next resume. An answered thread has had no time to move before this halt.
        if note.number(Note.REASON) == Reason.NEW_COPY or note.number(Note.ANSWER):
            return Trap(None)
        if note.number(Note.REASON) == Reason.WRITE:
            return Trap(await write_stops.examine(snapshot, self._breakpoints, self._tester, note))
        if hit := await self.conditions.examine(snapshot, copy, note, pc):
            return Trap(Stop(snapshot, hit.thread, StopReason.BREAKPOINT, None, hit.problem, [hit.breakpoint.id]))
        return Trap(None)

    async def update_kernels(self, snapshot: Snapshot, place: Place) -> None:
        await self.conditions.assign_breakpoints(snapshot)
        await self._blocks.update(snapshot, place, self._settings_for)

    async def switch_off(self, snapshot: Snapshot) -> None:
        """Without a debugger, a trap would end the kernel."""
        await self._blocks.switch_off(snapshot)

    async def _is_reported_again(self, snapshot: Snapshot, thread: GpuThread, pc: int) -> bool:
        """On a shared GPU, cuda-gdb can report a trap of ours once more after its thread has cleared the note.

        The trap is forgotten here, so that a thread whose note was overwritten can't keep us resuming for ever.
        """
        copy = self._copies_by_trap.pop(pc, None)
        return copy is not None and await self._blocks.copy_at(snapshot, Place(thread), copy.address) is copy

    def _settings_for(self, copy: Copy) -> Settings:
        watches = [
            range(each.address, each.address + each.size) for _, each in write_stops.active_watches(self._breakpoints)
        ]
        conditions, silenced = self.conditions.settings_for(copy), self.floats.silenced_tags(copy.module)
        return Settings(watches, self._readable.ranges, self._readable.lookups, conditions, silenced)
