"""Follows control and values through a function's SASS: its loops, and where a register's value came from."""

import re
import struct
from dataclasses import dataclass

from cuda_dap.binary.sass import INSTRUCTION_BYTES, Function, Instruction

_REGISTER = re.compile(r"(U?R)(\d+)(?:\.reuse)?")
_SEARCHED_INSTRUCTIONS = 2048
# The lookup tables with which PLOP3 copies and negates its first predicate.
_COPIES, _NEGATES = ("PT", "PT", "0x80", "0x0"), ("PT", "PT", "0x8", "0x0")


def span(function: Function, first: int, last: int) -> list[Instruction]:
    """Returns the instructions from one address to another, both included.

    One that hasn't been read stands there without an opcode, which we take to do anything.
    """
    addresses = (at for at in range(first, last + 1, INSTRUCTION_BYTES) if at in function or at in function.extent)
    return [function.get(address) or Instruction(address, "") for address in addresses]


def always_precedes(function: Function, earlier: int, later: int) -> bool:
    """Whether a thread can come to `later` only by way of `earlier`."""
    entries = (source for source, target in function.branches if earlier < target <= later)
    return earlier <= later and all(earlier <= source <= later for source in entries)


def loop_around(function: Function, address: int) -> list[Instruction]:
    """Returns the instructions of the innermost loop that holds an address. The last one is the jump back."""
    candidates = [(target, source) for source, target in function.branches if target <= address <= source]
    for first, last in sorted(candidates, key=lambda ends: ends[1] - ends[0]):
        # Rarely run code lies at a function's end and jumps back too, without making a loop.
        inside = range(first, last + 1)
        if _reaches(function, first, address, inside) and _reaches(function, address, last, inside):
            return span(function, first, last)
    return []


def _reaches(function: Function, start: int, goal: int, inside: range) -> bool:
    seen, waiting = set(), [start]
    while waiting:
        address = waiting.pop()
        if address in seen or address not in inside or address not in function:
            continue
        seen.add(address)
        instruction = function[address]
        if instruction.falls_through:
            waiting.append(address + INSTRUCTION_BYTES)
        if instruction.branch_target:
            waiting.append(instruction.branch_target)
    return goal in seen


def last_writer(function: Function, address: int, register: str) -> Instruction | None:
    """Returns the instruction that gave a register or predicate the value that it has just before `address`.

    It returns None unless that is the same instruction on every path.
    """
    for earlier in _before(function, address):
        if _may_change(earlier, register):
            # A loop around the address may bring a thread back to it, which matters only if the loop has a writer too.
            entries = [source for source, target in function.branches if earlier.address < target <= address]
            end = max([address, *entries])
            in_loop = span(function, address, end) if end > address else []
            is_only_one = not any(_may_change(each, register) for each in in_loop)
            is_plain = register in earlier.may_write() and not earlier.guard
            return earlier if is_plain and is_only_one and always_precedes(function, earlier.address, end) else None
    return None


def _before(function: Function, address: int) -> list[Instruction]:
    """Returns the instructions before an address, the nearest first."""
    return span(function, address - _SEARCHED_INSTRUCTIONS * INSTRUCTION_BYTES, address - INSTRUCTION_BYTES)[::-1]


def _may_change(instruction: Instruction, register: str) -> bool:
    return instruction.opcode in ("CALL", "") or register in instruction.may_write()


def copied_register(instruction: Instruction) -> str | None:
    """Returns the register that an instruction only copies, if that is all that it does."""
    is_move = instruction.opcode in ("MOV", "UMOV", "R2UR") and len(instruction.operands) == 2
    adds_to_zero = instruction.opcode == "IMAD" and instruction.operands[1:-1] == ("RZ", "RZ")
    match = _REGISTER.fullmatch(instruction.operands[-1]) if is_move or adds_to_zero else None
    return match[1] + match[2] if match and len(instruction.may_write()) == 1 else None


