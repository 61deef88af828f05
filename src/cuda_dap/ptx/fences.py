"""Holds a warp until its accesses to memory have ended, so that it is still there when one of them faults."""

from cuda_dap.ptx.emitter import Emitter
from cuda_dap.ptx.fusion import Fusions, repeat_products
from cuda_dap.ptx.syntax import Function, Insertions, Instruction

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
        if _is_plain_load(instruction):
            # ptxas likes to load into the address's own registers. It can't for a trial, whose address is needed again.
            trial = out.new_register(f"b{instruction.written[0].bits}")
            out.add(
                f"{'.'.join(('ld', *instruction.modifiers))} {trial}, {instruction.operands[1].text}", instruction.guard
            )
            out.add(_FENCE, instruction.guard)
            _keep_alive(out, out.compute("b64", f"cvt.u64.u{instruction.written[0].bits}", trial))
            insertions.add(instruction.start, out.take())
        else:
            base = out.compute("b64", "mov.u64", address[0])
            insertions.add(instruction.start, out.take())
            out.add(_FENCE, instruction.guard)
            _keep_alive(out, base)  # The address tells the lane that has faulted from the others.
        insertions.add(instruction.end, out.take() + repeat_products(fusions, function, instruction))


def _is_plain_load(instruction: Instruction) -> bool:
    is_scalar = len(instruction.operands) == 2 and len(instruction.operands[0].items) == len(instruction.written) == 1
    is_repeatable = not {"volatile", "mmio"} & set(instruction.modifiers)
    return instruction.name == "ld" and is_scalar and is_repeatable and instruction.written[0].bits in (16, 32, 64)


def _keep_alive(out: Emitter, register: str) -> None:
    """Uses a 64-bit register in a way that ptxas can't remove, and that changes nothing."""
    is_by_chance = out.compute("pred", "setp.eq.u64", register, out.compute("b64", "mov.u64", "%clock64"))
    out.add("nanosleep.u32 0", guard=is_by_chance)
