"""Reads SASS text: what an instruction accesses, writes and jumps to."""

import re
from dataclasses import dataclass

INSTRUCTION_BYTES = 16

_INSTRUCTION = re.compile(r"\s*(?:@(!?)(U?P\w+)\s+)?([A-Z][A-Z0-9_]*)((?:\.\w+)*)\s*(.*?)[\s;]*", re.DOTALL)
_SPACES = {
    **dict.fromkeys(("LD", "ST", "ATOM"), "generic"),
    **dict.fromkeys(("LDG", "STG", "ATOMG", "RED", "REDG"), "global"),
    **dict.fromkeys(("LDS", "STS", "ATOMS"), "shared"),
    **dict.fromkeys(("LDL", "STL"), "local"),
}
_JUMPS = {"BRA", "JMP", "BSSY"}
_LEAVES = {"BRX", "BRXU", "JMX", "JMXU", "CALL", "RET", "EXIT", "KILL", "BPT", "RTT"}
_NO_RESULT = {"ST", "STG", "STS", "STL", "RED", "REDG", "BAR", "WARPSYNC", "BSYNC", "MEMBAR", "NOP", *_JUMPS, *_LEAVES}
_ADDRESS_TERM = re.compile(r"(U?R)(\d{1,3}|Z)((?:\.(?:64|U32|X4|X8|X16|reuse))*)|(-?0x[0-9a-f]{1,16})")


@dataclass(frozen=True)
class Access:
    """An instruction's access to memory. The address is `offset` plus each register times its factor."""

    space: str
    size: int
    verb: str
    factors: tuple[tuple[str, int], ...]
    offset: int

    @property
    def registers(self) -> list[str]:
        return [name for name, _ in self.factors]

    def address(self, values: dict[str, int]) -> int:
        bits = 64 if self.space in ("generic", "global") else 32
        return (self.offset + sum(values[name] * factor for name, factor in self.factors)) % (1 << bits)


@dataclass(frozen=True)
class Instruction:
    """One SASS instruction, such as `@!P0 LDG.E R0, [R2]`. The predicate after `@` is its guard."""

    address: int
    text: str
    opcode: str = ""
    modifiers: tuple[str, ...] = ()
    operands: tuple[str, ...] = ()
    guard: str | None = None
    guard_negated: bool = False

    @classmethod
    def parse(cls, address: int, text: str) -> "Instruction":
        if not (match := _INSTRUCTION.fullmatch(text)):
            return cls(address, text)
        operands = tuple(operand.strip() for operand in match[5].split(",") if operand.strip())
        guard = None if match[2] in ("PT", "UPT") and not match[1] else match[2]
        return cls(address, text, match[3], tuple(match[4].split(".")[1:]), operands, guard, bool(match[1]))

    @property
    def target(self) -> int | None:
        """The address that this instruction jumps to, if its text names one."""
        if self.opcode in _JUMPS and self.operands and re.fullmatch(r"0x[0-9a-f]+", self.operands[-1]):
            return int(self.operands[-1], 16)
        return None

    @property
    def leaves(self) -> bool:
        """Whether control may go somewhere that the text doesn't name."""
        return self.opcode in _LEAVES or not self.opcode or (self.opcode in _JUMPS and self.target is None)

    @property
    def touches_memory(self) -> bool:
        return self.opcode in _SPACES or self.opcode.startswith(("LDG", "LDSM", "STSM", "MEMBAR", "TEX", "SU", "UTMA"))

    @property
    def is_barrier(self) -> bool:
        return self.opcode == "BAR" and self.modifiers[:1] in (("SYNC",), ("RED",))

    @property
    def is_trap(self) -> bool:
        return self.opcode == "BPT" and "TRAP" in self.modifiers

    def may_write(self) -> set[str]:
        """Returns the registers and predicates that this instruction may change.

        It errs towards too many, because a register that is wrongly trusted would blame the wrong thread.
        """
        if self.opcode in _NO_RESULT or (self.opcode == "MOV" and len(set(self.operands)) == 1):
            return set()
        if self.opcode == "R2P":
            return {f"P{number}" for number in range(7)}
        written: set[str] = set()
        for position, operand in enumerate(self.operands[:4]):
            if re.fullmatch(r"U?P\d", operand) and position < 3:
                written.add(operand)
            elif (match := re.match(r"(U?R)(\d{1,3})\b", operand)) and self._is_result(position):
                written |= {f"{match[1]}{int(match[2]) + step}" for step in range(self._result_registers())}
        return written

    def access(self) -> Access | None:
        """Returns the memory access, or None unless this is a plain load, store or atomic whose address we can read."""
        brackets = [match[1] for part in self.operands if (match := re.search(r"(?<!desc)\[([^\[\]]*)\]$", part))]
        if self.opcode not in _SPACES or len(brackets) != 1:
            return None
        space = _SPACES[self.opcode]
        wide = space in ("generic", "global") and "E" in self.modifiers
        factors: list[tuple[str, int]] = []
        offset = 0
        for text in brackets[0].replace(" ", "").split("+"):
            if not (term := _ADDRESS_TERM.fullmatch(text)):
                return None
            if term[4]:
                offset += int(term[4], 16)
            elif term[2] != "Z":
                scale = re.search(r"X(\d+)", term[3])
                factors.append((term[1] + term[2], int(scale[1]) if scale else 1))
                if "64" in term[3] or (wide and "U32" not in term[3]):
                    factors.append((f"{term[1]}{int(term[2]) + 1}", 1 << 32))
        verb = "read" if self.opcode.startswith("LD") else "write" if self.opcode.startswith("ST") else "atomic update"
        return Access(space, self._size(), verb, tuple(factors), offset)

    def _is_result(self, position: int) -> bool:
        """Whether the register at this position among the operands is written, and not only read."""
        if self.opcode.startswith(("TEX", "TLD", "TXD")):
            return True
        if position and self.opcode.endswith("SETP"):  # A comparison writes only predicates.
            return False
        return all(re.fullmatch(r"U?P(\d|T)", operand) for operand in self.operands[:position])

    def _size(self) -> int:
        """Returns the width of the data in bytes, as the modifiers give it."""
        for modifier in self.modifiers:
            if match := re.fullmatch(r"(?:BF|[USF])?(8|16|32|64|128|256)(?:x(\d))?", modifier):
                return int(match[1]) // 8 * int(match[2] or 1)
        return 4

    def _result_registers(self) -> int:
        """Returns how many consecutive registers the result may fill."""
        if "MMA" in self.opcode:
            return 256
        if self.opcode.startswith(("LDSM", "TEX", "TLD", "TXD", "SULD", "LDTM")):
            return 8
        if self.opcode.startswith("D") or self.opcode in ("CS2R", "LEPC") or "WIDE" in self.modifiers:
            return 2
        return max(self._size() // 4, 2 if any("64" in modifier for modifier in self.modifiers) else 1)
