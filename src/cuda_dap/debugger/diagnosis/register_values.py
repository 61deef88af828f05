"""Finds the values that registers had at an earlier instruction, also when they have been overwritten since."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from cuda_dap.binary import sass_arithmetic, sass_flow
from cuda_dap.binary.sass import INSTRUCTION_BYTES, Function, Instruction
from cuda_dap.binary.sass_arithmetic import NotKnown
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.mi.quoting import evaluate

_MOST_STEPS = 12
_LONGEST_EXPRESSION = 8000


def untrusted(function: Function, fault: int, pc: int, registers: set[str]) -> str:
    """Returns why the registers at `pc` may differ from those that the instruction at `fault` used, if they may."""
    if pc < fault or pc not in function:
        return "the warp ran on to other code after the fault"
    if pc > fault and (clobbered := function[fault].may_write() & registers):
        return f"the faulting instruction overwrites its own address in {min(clobbered)}"
    for instruction in sass_flow.span(function, fault + INSTRUCTION_BYTES, pc - INSTRUCTION_BYTES):
        if clobbered := instruction.may_write() & registers:
            return f"{min(clobbered)} was overwritten after the fault"
        target = instruction.branch_target
        if instruction.leaves or (target is not None and not fault < target <= pc):
            return "the warp branched after the fault"
    return ""


def is_intact(function: Function, earlier: int, pc: int, registers: set[str]) -> bool:
    """Whether a thread that has come from an earlier instruction to `pc` still has in these registers what it had."""
    return not untrusted(function, earlier, pc, registers)


@dataclass(frozen=True)
class Tracer:
    """Writes expressions for the values that registers had at earlier instructions, in a thread that is now at `pc`.

    An overwritten value is known if it was copied from another register or from constant memory. With `may_compute`,
    it may also be worked out again, or loaded again. That is no proof: another thread may have changed the memory.
    """

    function: Function
    pc: int
    may_compute: bool = False

    def expression(self, address: int, register: str) -> str | None:
        """Returns the expression for a register just before an address, or None if its value is lost."""
        try:
            return self._register(address, register, 0)
        except NotKnown:
            return None

    def _register(self, address: int, register: str, depth: int) -> str:
        if is_intact(self.function, address, self.pc, {register}):
            return f"(unsigned long)(unsigned int)${register}"
        writer = sass_flow.last_writer(self.function, address, register)
        if not writer or depth > _MOST_STEPS:
            raise NotKnown()
        if source := sass_flow.copied_register(writer):
            return self._register(writer.address, source, depth)
        text = self._result(writer, register, depth + 1)
        if len(text) > _LONGEST_EXPRESSION:
            raise NotKnown()
        return text

    def _result(self, writer: Instruction, register: str, depth: int) -> str:
        def read(operand: str, word: int) -> str:
            return self._operand(writer.address, operand, word, depth)

        origin, access = sass_flow.origin_in(writer, register), writer.access()
        if origin and writer.opcode in ("LDC", "ULDC", "LDCU") and set(writer.modifiers) <= {"64", "128"}:
            return read(writer.operands[-1], origin.word)
        if origin and origin.constant:
            return read(writer.operands[-1], 0)
        if not self.may_compute:
            raise NotKnown()
        if origin and access and access.verb == "read" and access.size >= 4 and not self._may_write_since(writer):
            terms = [f"{read(name, 0)} * {factor}" for name, factor in access.factors]
            address = " + ".join([*terms, str(access.offset + 4 * origin.word)])
            return f"(unsigned long)*(@{access.space} unsigned int*)({address})"
        return sass_arithmetic.result(writer, origin.word, read) if origin else sass_arithmetic.carry(writer, read)

    def _may_write_since(self, load: Instruction) -> bool:
        """Whether the thread has changed memory since a load, or has waited for others that may have."""
        since = sass_flow.span(self.function, load.address, self.pc - INSTRUCTION_BYTES)
        return any(each.opcode.startswith(("ST", "ATOM", "RED", "BAR", "CALL")) for each in since)

    def _operand(self, address: int, operand: str, word: int, depth: int) -> str:
        operand = operand.removesuffix(".reuse")
        if operand in ("RZ", "URZ"):
            return "0ul"
        if re.fullmatch(r"-?0x[0-9a-f]+", operand):
            return f"{int(operand, 16) >> 32 * word & 0xFFFFFFFF}ul"
        if operand[0] in "-~":
            return f"({operand[0]}{self._operand(address, operand[1:], word, depth)} & 0xffffffff)"
        if register := re.fullmatch(r"(U?[RP])(\d+)", operand):
            return self._register(address, f"{register[1]}{int(register[2]) + word}", depth)
        if constant := re.fullmatch(r"c\[(0x\w+)\]\[(.*)\]", operand):
            offset = " + ".join(self._operand(address, term, 0, depth) for term in constant[2].split("+"))
            # Before 13.0, cuda-gdb reads a dump's constant banks only by their addresses in global memory.
            bank = f"(unsigned long)$_cuda_const_bank({constant[1]}, 0)"
            return f"(unsigned long)*(@global unsigned int*)({bank} + {offset} + {4 * word})"
        raise NotKnown()


async def read(snapshot: Snapshot, place: Place, names: Iterable[str]) -> dict[str, int]:
    """Returns those of the GPU registers that can be read."""
    names = list(names)
    replies = await snapshot.read(place, *(evaluate(f"(unsigned int)${name}") for name in names))
    return {name: int(r.value) for name, r in zip(names, replies, strict=True) if r.ok and r.value.isdigit()}