def unchanging_source(function: Function, address: int, register: str, plain_calls: set[int]) -> str | None:
    """Returns a register that the loop around `address` never changes, and copies to `register` in each round.

    `plain_calls` are the addresses of calls that return their argument in its own register. Any other register that
    the loop reads after such a call must have been kept by it.
    """
    loop = [each for each in loop_around(function, address) if each.address not in plain_calls]
    if not loop or not always_precedes(function, loop[0].address, address):
        return None
    for earlier in reversed(loop):
        if earlier.address < address and _may_change(earlier, register):
            source = copied_register(earlier)
            if not source or earlier.guard or not always_precedes(function, earlier.address, address):
                return None
            register = source
    return None if any(_may_change(each, register) for each in loop) else register


@dataclass(frozen=True)
class Origin:
    """The instruction that made a value, and which of its result's registers got that value."""

    instruction: Instruction
    word: int

    @property
    def constant(self) -> tuple[int, int] | None:
        """The bank and the offset that the value was read from, if it came from constant memory."""
        instruction = self.instruction
        is_plain = instruction.opcode in ("LDC", "ULDC", "LDCU", "MOV") and set(instruction.modifiers) <= {"64", "128"}
        is_move = instruction.opcode == "IMAD" and instruction.operands[1:-1] == ("RZ", "RZ")
        match = re.search(r"(?<![-~|\w])c\[(0x\w+)\]\[(0x\w+)\]$", instruction.text) if is_plain or is_move else None
        return (int(match[1], 16), int(match[2], 16) + 4 * self.word) if match else None

    @property
    def number(self) -> int | None:
        """The value, if the instruction spells it out. An address that is filled in at load time reads as 0."""
        instruction = self.instruction
        is_move = instruction.opcode in ("MOV", "UMOV") or instruction.operands[1:-1] == ("RZ", "RZ")
        if is_move:
            return instruction.number_at(-1)
        if instruction.opcode == "HFMA2" and instruction.operands[1:-1] == ("-RZ", "RZ", "0"):
            # The compiler also makes small integers from the bits of a half-precision number.
            return int.from_bytes(struct.pack("<e", float(instruction.operands[-1])), "little")
        return None


def origin_of(function: Function, address: int, register: str) -> Origin | None:
    """Returns where the value in a register just before `address` was made, looking through copies."""
    while writer := last_writer(function, address, register):
        source = copied_register(writer)
        if not source:
            return origin_in(writer, register)
        address, register = writer.address, source
    return None


def origin_in(writer: Instruction, register: str) -> Origin | None:
    first = re.match(r"U?R(\d+)", writer.operands[0])
    return Origin(writer, int(register.lstrip("UR")) - int(first[1])) if first and "P" not in register else None


def only_thread_x(function: Function, address: int) -> int | None:
    """Returns N if the instruction lies under `if (threadIdx.x == N)`."""
    for branch in _before(function, address):
        # The code that a branch skips must have no other way in.
        after_skipped = function.last_address if branch.opcode == "EXIT" else branch.branch_target or 0
        last_skipped = after_skipped - INSTRUCTION_BYTES
        is_simple = len(branch.operands) < 2  # Some branches have a second predicate.
        skips = is_simple and last_skipped >= address
        if branch.guard and skips and always_precedes(function, branch.address, last_skipped):
            # The threads that go on are those for which the branch is not taken.
            index = _index_for_which(function, branch.address, branch.guard, value=branch.guard_negated)
            if index is not None:
                return index
    return None


def _index_for_which(function: Function, address: int, predicate: str, value: bool) -> int | None:
    """Returns N if the predicate has this value only where `threadIdx.x` is N."""
    test = last_writer(function, address, predicate)
    if not test or test.operands[:2] != (predicate, "PT"):
        return None
    if test.opcode == "PLOP3" and test.operands[3:] in (_COPIES, _NEGATES):
        return _index_for_which(function, test.address, test.operands[2], value != (test.operands[3:] == _NEGATES))
    comparison = ("EQ" if value else "NE", "AND")
    if test.opcode != "ISETP" or tuple(m for m in test.modifiers if m != "U32") != comparison:
        return None
    _, _, left, right, *others = test.operands
    origin = origin_of(function, test.address, left.removesuffix(".reuse"))
    if others != ["PT"] or not origin or origin.instruction.operands[-1] != "SR_TID.X":
        return None
    return 0 if right == "RZ" else test.number_at(3)
