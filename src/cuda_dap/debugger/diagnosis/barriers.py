"""Finds the barrier that threads wait at. cuda-gdb shows them on the line after it."""

from collections.abc import Iterator

import anyio

from cuda_dap.binary.sass import INSTRUCTION_BYTES, Instruction
from cuda_dap.debugger.coords import Kernel, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import disassembly, sass_prefetch

_PREFETCHED_FUNCTIONS = 16
_SEARCHED_INSTRUCTIONS = 128
_RECONVERGING = ("WARPSYNC", "BSYNC")


async def find(snapshot: Snapshot, kernel: Kernel, ranks_by_pc: dict[int, list[range]]) -> dict[int, int]:
    """Returns the address of the barrier that holds the threads at each pc, for the pcs where one does."""
    if len(ranks_by_pc) < 2:
        return {}
    async with anyio.create_task_group() as tasks:
        commonest_first = sorted(ranks_by_pc, key=lambda pc: -len(ranks_by_pc[pc]))
        for pc in commonest_first[:_PREFETCHED_FUNCTIONS]:
            tasks.start_soon(sass_prefetch.prefetch, snapshot, pc)
    place = Place(kernel.thread_at(next(iter(ranks_by_pc.values()))[0].start))
    near: dict[int, int | None] = {}
    function: dict[int, Instruction] = {}
    for pc in sorted(ranks_by_pc):
        if pc not in function:
            function = await disassembly.sass(snapshot, place, pc)
        near[pc] = barrier_near(function, pc)
    blocks = {pc: kernel.blocks_of(ranks) for pc, ranks in ranks_by_pc.items()}
    # Threads wait at a barrier only while some other thread of their block has not reached it.
    return {
        pc: barrier
        for pc, barrier in near.items()
        if barrier and any(near[other] != barrier and blocks[other] & blocks[pc] for other in near)
    }


def barrier_near(function: dict[int, Instruction], pc: int) -> int | None:
    """Returns the barrier that a warp at `pc` may be waiting at, which lies just ahead of it or just behind."""
    return _barrier_ahead(function, pc) or _barrier_behind(function, pc)


def _barrier_ahead(function: dict[int, Instruction], pc: int) -> int | None:
    """Returns the barrier that follows `pc` closely. A warp waits just before it until its lanes reconverge."""
    if pc not in function or not (function[pc].opcode in _RECONVERGING or function[pc].is_barrier):
        return None
    for instruction in _walk(function, pc, INSTRUCTION_BYTES):
        if instruction.is_barrier:
            return instruction.address
        jumps = instruction.opcode == "BRA" and instruction.target != instruction.address + INSTRUCTION_BYTES
        if jumps or instruction.touches_memory or instruction.leaves:
            break
    return None


def _barrier_behind(function: dict[int, Instruction], pc: int) -> int | None:
    """Returns the barrier that the warp has just passed.

    The hardware lets a warp run on from `BAR.SYNC.DEFER_BLOCKING` up to its next memory access or branch, and wait
    there.
    """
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
    for address in range(start, start + _SEARCHED_INSTRUCTIONS * step, step):
        if address not in function:
            return
        yield function[address]
