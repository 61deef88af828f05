"""Reads SASS text: what an instruction accesses, writes and jumps to."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

INSTRUCTION_BYTES = 16

_INSTRUCTION = re.compile(r"\s*(?:@(!?)(U?P\w+)\s+)?([A-Z][A-Z0-9_]*)((?:\.\w+)*)\s*(.*?)[\s;]*", re.DOTALL)
_SPACES = {
    **dict.fromkeys(("LD", "ST", "ATOM"), "generic"),
    **dict.fromkeys(("LDG", "STG", "ATOMG", "RED", "REDG"), "global"),
    **dict.fromkeys(("LDS", "STS", "ATOMS"), "shared"),
    **dict.fromkeys(("LDL", "STL"), "local"),
}
_BULK_COPIES = ("UBLKCP", "UBLKRED", "UBLKPF")
_TENSOR_COPIES = ("UTMALDG", "UTMASTG", "UTMAREDG", "UTMAPF")
# A warp runs these together, so it may wait at one for its other lanes.
WARP_OPERATIONS = {"SHFL": "a shuffle", "VOTE": "a vote", "MATCH": "a match", "REDUX": "a reduction"}
_JUMPS = {"BRA", "JMP", "BSSY"}
_LEAVES = {"BRX", "BRXU", "JMX", "JMXU", "CALL", "RET", "EXIT", "KILL", "BPT", "RTT"}
_NO_RESULT = {"ST", "STG", "STS", "STL", "RED", "REDG", "BAR", "WARPSYNC", "BSYNC", "MEMBAR", "NOP", *_JUMPS, *_LEAVES}
_ADDRESS_TERM = re.compile(r"(U?R)(\d{1,3}|Z)((?:\.(?:64|U32|X4|X8|X16|reuse))*)|(-?0x[0-9a-f]{1,16})")


@dataclass(frozen=True)
class Access:
    """An instruction's access to memory. The address is `offset` plus each register times its factor."""

    space: str
    size: int  # It is 0 for a bulk copy, whose size is in a register.
    verb: str
    factors: tuple[tuple[str, int], ...]
    offset: int

    @property
    def registers(self) -> list[str]:
        return [name for name, _ in self.factors]

    @property
    def alignment(self) -> int:
        return self.size or 16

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
        # cuda-gdb leaves out the comma before a bracket, as in `LDS R7[R0]`.
        listed = re.sub(r"\b(U?[RP](?:\d+|Z|T))\[", r"\1,[", match[5])
        operands = tuple(operand.strip() for operand in listed.split(",") if operand.strip())
        guard = None if match[2] in ("PT", "UPT") and not match[1] else match[2]
        return cls(address, text, match[3], tuple(match[4].split(".")[1:]), operands, guard, bool(match[1]))

    @cached_property
    def target(self) -> int | None:
        """The address that this instruction jumps to, if its text names one."""
        if self.opcode in _JUMPS and self.operands and re.fullmatch(r"0x[0-9a-f]+", self.operands[-1]):
            return int(self.operands[-1], 16)
        return None

    @property
    def branch_target(self) -> int | None:
        """Where a branch goes. BSSY has a target too, but that only says where lanes will meet again."""
        return None if self.opcode == "BSSY" else self.target

    @property
    def falls_through(self) -> bool:
        """Whether the next instruction may run after this one."""
        is_plain_jump = self.opcode in ("BRA", "JMP") and len(self.operands) == 1
        return bool(self.guard) or not (is_plain_jump or self.opcode in ("EXIT", "RET"))

    @property
    def leaves(self) -> bool:
        """Whether control may go somewhere that the text doesn't name."""
        return self.opcode in _LEAVES or not self.opcode or (self.opcode in _JUMPS and self.target is None)

    @property
    def touches_memory(self) -> bool:
        others = ("LDG", "LDSM", "STSM", "MEMBAR", "TEX", "SU", "UTMA", "UBLK", "SYNCS")
        return self.opcode in _SPACES or self.opcode.startswith(others)

    @property
    def is_bulk_copy(self) -> bool:
        return self.opcode in _BULK_COPIES

    @property
    def is_tensor_copy(self) -> bool:
        return self.opcode in _TENSOR_COPIES

    @property
    def uses_mbarrier(self) -> bool:
        return self.opcode == "SYNCS"

    @property
    def waits_on_mbarrier(self) -> bool:
        return self.uses_mbarrier and "PHASECHK" in self.modifiers

    @property
    def is_barrier(self) -> bool:
        return self.opcode == "BAR" and self.modifiers[:1] in (("SYNC",), ("RED",))

    @property
    def is_trap(self) -> bool:
        return self.opcode == "BPT" and "TRAP" in self.modifiers

    def number_at(self, position: int) -> int | None:
        """Returns an operand if it is spelt out as a number."""
        text = self.operands[position] if position < len(self.operands) else ""
        return int(text, 16) if re.fullmatch(r"-?0x[0-9a-f]+", text) else None

    def may_write(self) -> set[str]:
        """Returns the registers and predicates that this instruction may change.

        It errs towards too many, because a register that is wrongly trusted would blame the wrong thread.
        """
        if self.opcode in _NO_RESULT or (self.opcode == "MOV" and len(set(self.operands)) == 1):
            return set()
        if self.opcode == "LDGSTS" or self.is_bulk_copy or self.is_tensor_copy:  # They copy from memory to memory.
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
        """Returns the access to memory, if we can read its address. Of a copy's two, it is the one to global memory."""
        return next(iter(self.accesses()), None)

    def accesses(self) -> list[Access]:
        addresses = re.findall(r"(?<!desc)\[([^\[\]]*)\]", ",".join(self.operands))
        if self.opcode in _SPACES and len(addresses) == 1:
            verb = {"LD": "read", "ST": "write"}.get(self.opcode[:2], "atomic update")
            found = [self._access(addresses[0], _SPACES[self.opcode], self._size(), verb)]
        elif self.uses_mbarrier and len(addresses) == 1:
            found = [self._access(addresses[0], "shared", 8, "mbarrier operation")]
        elif self.opcode == "LDGSTS" and len(addresses) == 2:
            # cuda-gdb and nvdisasm list the two in different orders. Only the source's address has 64 bits.
            target, source = sorted(addresses, key=lambda text: ".64" in text or ".U32" in text)
            found = [self._access(source, "global", self._size(), "read")]
            found.append(self._access(target, "shared", self._size(), "write"))
        elif self.opcode == "UBLKCP" and len(addresses) == 2 and self.modifiers[:2] in (("S", "G"), ("G", "S")):
            reads = self.modifiers[0] == "S"
            found = [self._access(addresses[reads], "global", 0, "bulk read" if reads else "bulk write")]
        else:
            return []
        return [] if None in found else list(filter(None, found))

    @property
    def source_guard(self) -> str | None:
        """The predicate of an asynchronous copy, with `!` if it is negated. Where it fails, the copy reads nothing."""
        last = self.operands[-1] if self.opcode == "LDGSTS" and self.operands else ""
        return last if re.fullmatch(r"!?P\d", last) else None

    def _access(self, address: str, space: str, size: int, verb: str) -> Access | None:
        wide = space in ("generic", "global") and ("E" in self.modifiers or self.is_bulk_copy)
        factors: list[tuple[str, int]] = []
        offset = 0
        for text in address.replace(" ", "").split("+"):
            if not (term := _ADDRESS_TERM.fullmatch(text)):
                return None
            if term[4]:
                offset += int(term[4], 16)
            elif term[2] != "Z":
                scale = re.search(r"X(\d+)", term[3])
                factors.append((term[1] + term[2], int(scale[1]) if scale else 1))
                if "64" in term[3] or (wide and "U32" not in term[3]):
                    factors.append((f"{term[1]}{int(term[2]) + 1}", 1 << 32))
        return Access(space, size, verb, tuple(factors), offset)

    def _is_result(self, position: int) -> bool:
        """Whether the register at this position among the operands is written, and not only read."""
        if self.opcode.startswith(("TEX", "TLD", "TXD")):
            return True
        if position == 1 and "256" in self.modifiers:  # Such a load fills two groups of four registers.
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
        if "256" in self.modifiers:
            return 4 if re.match(r"R[\dZ]", self.operands[1] if len(self.operands) > 1 else "") else 8
        if self.opcode.startswith("D") or self.opcode in ("CS2R", "LEPC") or "WIDE" in self.modifiers:
            return 2
        return max(self._size() // 4, 2 if any("64" in modifier for modifier in self.modifiers) else 1)


class Function(dict[int, Instruction]):
    """A function's instructions by their addresses. It doesn't change once it is read.

    Of a large function it has only some, and then `extent` has the addresses of all.
    """

    def __init__(
        self, instructions: Iterable[tuple[int, Instruction]] | Mapping[int, Instruction] = (), extent: range = range(0)
    ) -> None:
        super().__init__(instructions)
        self.extent = extent

    @cached_property
    def branches(self) -> list[tuple[int, int]]:
        """The address and the target of each branch."""
        return [(address, each.branch_target) for address, each in self.items() if each.branch_target]

    @cached_property
    def branch_targets(self) -> set[int]:
        return {target for _, target in self.branches}

    @cached_property
    def last_address(self) -> int:
        return self.extent[-1] if self.extent else max(self, default=0)
