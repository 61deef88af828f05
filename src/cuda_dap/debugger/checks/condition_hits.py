"""Decides which breakpoints the kernels test, and turns their traps into hits."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from cuda_dap.debugger.breakpoints import explanations
from cuda_dap.debugger.breakpoints.hit_test import Hit, HitTester, count_hits
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.checks.control_blocks import Copy
from cuda_dap.debugger.checks.modules import LoadedModule
from cuda_dap.debugger.checks.notes import Notes, ThreadNote
from cuda_dap.debugger.checks.readable import ReadableMemory
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid, memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.ptx.layout import Answer, Mode, Note, Reason

_ON_HOST_TOO = "its line has code for the host too"
_NO_CODE = "its line has no code of its own"


@dataclass
class ConditionHits:
    """A breakpoint is tested either by kernels or by cuda-gdb, never by both."""

    breakpoints: Breakpoints
    modules: list[LoadedModule]
    tester: HitTester
    notes: Notes
    readable: ReadableMemory
    is_pausing: Callable[[], bool]
    _rounds: Counter[Breakpoint] = field(default_factory=Counter)
    # The copy that keeps a breakpoint's hit count and the index there, or None once several have come to it.
    _counters: dict[Breakpoint, tuple[Copy, int] | None] = field(default_factory=dict)
    _trap_addresses: dict[tuple[str, int], set[int]] = field(default_factory=dict)  # By file and line.

    async def assign_breakpoints(self, snapshot: Snapshot) -> None:
        """Hands each breakpoint to the kernels if all that have its line can test it, and else to cuda-gdb."""
        for breakpoint in self.breakpoints:
            binding = breakpoint.binding
            if breakpoint.spec.kind is not Kind.SOURCE or not binding.number or not breakpoint.filter.picks_threads:
                continue
            reason = self._reason_against(breakpoint)
            in_kernel = not (reason or binding.disabled)
            has_changed = (in_kernel, reason) != (binding.in_kernel, binding.slow_reason)
            if binding.in_kernel and not in_kernel:
                await self._take_over_count(snapshot, breakpoint)
            binding.in_kernel, binding.slow_reason = in_kernel, reason
            if in_kernel:
                self.breakpoints.compiled.add(breakpoint.spec)
            if binding.is_suspended != in_kernel:
                await self.breakpoints.inserter.set_suspended(breakpoint, in_kernel)
            if has_changed:
                self.breakpoints.refresh_status(breakpoint)

    def trap_addresses(self, breakpoint: Breakpoint) -> set[int]:
        """Returns the address of the trap that last gave a hit on the breakpoint's line, if one has."""
        return self._trap_addresses.get((breakpoint.spec.where, breakpoint.spec.line), set())

    def settings_for(self, copy: Copy) -> list[tuple[Mode, int]]:
        points = [self._breakpoint_of(copy, index) for index in range(len(copy.module.conditions))]
        return [(self._mode(point, copy), self._rounds[point]) if point else (Mode.OFF, 0) for point in points]

    async def examine(self, snapshot: Snapshot, copy: Copy, note: ThreadNote, pc: int) -> Hit | None:
        index = note.number(Note.SUBJECT)
        breakpoint = self._breakpoint_of(copy, index)
        if not breakpoint:
            return None
        breakpoint.hits.reached = True
        if note.number(Note.REASON) == Reason.WHO_COUNTS:
            await self._choose_counter(snapshot, breakpoint, copy, index)
            return None
        lookups = self.readable.lookups
        hit = await self._examine_warp(snapshot, breakpoint, note)
        if self.readable.lookups != lookups:
            return None  # The other warps most likely wait for the same memory.
        hit = hit or await self._examine_other_warps(snapshot, breakpoint, note, pc)
        if hit and not breakpoint.filter.counts_every_thread:
            self._rounds[breakpoint] += 1  # Warps that have arrived together stop once.
        if hit:
            self._trap_addresses[breakpoint.spec.where, breakpoint.spec.line] = {pc}
        return hit

    def _reason_against(self, breakpoint: Breakpoint) -> str:
        spec, binding = breakpoint.spec, breakpoint.binding
        if any(not binding.placements[location.address].on_device for location in binding.real_locations()):
            return _ON_HOST_TOO
        candidates = [each for each in self.modules if each.code and each.code.may_be_built_from(binding.built_path)]
        for module in candidates:
            if module.failure:
                return f"{module.name} could not be rewritten"
            if spec not in module.conditions and (reason := module.left_out.get(spec, explanations.LOADED_EARLIER)):
                return reason
        if any(spec in module.conditions for module in candidates):
            return ""
        return _NO_CODE if candidates else "its module could not be read as it loaded"

    def _breakpoint_of(self, copy: Copy, index: int) -> Breakpoint | None:
        active = (each for each in self.breakpoints if each.binding.in_kernel and not each.hits.log_limit_reached)
        return next((each for each in active if each.spec == copy.module.conditions[index]), None)

    def _mode(self, breakpoint: Breakpoint, copy: Copy) -> Mode:
        if not breakpoint.filter.meets_hit_count:
            return Mode.REPORT
        if breakpoint not in self._counters:
            return Mode.ASK
        counter = self._counters[breakpoint]
        return Mode.REPORT if not counter else Mode.COUNT if counter[0] is copy else Mode.ASK

    async def _choose_counter(self, snapshot: Snapshot, breakpoint: Breakpoint, copy: Copy, index: int) -> None:
        if breakpoint not in self._counters:
            self._counters[breakpoint] = copy, index
            count = breakpoint.hits.count.to_bytes(8, "little")
            await snapshot.act(None, *memory.device_writes(Address(copy.count_address(index), "global"), count))
        elif self._counters[breakpoint] != (copy, index):
            await self._take_over_count(snapshot, breakpoint)

    async def _take_over_count(self, snapshot: Snapshot, breakpoint: Breakpoint) -> None:
        if counter := self._counters.get(breakpoint):
            count = await memory.read(snapshot, Address(counter[0].count_address(counter[1]), "global"), 8)
            breakpoint.hits.count = max(int.from_bytes(count, "little"), breakpoint.hits.count)
            self._counters[breakpoint] = None

    async def _examine_other_warps(
        self, snapshot: Snapshot, breakpoint: Breakpoint, first: ThreadNote, pc: int
    ) -> Hit | None:
        """The other warps at this trap would each cost a halt of their own."""
        own = await grid.warp_key(snapshot, first.thread)
        for warp in await grid.warps(snapshot, first.thread.kernel):
            if breakpoint.hits.log_limit_reached or self.is_pausing():
                break
            note = await self.notes.read(snapshot, warp.leader, pc) if warp.pc == pc and warp.key != own else None
            if note and not note.number(Note.ANSWER) and (hit := await self._examine_warp(snapshot, breakpoint, note)):
                return hit
        return None

    async def _examine_warp(self, snapshot: Snapshot, breakpoint: Breakpoint, note: ThreadNote) -> Hit | None:
        if note.number(Note.REASON) == Reason.UNDECIDED:
            return await self._decide(snapshot, breakpoint, note)
        threads = await note.flagged_threads(snapshot)
        await note.answer(snapshot, Answer.GO_ON)
        is_counted = breakpoint.filter.meets_hit_count and note.number(Note.MODE) == Mode.COUNT
        return await self.tester.fire(snapshot, breakpoint, threads if is_counted else count_hits(breakpoint, threads))

    async def _decide(self, snapshot: Snapshot, breakpoint: Breakpoint, note: ThreadNote) -> Hit | None:
        """Makes the memory known that the lanes need, or else has cuda-gdb evaluate the condition in them."""
        threads = await note.flagged_threads(snapshot)
        if await self.readable.learn(snapshot, Place(threads[0]), await note.address_wanted_by(snapshot, threads[0])):
            return None
        passed = await self.tester.passing(snapshot, breakpoint, threads)
        for thread in threads:
            holds = not isinstance(passed, Hit) and thread in passed
            await note.answer(snapshot, Answer.CONDITION_HOLDS if holds else Answer.GO_ON, thread)
        return passed if isinstance(passed, Hit) else None
