"""Groups every resident GPU thread by source line, and says who waits for whom."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

from cuda_dap.debugger.coords import WARP_SIZE, GpuThread, Kernel
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import barriers
from cuda_dap.debugger.state import frames, grid
from cuda_dap.debugger.state.frames import Corrections
from cuda_dap.debugger.state.grid import ThreadRun
from cuda_dap.system.plurals import counted

_FEW_WARPS = 64
_NAMED_POSITIONS = 4


@dataclass
class Group:
    """The threads of one kernel that stand on one source line, or at one pc where there are no lines."""

    kernel: Kernel
    file: str | None
    line: int | None
    pc: int
    at_barrier: bool
    runs: list[range] = field(default_factory=list)  # The threads, by their ranks in the launch.

    @property
    def count(self) -> int:
        return sum(map(len, self.runs))

    @property
    def first(self) -> GpuThread:
        return self.kernel.thread_at(min(run.start for run in self.runs))

    @property
    def blocks(self) -> set[int]:
        return self.kernel.blocks_of(self.runs)

    def holds(self, thread: GpuThread) -> bool:
        return thread.kernel == self.kernel.id and any(self.kernel.rank(thread) in run for run in self.runs)

    def shares_a_block_with(self, other: "Group") -> bool:
        return self.kernel == other.kernel and bool(self.blocks & other.blocks)

    @property
    def position(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}" if self.file else f"{self.pc:#x}"

    @property
    def description(self) -> str:
        count, blocks = self.count, len(self.blocks)
        text = counted(count, "thread")
        if blocks > 1:
            text += f" (1 in each of {blocks:,} blocks)" if count == blocks else f" in {blocks:,} blocks"
        if self.at_barrier:
            text += ", waiting at a barrier"
        return text


@dataclass(frozen=True)
class Grouping:
    """All groups, the smallest first, and the positions that grouping them has corrected."""

    groups: list[Group]
    corrections: Corrections


async def group_threads(snapshot: Snapshot, known: Corrections) -> Grouping:
    """Groups the threads of all kernels. Small groups come first, because in a hang they usually block the rest."""
    groups: list[Group] = []
    corrections = known
    for kernel in (await grid.kernels(snapshot)).values():
        runs_by_pc: dict[int, list[ThreadRun]] = {}
        for run in await grid.thread_runs(snapshot, kernel.id):
            runs_by_pc.setdefault(run.pc, []).append(run)
        ranks_by_pc = {pc: [run.ranks for run in runs] for pc, runs in runs_by_pc.items()}
        barrier_by_pc = await barriers.find(snapshot, kernel, ranks_by_pc)
        waits = {(kernel.id, pc): barrier for pc, barrier in barrier_by_pc.items()}
        corrections = Corrections(corrections.faults, corrections.barriers | waits, corrections.lines)
        groups += await _KernelGrouper(snapshot, kernel, corrections).group(runs_by_pc)
    groups.sort(key=lambda group: (group.count, group.kernel.id, group.line or 0))
    return Grouping(groups, corrections)


class _KernelGrouper:
    """Sorts one kernel's threads by the line of the user's own code that they are on."""

    def __init__(self, snapshot: Snapshot, kernel: Kernel, corrections: Corrections) -> None:
        self._snapshot = snapshot
        self._kernel = kernel
        self._corrections = corrections
        self._groups: dict[object, Group] = {}

    async def group(self, runs_by_pc: dict[int, list[ThreadRun]]) -> list[Group]:
        for pc, runs in runs_by_pc.items():
            ranks = await self._add_faulted_warps(pc, [run.ranks for run in runs])
            if ranks:
                await self._add_others(runs[0], ranks)
        return list(self._groups.values())

    async def _add_faulted_warps(self, pc: int, ranks: list[range]) -> list[range]:
        """Puts each warp that faulted on the line of its fault, and returns the other threads at this pc."""
        for first, warp_pc in self._corrections.faults:
            if warp_pc != pc or first.kernel != self._kernel.id:
                continue
            start = self._kernel.rank(first)
            inside, ranks = _split(ranks, range(start, start + len(self._kernel.warp_of(first))))
            if inside:
                self._add(inside, pc, await self._users_line(inside[0].start, in_callers=True), waits=False)
        return ranks

    async def _add_others(self, sample: ThreadRun, ranks: list[range]) -> None:
        pc = sample.pc
        waits = (self._kernel.id, pc) in self._corrections.barriers
        if frames.is_users_file(sample.file) and not waits:
            self._add(ranks, pc, (sample.file, sample.line), waits)
        elif sum(map(len, ranks)) > _FEW_WARPS * WARP_SIZE:
            # Inlined calls follow from the pc, so one thread can answer for all.
            self._add(ranks, pc, await self._users_line(ranks[0].start, in_callers=False), waits)
        else:
            # Real callers may differ from warp to warp, and there are few enough warps to ask each.
            for warp in self._by_warp(ranks):
                self._add([warp], pc, await self._users_line(warp.start, in_callers=True), waits)

    def _add(self, ranks: list[range], pc: int, position: tuple[str | None, int | None], waits: bool) -> None:
        file, line = position
        place = position if file else self._corrections.barriers.get((self._kernel.id, pc), pc)
        self._groups.setdefault((place, waits), Group(self._kernel, file, line, pc, waits)).runs += ranks

    async def _users_line(self, rank: int, in_callers: bool) -> tuple[str | None, int | None]:
        """Returns a thread's innermost line in the user's own code, or else its innermost line of all."""
        stack = await frames.stack(self._snapshot, self._kernel.thread_at(rank), self._corrections)
        candidates = [frame for frame in stack if frame.is_users and (in_callers or frame.place.level == 0)]
        frame = (candidates or stack)[0]
        return frame.file, frame.line or None

    def _by_warp(self, ranks: list[range]) -> Iterator[range]:
        size = self._kernel.block.volume
        for run in ranks:
            for _, members in groupby(run, lambda rank: (rank // size, rank % size // WARP_SIZE)):
                warp = list(members)
                yield range(warp[0], warp[-1] + 1)


def _split(runs: list[range], window: range) -> tuple[list[range], list[range]]:
    """Returns the parts of the runs that lie inside the window, and the parts that lie outside."""
    inside, outside = [], []
    for run in runs:
        inside.append(range(max(run.start, window.start), min(run.stop, window.stop)))
        outside += [range(run.start, min(run.stop, window.start)), range(max(run.start, window.stop), run.stop)]
    return [run for run in inside if run], [run for run in outside if run]


def awaited_groups(groups: list[Group]) -> list[Group]:
    """Returns the groups that other threads of their blocks wait for at a barrier."""
    waiting = [group for group in groups if group.at_barrier]
    return [group for group in groups if not group.at_barrier and any(map(group.shares_a_block_with, waiting))]


def verdict(groups: list[Group]) -> str | None:
    """Returns one sentence on who waits for whom, if anyone does."""
    late = awaited_groups(groups)
    if not late:
        return None
    waiting = [group for group in groups if group.at_barrier and any(map(group.shares_a_block_with, late))]
    late_count = sum(group.count for group in late)
    late_threads = counted(late_count, "thread")
    late_blocks = {(group.kernel.id, block) for group in late for block in group.blocks}
    if late_count > 1 and late_count == len(late_blocks):
        late_threads += ", one per block,"
    noun = "barriers" if len({group.position for group in waiting}) > 1 else "barrier"
    return (
        f"{sum(group.count for group in waiting):,} threads wait at the {noun} at {_positions(waiting)} "
        f"for {late_threads} still at {_positions(late)}."
    )


def _positions(groups: list[Group]) -> str:
    positions = list(dict.fromkeys(group.position for group in groups))
    text = ", ".join(positions[:_NAMED_POSITIONS])
    return f"{text} and elsewhere" if len(positions) > _NAMED_POSITIONS else text
