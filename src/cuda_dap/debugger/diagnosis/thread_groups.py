"""Groups every resident GPU thread by source line."""

from dataclasses import dataclass, replace

from cuda_dap.debugger.coords import WARP_SIZE, Kernel
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import barriers, call_sites
from cuda_dap.debugger.diagnosis.groups import Group, by_warp
from cuda_dap.debugger.diagnosis.waits import Wait, WaitKind
from cuda_dap.debugger.state import frames, grid
from cuda_dap.debugger.state.frame_model import Corrections
from cuda_dap.debugger.state.grid import ThreadRun
from cuda_dap.debugger.state.users_code import is_users_file

_FEW_WARPS = 64


@dataclass(frozen=True)
class Grouping:
    """All groups, the smallest first, and the positions that grouping them has corrected."""

    groups: list[Group]
    corrections: Corrections


async def group_threads(snapshot: Snapshot, known: Corrections, may_hang: bool) -> Grouping:
    """Groups the threads of all kernels. Small groups come first, because in a hang they usually block the rest.

    If the program `may_hang`, threads are grouped by their call sites, and we find out what each group waits for.
    """
    groups: list[Group] = []
    corrections = known
    for kernel in (await grid.kernels(snapshot)).values():
        runs_by_pc: dict[int, list[ThreadRun]] = {}
        for run in await grid.thread_runs(snapshot, kernel.id):
            runs_by_pc.setdefault(run.pc, []).append(run)
        ranks_by_pc = {pc: [run.ranks for run in runs] for pc, runs in runs_by_pc.items()}
        barrier_by_pc = await barriers.find(snapshot, kernel, ranks_by_pc) if may_hang or len(ranks_by_pc) > 1 else {}
        waits = {(kernel.id, pc): barrier for pc, barrier in barrier_by_pc.items()}
        corrections = replace(corrections, barriers=corrections.barriers | waits)
        if may_hang and call_sites.is_worthwhile(ranks_by_pc):
            groups += await call_sites.group(snapshot, kernel, corrections, ranks_by_pc)
        else:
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
        if is_users_file(sample.file) and not waits:
            self._add(ranks, pc, (sample.file, sample.line), waits)
        elif sum(map(len, ranks)) > _FEW_WARPS * WARP_SIZE:
            # Inlined calls follow from the pc, so one thread can answer for all.
            self._add(ranks, pc, await self._users_line(ranks[0].start, in_callers=False), waits)
        else:
            # Real callers may differ from warp to warp, and there are few enough warps to ask each.
            for warp in by_warp(self._kernel, ranks):
                self._add([warp], pc, await self._users_line(warp.start, in_callers=True), waits)

    def _add(self, ranks: list[range], pc: int, position: tuple[str | None, int | None], waits: bool) -> None:
        file, line = position
        place = position if file else self._corrections.barriers.get((self._kernel.id, pc), pc)
        new = Group(self._kernel, file, line, pc, Wait(WaitKind.BLOCK) if waits else None)
        self._groups.setdefault((place, waits), new).runs += ranks

    async def _users_line(self, rank: int, in_callers: bool) -> tuple[str | None, int | None]:
        """Returns a thread's innermost line in the user's own code, or else its innermost line of all."""
        stack = await frames.stack(self._snapshot, self._kernel.thread_at(rank), self._corrections)
        candidates = [frame for frame in stack if frame.is_users and (in_callers or frame.place.level == 0)]
        frame = (candidates or stack)[0]
        return frame.file, frame.line or None


def _split(runs: list[range], window: range) -> tuple[list[range], list[range]]:
    """Returns the parts of the runs that lie inside the window, and the parts that lie outside."""
    inside, outside = [], []
    for run in runs:
        inside.append(range(max(run.start, window.start), min(run.stop, window.stop)))
        outside += [range(run.start, min(run.stop, window.start)), range(max(run.start, window.stop), run.stop)]
    return [run for run in inside if run], [run for run in outside if run]
