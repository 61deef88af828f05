"""Holds a warp until its accesses to memory have ended, so that it is still there when one of them faults."""

from cuda_dap.ptx.emitter import Emitter
from cuda_dap.ptx.fusion import Fusions, repeat_products
from cuda_dap.ptx.syntax import Function, Insertions

_FENCE = "membar.gl"


def fence_exits(function: Function, out: Emitter, insertions: Insertions) -> None:
    """Without this, cuda-gdb loses the fault of a store that is the last thing that a warp does."""
    for instruction in function.instructions:
        if instruction.name == "exit" or (instruction.name == "ret" and function.is_kernel):
            out.add(_FENCE, instruction.guard)
            insertions.add(instruction.start, out.take())


def fence_accesses(function: Function, fusions: Fusions, out: Emitter, insertions: Insertions) -> None:
    for instruction in function.instructions:
        if instruction.name not in ("ld", "st", "atom", "red") or not (address := instruction.global_address):
            continue
        base = out.compute("b64", "mov.u64", address[0])
        insertions.add(instruction.start, out.take())
        out.add(_FENCE, instruction.guard)
        # This use keeps the address in its registers, which tell the lane that has faulted from the others.
        is_by_chance = out.compute("pred", "setp.eq.u64", base, out.compute("b64", "mov.u64", "%clock64"))
        out.add("nanosleep.u32 0", guard=is_by_chance)
        insertions.add(instruction.end, out.take() + repeat_products(fusions, function, instruction))
