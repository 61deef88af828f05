"""Reads which of the GPU's registers hold each PTX register, from the table that a -G cubin has for that.

pyelftools is slow to import, so import this module only when needed.
"""

import re
import struct
from collections import defaultdict
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from cuda_dap.binary import cubin
from cuda_dap.binary.line_table import section_data

_ENTRY = re.compile(rb"(.{4})([^\0]*)\0(.{12})", re.DOTALL)
_GENERAL_REGISTER = 5  # The top byte of a place in the table. Others are predicates and memory.


@dataclass(frozen=True)
class RegisterTable:
    """One function's part of the table. Each PTX register has entries with a word's number and its packed place."""

    start: int
    entries: dict[bytes, list[tuple[int, bytes]]]

    def registers_of(self, name: str, words: int, address: int) -> list[str]:
        """Returns the registers with the low word first, or none unless all its words are in general registers."""
        found = {}
        for word, packed in self.entries.get(name.encode(), ()):
            place, first, last = struct.unpack("<III", packed)
            if place >> 24 == _GENERAL_REGISTER and first <= address - self.start <= last:
                found[word] = f"R{place & 0xFFFF}"
        return [found[word] for word in range(words)] if set(range(words)) <= found.keys() else []


def function_at(image: ELFFile, address: int) -> cubin.Symbol | None:
    functions = [each for each in cubin.symbols(image) if each.kind in ("kernel", "function")]
    return next((each for each in functions if 0 <= address - each.address < each.size), None)


def read_table(path: str, address: int) -> RegisterTable:
    with open(path, "rb") as file:
        image = ELFFile(file)
        function = function_at(image, address)
        return table_of(image, function) if function else RegisterTable(0, {})


def table_of(image: ELFFile, function: cubin.Symbol) -> RegisterTable:
    """For each function, the section has its name, a count, and that many entries."""
    table, position = section_data(image, ".nv_debug_info_reg_sass"), 0
    while position < len(table):
        end = table.index(b"\0", position)
        is_wanted = table[position:end] == function.name.encode()
        (count,), position, entries = struct.unpack_from("<I", table, end + 1), end + 5, defaultdict(list)
        for _ in range(count):
            if not (entry := _ENTRY.match(table, position)):
                return RegisterTable(0, {})
            position = entry.end()
            if is_wanted:
                entries[entry[2]].append((entry[1][0], entry[3]))
        if is_wanted:
            return RegisterTable(function.address, entries)
    return RegisterTable(0, {})
