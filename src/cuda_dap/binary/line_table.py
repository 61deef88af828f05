"""Reads a cubin's line tables. pyelftools is slow to import, so import this module only when needed.

We run the line program ourselves, because pyelftools needs compile units, which -lineinfo omits, and skips NVIDIA's
records of inlined calls.
"""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from elftools.common.utils import struct_parse
from elftools.dwarf.structs import DWARFStructs
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection

# The opcodes of a DWARF line program, and the kinds of extended opcode. The last is NVIDIA's own.
_EXTENDED, _COPY, _ADVANCE_PC, _ADVANCE_LINE, _SET_FILE, _ADD_CONSTANT, _FIXED_ADVANCE = 0, 1, 2, 3, 4, 8, 9
_END_SEQUENCE, _SET_ADDRESS, _INLINED_CALL = 1, 2, 0x90
_SET_ADDRESS_BYTES = 3  # Those before the address: the extended opcode, its length and its kind.


@dataclass(frozen=True, eq=False)
class Row:
    """The start of a line's code. In inlined code it has the function's name, and the row of the call."""

    file: str
    line: int
    inlined_function: str | None
    caller: "Row | None"
    symbol: int  # The index of the function's symbol, from which `address` counts.
    address: int
    files: tuple[str, ...]  # All those of its table, in the order of their numbers.


def section_data(image: ELFFile, name: str) -> bytes:
    section = image.get_section_by_name(name)
    return section.data() if section else b""


def relocations(image: ELFFile, name: str) -> dict[int, tuple[int, int]]:
    """Returns the index of the symbol and the addend, for each offset in a section that refers to a symbol."""
    data, found = section_data(image, name), {}
    for prefix in (".rel", ".rela"):
        table = image.get_section_by_name(prefix + name)
        for entry in table.iter_relocations() if isinstance(table, RelocationSection) else ():
            offset = entry["r_offset"]
            addend = entry["r_addend"] if entry.is_RELA() else int.from_bytes(data[offset : offset + 4], "little")
            found[offset] = entry["r_info_sym"], addend
    return found


def line_rows(image: ELFFile, name: str = ".debug_line") -> Iterator[Row]:
    """Yields the rows of all the tables in a section."""
    for program, start, end in _tables(image, name):
        yield from program.rows(start, end)


def function_rows(image: ELFFile, name: str, symbol: int) -> list[Row]:
    """Returns the rows of one function, without reading the others'. A relocation marks where they start."""
    starts = [offset - _SET_ADDRESS_BYTES for offset, (to, _) in relocations(image, name).items() if to == symbol]
    for program, start, end in _tables(image, name):
        if starts and start <= min(starts) < end:
            return list(takewhile(lambda row: row.symbol == symbol, program.rows(min(starts), end)))
    return []


def _tables(image: ELFFile, name: str) -> Iterator[tuple["_LineProgram", int, int]]:
    """Yields each table's state machine, and the offsets where its program starts and ends."""
    data, names, targets = section_data(image, name), section_data(image, ".debug_str"), relocations(image, name)
    stream, structs = io.BytesIO(data), DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
    offset = 0
    while offset < len(data):
        header = struct_parse(structs.Dwarf_lineprog_header, stream, offset)
        start, offset = offset + 10 + header["header_length"], offset + 4 + header["unit_length"]
        # NVIDIA's header ends with the offset in .debug_str where this table's function names start.
        names_start = int.from_bytes(data[start - 4 : start], "little") if stream.tell() <= start - 4 else 0
        yield _LineProgram(stream, header, names[names_start:], targets), start, min(offset, len(data))


class _LineProgram:
    """The state machine of one table."""

    def __init__(self, code: io.BytesIO, header: Any, names: bytes, targets: dict[int, tuple[int, int]]) -> None:
        self._code = code
        self._header = header
        self._names = names
        self._targets = targets
        folders = [b"", *header["include_directory"]]
        paths = (os.path.join(folders[entry.dir_index], entry.name) for entry in header["file_entry"])
        self._files = tuple(map(os.fsdecode, paths))
        self._start_sequence()

    def _start_sequence(self) -> None:
        self._file, self._line, self._symbol, self._address = 1, 1, 0, 0
        self._function: str | None = None
        self._caller: Row | None = None
        self._sequence: list[Row] = []

    def rows(self, start: int, end: int) -> Iterator[Row]:
        self._code.seek(start)
        while self._code.tell() < end:
            opcode = self._code.read(1)[0]
            self._execute(opcode)
            if opcode == _COPY or opcode >= self._header["opcode_base"]:
                file = self._files[self._file - 1] if 0 < self._file <= len(self._files) else ""
                row = Row(file, self._line, self._function, self._caller, self._symbol, self._address, self._files)
                self._sequence.append(row)
                yield row

    def _execute(self, opcode: int) -> None:
        header = self._header
        base, line_range, unit = header["opcode_base"], header["line_range"], header["minimum_instruction_length"]
        if opcode >= base:
            self._line += header["line_base"] + (opcode - base) % line_range
            self._address += (opcode - base) // line_range * unit
        elif opcode == _EXTENDED:
            self._execute_extended()
        elif opcode == _ADVANCE_PC:
            self._address += self._leb128() * unit
        elif opcode == _ADVANCE_LINE:
            self._line += self._leb128(signed=True)
        elif opcode == _SET_FILE:
            self._file = self._leb128()
        elif opcode == _ADD_CONSTANT:
            self._address += (255 - base) // line_range * unit
        elif opcode == _FIXED_ADVANCE:
            self._address += int.from_bytes(self._code.read(2), "little")
        else:
            for _ in range(header["standard_opcode_lengths"][opcode - 1]):
                self._leb128()

    def _execute_extended(self) -> None:
        end = self._leb128() + self._code.tell()
        kind = int.from_bytes(self._code.read(1), "little")
        if kind == _END_SEQUENCE:
            self._start_sequence()
        elif kind == _SET_ADDRESS:
            self._symbol, self._address = self._targets.get(self._code.tell(), (0, 0))
        elif kind == _INLINED_CALL:
            caller, name = self._leb128(), self._leb128()
            self._caller = self._sequence[caller - 1] if 0 < caller <= len(self._sequence) else None
            function = self._names[name : self._names.find(b"\0", name)]
            self._function = os.fsdecode(function) if caller and function else None
        self._code.seek(end)

    def _leb128(self, signed: bool = False) -> int:
        """Reads one number in LEB128, DWARF's encoding with seven bits in each byte."""
        value = shift = 0
        while byte := self._code.read(1):
            value, shift = value | (byte[0] & 0x7F) << shift, shift + 7
            if byte[0] < 0x80:
                return value - (1 << shift) if signed and byte[0] & 0x40 else value
        return value
