"""Writes the integer instructions that addresses are computed with as C expressions.

NVIDIA doesn't document these instructions, so a value that is worked out with them is strong evidence, but no proof.
Every value here is an `unsigned long` that holds 32 bits.
"""

import re
from collections.abc import Callable

from cuda_dap.binary.sass import Instruction

# It returns the expression for an operand, or for the word so many registers after it, as the instruction read it.
ReadOperand = Callable[[str, int], str]

_COORDINATES = {"SR_TID": "threadIdx", "SR_CTAID": "blockIdx"}
_PREDICATE = re.compile(r"!?U?P(\d|T)")
# By the operation and its number of inputs.
_FORMULAS = {
    ("MOV", 1): "{a}",
    ("VIADD", 2): "{a} + {b}",
    ("IADD3", 3): "{a} + {b} + {c}",
    ("IADD3.X", 3): "{a} + {b} + {c}",
    ("IMAD", 3): "{a} * {b} + {c}",
    ("IMAD.U32", 3): "{a} * {b} + {c}",
    ("IMAD.X", 3): "{a} * {b} + {c}",
    ("IMAD.WIDE", 3): "(unsigned long)((long)(int){a} * (int){b}) + {c} + ({d} << 32)",
    ("IMAD.WIDE.U32", 3): "{a} * {b} + {c} + ({d} << 32)",
    ("LEA", 3): "({a} << {c} & 0xffffffff) + {b}",
    ("LEA.HI.X", 4): "((({c} << 32 | {a}) << {d}) >> 32) + {b}",
    ("LEA.HI.X.SX32", 3): "(((unsigned long)(long)(int){a} << {c}) >> 32) + {b}",
    ("SHF.L.U32", 3): "{a} << {b}",
    ("SHF.L.U64.HI", 3): "(({c} << 32 | {a}) << {b}) >> 32",
    ("SHF.R.S32.HI", 3): "(unsigned long)((long)(int){c} >> {b})",
}


class NotKnown(Exception):
    """A value can't be worked out."""


def result(instruction: Instruction, word: int, read: ReadOperand) -> str:
    """Returns one word of an instruction's result."""
    return f"(({_sum(instruction, read)}) >> {32 * word} & 0xffffffff)"


def carry(instruction: Instruction, read: ReadOperand) -> str:
    """Returns the carry that an addition leaves in its predicate."""
    has_one_carry = len([each for each in instruction.operands if _PREDICATE.fullmatch(each)]) == 1
    is_negated = any(each.startswith(("-R", "-UR", "-c")) for each in instruction.operands)
    if _operation(instruction) not in ("IADD3", "LEA") or not has_one_carry or is_negated:
        raise NotKnown()
    return f"(({_sum(instruction, read)}) >> 32)"


def _operation(instruction: Instruction) -> str:
    """Returns the opcode and the modifiers that matter. An instruction for uniform registers does the same."""
    modifiers = [each for each in instruction.modifiers if each not in ("MOV", "SHL", "IADD")]
    return ".".join([instruction.opcode.removeprefix("U").replace("S2UR", "S2R"), *modifiers])


def _sum(instruction: Instruction, read: ReadOperand) -> str:
    """Returns the result before it is cut to 32 bits."""
    operation = _operation(instruction)
    inputs = [each for each in instruction.operands[1:] if not _PREDICATE.fullmatch(each)]
    if operation == "S2R" and (name := _COORDINATES.get(inputs[0][:-2])):
        return f"(unsigned long){name}{inputs[0][-2:].lower()}"
    if (operation, len(inputs)) not in _FORMULAS or (operation == "MOV" and inputs == ["0x0"]):
        raise NotKnown()  # An address that is filled in at load time is listed as 0x0 too.
    values = {name: read(operand, 0) for name, operand in zip("abcd", inputs, strict=False)}
    if "WIDE" in operation:
        values["d"] = read(inputs[2], 1)
    carries = [each for each in instruction.operands[2:] if re.fullmatch(r"U?P\d", each) and ".X" in operation]
    return " + ".join([_FORMULAS[operation, len(inputs)].format(**values), *(read(each, 0) for each in carries)])
