"""Checks a variable's location list against the PTX that a loaded -G cubin keeps, and finds its true registers.

`variable_flow.py` says why such a list can be wrong. pyelftools is slow to import, so import this module only when
needed.
"""

import io
import os
import re
import struct
from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from itertools import accumulate

from elftools.elf.elffile import ELFFile

from cuda_dap.binary.line_table import function_rows, section_data
from cuda_dap.binary.register_table import RegisterTable, function_at, table_of
from cuda_dap.ptx.debug_info import register_name
from cuda_dap.ptx.parser import parse
from cuda_dap.ptx.syntax import Function, Instruction, PtxError, Register
from cuda_dap.ptx.variable_flow import holders_at


@dataclass(frozen=True)
class LoadedFunction:
    """One function's PTX, with the address of each line that has code."""

    function: Function
    addresses: list[int]
    offsets: list[int]  # Where the line at each of those addresses starts in the text.
    registers: RegisterTable
    location_lists: bytes

    def true_registers(self, ranges: list[range], address: int) -> list[str] | None:
        """Returns None if the location list that has these ranges is right at the address, or if we can't tell.

        Otherwise it returns the GPU's registers that hold the variable, its low word first, or none if it is lost.
        """
        names = _registers_in_list(self.location_lists, ranges)
        listed = next((name for addresses, name in names.items() if address in addresses), None)
        wanted = self._instruction_at(address)
        if not (listed and wanted and (register := wanted.scope.find(listed))):
            return None
        # Until it is assigned, any place is as good as another.
        assignments: dict[int, Register | None] = {0: register}
        for addresses, name in names.items():
            if (row := bisect_left(self.addresses, addresses.start)) < len(self.addresses):
                last_there = bisect_right(self.addresses, self.addresses[row]) - 1
                assignments[self.offsets[last_there]] = wanted.scope.find(name)
        holders = holders_at(self.function, assignments, wanted)
        if register in holders:
            return None
        return max((self._registers_of(each, address) for each in holders), default=[])

    def _instruction_at(self, address: int) -> Instruction | None:
        row = bisect_right(self.addresses, address) - 1
        return next((each for each in self.function.instructions if row >= 0 and each.start >= self.offsets[row]), None)

    def _registers_of(self, holder: Register, address: int) -> list[str]:
        return self.registers.registers_of(holder.name, max(holder.bits // 32, 1), address)


def read_function(path: str, address: int) -> LoadedFunction | None:
    """Returns the function around an address, or None if the cubin doesn't have its PTX in a form that we can read."""
    with open(path, "rb") as file:
        image = ELFFile(io.BytesIO(file.read()))
    symbol = function_at(image, address)
    rows = function_rows(image, ".nv_debug_line_sass", symbol.index) if symbol else []
    lines = section_data(image, ".nv_debug_ptx_txt").split(b"\0")
    if not (symbol and rows and max(row.line for row in rows) <= len(lines)):
        return None
    first = next((n for n in range(rows[0].line - 1, -1, -1) if re.search(rb"\.(entry|func)\b", lines[n])), 0)
    ends = (n for n in range(first, len(lines)) if lines[n].startswith(b"$L__func_end"))
    body = [os.fsdecode(line) for line in lines[first : next(ends, first)]]
    header = ".version 8.0\n.target sm_90\n"
    try:
        (function,) = parse(header + "\n".join([*body, "}"])).functions
    except (PtxError, ValueError):
        return None
    starts = list(accumulate((len(line) + 1 for line in body), initial=len(header)))
    rows = [row for row in rows if 0 < row.line - first <= len(body)]
    places = sorted((symbol.address + row.address, starts[row.line - 1 - first]) for row in rows)
    addresses, offsets = [at for at, _ in places], [offset for _, offset in places]
    return LoadedFunction(function, addresses, offsets, table_of(image, symbol), section_data(image, ".debug_loc"))


def _registers_in_list(lists: bytes, ranges: list[range]) -> dict[range, str]:
    """Returns the PTX register in each range of a list. cuda-gdb gives the ranges, but 12.9 can't name the registers.

    It returns nothing unless exactly one list has these ranges, with a plain register in each.
    """
    # An entry has its range, a length of two bytes, and DW_OP_regx with a number in LEB128.
    entries = (re.escape(struct.pack("<QQ", each.start, each.stop)) + rb".\0\x90([\x80-\xff]*.)" for each in ranges)
    found = {match.groups() for match in re.finditer(b"".join(entries), lists, re.DOTALL)}
    if len(found) != 1:
        return {}
    numbers = [sum((byte & 0x7F) << 7 * place for place, byte in enumerate(digits)) for digits in found.pop()]
    return dict(zip(ranges, map(register_name, numbers), strict=True))
