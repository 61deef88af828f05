"""Groups every resident GPU thread by source line, and tells which wait at a barrier."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import groupby

import anyio

from cuda_dap.binary.sass import INSTRUCTION_BYTES, Instruction
from cuda_dap.debugger.coords import WARP_SIZE, GpuThread, Kernel, Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import disassembly, frames, grid, sass_prefetch
from cuda_dap.debugger.state.grid import ThreadRun

Position = tuple[str | None, int | None]

_FEW_WARPS = 64
_PREPARED = 16
_LOOK_BACK = 128
_GATHERING = ("WARPSYNC", "BSYNC")


@dataclass
class Group:
    kernel: Kernel
    file: str | None
    line: int | None
    pc: int
    at_barrier: bool
    runs: list[range] = field(default_factory=list)

    @property
    def count(self) -> int:
        return sum(map(len, self.runs))

    @property
    def first(self) -> GpuThread:
        return self.kernel.thread_at(min(run.start for run in self.runs))

    @property
    def blocks(self) -> set[int]:
        return _blocks(self.kernel, self.runs)

    def holds(self, thread: GpuThread) -> bool:
        return thread.kernel == self.kernel.id and any(self.kernel.rank(thread) in run for run in self.runs)

    @property
    def position(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}" if self.file else f"{self.pc:#x}"

    @property
    def description(self) -> str:
        count, blocks = self.count, len(self.blocks)
        text = f"{count:,} thread{'s' * (count != 1)}"
        if blocks > 1:
            text += f" (1 in each of {blocks:,} blocks)" if count == blocks else f" in {blocks:,} blocks"
        return text + (", waiting at a barrier" if self.at_barrier else "")


def _blocks(kernel: Kernel, runs: list[range]) -> set[int]:
    size = kernel.block.volume
    return {block for run in runs for block in range(run.start // size, run[-1] // size + 1)}


@per_stop
async def groups(snapshot: Snapshot) -> list[Group]:
    """The smallest first: in a hang, the few threads hold up the many."""
    found: list[Group] = []
    for kernel in (await grid.kernels(snapshot)).values():
        found += await _groups_of(snapshot, kernel)
    return sorted(found, key=lambda group: (group.count, group.kernel.id, group.line or 0))


async def _groups_of(snapshot: Snapshot, kernel: Kernel) -> list[Group]:
    by_pc: dict[int, list[ThreadRun]] = {}
    for run in await grid.thread_runs(snapshot, kernel.id):
        by_pc.setdefault(run.pc, []).append(run)
    barriers = await _barriers(snapshot, kernel, by_pc) if len(by_pc) > 1 else {}
    snapshot.true_positions.update({(kernel.id, pc): (at, "waiting at a barrier") for pc, at in barriers.items()})
    found: dict[object, Group] = {}
    for pc, runs in by_pc.items():
        for ranks, (file, line), waits in await _positions(snapshot, kernel, runs, pc in barriers):
            key = ((file, line) if file else barriers.get(pc, pc), waits)
            found.setdefault(key, Group(kernel, file, line, pc, waits)).runs += ranks
    return list(found.values())


async def _positions(
    snapshot: Snapshot, kernel: Kernel, runs: list[ThreadRun], waits: bool
) -> list[tuple[list[range], Position, bool]]:
    """Splits the threads at one pc by the line of the user's code that they are on."""

    async def of(rank: int, any_frame: bool) -> Position:
        stack = await frames.stack(snapshot, kernel.thread_at(rank))
        frame = next((f for f in stack if f.is_users and (any_frame or not f.place.level)), stack[0])
        return frame.file, frame.line or None

    first, ranks = runs[0], [run.ranks for run in runs]
    parts = []
    for warp in _faulted_warps(snapshot, kernel, first.pc):
        if inside := [cut for run in ranks if (cut := range(max(run.start, warp.start), min(run.stop, warp.stop)))]:
            parts.append((inside, await of(inside[0].start, any_frame=True), False))
            halves = ((range(r.start, min(r.stop, warp.start)), range(max(r.start, warp.stop), r.stop)) for r in ranks)
            ranks = [half for pair in halves for half in pair if half]
    if not ranks or (frames.is_users_file(first.file) and not waits):
        return [*parts, (ranks, (first.file, first.line), False)] if ranks else parts
    # Inlined calls follow from the pc. Real callers may differ, so each warp is asked, if they are few.
    if sum(map(len, ranks)) > _FEW_WARPS * WARP_SIZE:
        return [*parts, (ranks, await of(ranks[0].start, any_frame=False), waits)]
    for run in ranks:
        for _, members in groupby(
            run, lambda rank: (rank // kernel.block.volume, rank % kernel.block.volume // WARP_SIZE)
        ):
            piece = list(members)
            parts.append(([range(piece[0], piece[-1] + 1)], await of(piece[0], any_frame=True), waits))
    return parts


def _faulted_warps(snapshot: Snapshot, kernel: Kernel, pc: int) -> list[range]:
    leaders = [key for key, at in snapshot.true_positions if at == pc and isinstance(key, GpuThread)]
    starts = [(kernel.rank(first), len(kernel.warp_of(first))) for first in leaders if first.kernel == kernel.id]
    return [range(start, start + size) for start, size in starts]


async def _barriers(snapshot: Snapshot, kernel: Kernel, by_pc: dict[int, list[ThreadRun]]) -> dict[int, int]:
    """The barrier that holds the threads at each pc."""
    place = Place(kernel.thread_at(next(iter(by_pc.values()))[0].ranks.start))
    near: dict[int, int | None] = {}
    function: dict[int, Instruction] = {}
    async with anyio.create_task_group() as tasks:  # The functions of the commonest positions, side by side.
        for pc in sorted(by_pc, key=lambda pc: -len(by_pc[pc]))[:_PREPARED]:
            tasks.start_soon(sass_prefetch.prepare, snapshot, pc)
    for pc in sorted(by_pc):
        function = function if pc in function else await disassembly.sass(snapshot, place, pc)
        near[pc] = barrier_near(function, pc)
    blocks = {pc: _blocks(kernel, [run.ranks for run in runs]) for pc, runs in by_pc.items()}
    # A barrier holds nobody once all threads of the block have reached it.
    return {
        pc: barrier
        for pc, barrier in near.items()
        if barrier and any(near[other] != barrier and blocks[other] & blocks[pc] for other in near)
    }


def barrier_near(function: dict[int, Instruction], pc: int) -> int | None:
    """A waiting warp stands just before its barrier, to gather its lanes, or past it.

    The hardware lets it run on from `BAR.SYNC.DEFER_BLOCKING` up to its next memory access or branch.
    """
    gathers = pc in function and (function[pc].opcode in _GATHERING or function[pc].is_barrier)
    for instruction in _walk(function, pc, INSTRUCTION_BYTES) if gathers else ():
        if instruction.is_barrier:
            return instruction.address
        jumps = instruction.opcode == "BRA" and instruction.target != instruction.address + INSTRUCTION_BYTES
        if jumps or instruction.touches_memory or instruction.leaves:
            break
    targets = {instruction.target for instruction in function.values() if instruction.opcode != "BSSY"}
    for instruction in _walk(function, pc - INSTRUCTION_BYTES, -INSTRUCTION_BYTES):
        if instruction.address + INSTRUCTION_BYTES in targets:
            break
        if instruction.is_barrier:
            return instruction.address
        if instruction.touches_memory or instruction.leaves or instruction.opcode == "BRA":
            break
    return None


def _walk(function: dict[int, Instruction], start: int, step: int) -> Iterator[Instruction]:
    for address in range(start, start + _LOOK_BACK * step, step):
        if address not in function:
            return
        yield function[address]


def stragglers(found: list[Group]) -> list[Group]:
    """The groups that others of their blocks wait for."""
    waiting = [group for group in found if group.at_barrier]
    return [
        group
        for group in found
        if not group.at_barrier and any(w.kernel == group.kernel and w.blocks & group.blocks for w in waiting)
    ]


def verdict(found: list[Group]) -> str | None:
    """One sentence on who waits for whom."""
    late = stragglers(found)
    waiting = [w for w in found if w.at_barrier and any(g.kernel == w.kernel and g.blocks & w.blocks for g in late)]
    if not late:
        return None
    count, blocks = sum(group.count for group in late), len({(g.kernel.id, b) for g in late for b in g.blocks})
    share = ", one per block," if count == blocks > 1 else ""
    barriers, places = (list(dict.fromkeys(group.position for group in part)) for part in (waiting, late))
    return (
        f"{sum(group.count for group in waiting):,} threads wait at the barrier{'s' * (len(barriers) > 1)} "
        f"at {_some(barriers)} for {count:,} thread{'s' * (count != 1)}{share} still at {_some(places)}."
    )


def _some(positions: list[str]) -> str:
    return ", ".join(positions[:4]) + " and elsewhere" * (len(positions) > 4)
