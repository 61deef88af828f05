"""Finds the barrier that threads wait at. cuda-gdb shows them on the line after it."""

from collections.abc import Iterator

from cuda_dap.binary import sass_flow
from cuda_dap.binary.sass import INSTRUCTION_BYTES, WARP_OPERATIONS, Function, Instruction
from cuda_dap.debugger.coords import WARP_SIZE, Kernel, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import disassembly, sass_prefetch

_SEARCHED_INSTRUCTIONS = 128
_COPY_INSTRUCTIONS = 4  # A barrier for diverged warps is this close to its jump back.
_RECONVERGING = ("WARPSYNC", "BSYNC")


async def find(snapshot: Snapshot, kernel: Kernel, ranks_by_pc: dict[int, list[range]]) -> dict[int, int]:
    """Returns the address of the barrier that holds the threads at each pc, for the pcs where one does."""
    if not ranks_by_pc:
        return {}
    await sass_prefetch.prefetch_all(snapshot, sorted(ranks_by_pc, key=lambda pc: -len(ranks_by_pc[pc])))
    place = Place(kernel.thread_at(next(iter(ranks_by_pc.values()))[0].start))
    near: dict[int, int | None] = {}
    function = Function()
    needs_too_many = set()
    for pc in sorted(ranks_by_pc):
        if pc not in function:
            function = await disassembly.sass(snapshot, place, pc)
        near[pc] = barrier = barrier_near(function, pc)
        if barrier and (function[barrier].number_at(1) or 0) > kernel.block.volume + WARP_SIZE - 1:
            needs_too_many.add(barrier)
    blocks = {pc: kernel.blocks_of(ranks) for pc, ranks in ranks_by_pc.items()}
    # Threads wait at a barrier only while some other thread of their block has not reached it.
    return {
        pc: barrier
        for pc, barrier in near.items()
        if barrier
        and (barrier in needs_too_many or any(near[other] != barrier and blocks[other] & blocks[pc] for other in near))
    }


def barrier_near(function: Function, pc: int) -> int | None:
    """Returns the barrier that a warp at `pc` may be waiting at, which lies just ahead of it or just behind."""
    following = function.get(pc + INSTRUCTION_BYTES)
    if following and following.opcode in WARP_OPERATIONS and function[pc].opcode == "WARPSYNC":
        return None
    if pc in function and function[pc].opcode == "UCGABAR_WAIT":  # That is the cluster's barrier.
        return None
    return _barrier_ahead(function, pc) or _barrier_behind(function, pc)


def _barrier_ahead(function: Function, pc: int) -> int | None:
    """Returns the barrier that follows `pc` closely. A warp waits just before it until its lanes reconverge."""
    if pc not in function or not (function[pc].opcode in _RECONVERGING or function[pc].is_barrier):
        return None
    for instruction in _walk(function, pc, INSTRUCTION_BYTES):
        if instruction.is_barrier:
            return instruction.address
        jumps = instruction.opcode == "BRA" and instruction.target != instruction.address + INSTRUCTION_BYTES
        if jumps or instruction.touches_memory or instruction.leaves or instruction.opcode in WARP_OPERATIONS:
            break
    return None


def _barrier_behind(function: Function, pc: int) -> int | None:
    """Returns the barrier that the warp has just passed.

    The hardware lets a warp run on from `BAR.SYNC.DEFER_BLOCKING` up to its next memory access or branch, and wait
    there.
    """
    for instruction in _walk(function, pc - INSTRUCTION_BYTES, -INSTRUCTION_BYTES):
        following = instruction.address + INSTRUCTION_BYTES
        if following in function.branch_targets and _can_be_reached_without_barrier(function, following):
            break
        if instruction.is_barrier:
            return instruction.address
        if instruction.touches_memory or instruction.leaves or instruction.opcode in ("BRA", "UCGABAR_WAIT"):
            break
    return None


def _can_be_reached_without_barrier(function: Function, address: int) -> bool:
    """Whether a branch leads here. One from a barrier's own copy for diverged warps doesn't count."""
    sources = [source for source, target in function.branches if target == address]
    return not all(source > address and _ends_copy_of_barrier(function, source) for source in sources)


def _ends_copy_of_barrier(function: Function, branch: int) -> bool:
    before = sass_flow.span(function, branch - _COPY_INSTRUCTIONS * INSTRUCTION_BYTES, branch - INSTRUCTION_BYTES)
    return not function[branch].guard and any(instruction.is_barrier for instruction in before)


def _walk(function: Function, start: int, step: int) -> Iterator[Instruction]:
    for address in range(start, start + _SEARCHED_INSTRUCTIONS * step, step):
        if address not in function:
            return
        yield function[address]
