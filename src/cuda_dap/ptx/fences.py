"""Holds a warp until its accesses to memory have ended, so that it is still there when one of them faults."""

from cuda_dap.ptx.emitter import Emitter
from cuda_dap.ptx.syntax import Function, Insertions
from cuda_dap.ptx.write_checks import address_of

_FENCE = "membar.gl"


def fence_exits(function: Function, out: Emitter, insertions: Insertions) -> None:
    """Without this, cuda-gdb loses the fault of a store that is the last thing that a warp does."""
    for instruction in function.instructions:
        if instruction.name == "exit" or (instruction.name == "ret" and function.is_kernel):
            out.add(_FENCE, instruction.guard)
            insertions.add(instruction.start, out.take())


def fence_accesses(function: Function, out: Emitter, insertions: Insertions) -> None:
    for instruction in function.instructions:
        if instruction.name not in ("ld", "st", "atom", "red") or not (address := address_of(instruction, out)):
            continue
        insertions.add(instruction.start, out.take())
        out.add(_FENCE, instruction.guard)
        # This use keeps the address in its registers, which tell the lane that has faulted from the others.
        out.add(_FENCE, guard=out.compute("pred", "setp.eq.u64", address, out.compute("b64", "mov.u64", "%clock64")))
        insertions.add(instruction.end, out.take())
