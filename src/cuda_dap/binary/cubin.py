"""Reads a cubin's symbols and line table. pyelftools is slow to import, so import this module only when needed."""

import io
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from elftools.common.utils import struct_parse
from elftools.dwarf.structs import DWARFStructs
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

# NVIDIA's flags in a symbol's st_other field.
_MANAGED = 0x04
_ENTRY = 0x10
# The opcodes of a DWARF line program, and the kinds of extended opcode. The last is NVIDIA's own.
_EXTENDED, _COPY, _ADVANCE_LINE, _SET_FILE, _FIXED_ADVANCE = 0, 1, 3, 4, 9
_END_SEQUENCE, _INLINED_CALL = 1, 0x90


@dataclass(frozen=True)
class Symbol:
    """A function or variable in a cubin. `index` is its position in the symbol table."""

    index: int
    name: str
    address: int
    size: int
    kind: str  # kernel, function, __device__, __constant__ or other


def symbols(image: ELFFile) -> list[Symbol]:
    table = image.get_section_by_name(".symtab")
    if not isinstance(table, SymbolTableSection):
        return []
    sections = [section.name for section in image.iter_sections()]
    raw, width = table.data(), table["sh_entsize"]
    found = []
    for index, symbol in enumerate(table.iter_symbols()):
        if isinstance(section_index := symbol["st_shndx"], int) and symbol["st_size"] and section_index < len(sections):
            other = raw[index * width + 5]  # pyelftools drops NVIDIA's bits of st_other.
            kind = "other"
            if symbol["st_info"]["type"] == "STT_FUNC":
                kind = "kernel" if other & _ENTRY else "function"
            elif sections[section_index].startswith(".nv.global") and not other & _MANAGED:
                kind = "__device__"
            elif sections[section_index] == ".nv.constant3":
                kind = "__constant__"
            found.append(Symbol(index, symbol.name, symbol["st_value"], symbol["st_size"], kind))
    return found


def read_symbols(path: str) -> list[Symbol]:
    with open(path, "rb") as file:
        return symbols(ELFFile(file))


@dataclass(frozen=True)
class Row:
    """A source line that has code, and the inlined function that this code belongs to, if any."""

    file: str
    line: int
    inlined_function: str | None


def line_rows(image: ELFFile) -> Iterator[Row]:
    """Yields every source line that has code.

    We run the line program ourselves, because pyelftools needs compile units, which -lineinfo omits, and skips the
    names of inlined functions.
    """
    data, names = _section_data(image, ".debug_line"), _section_data(image, ".debug_str")
    stream, structs = io.BytesIO(data), DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
    offset = 0
    while offset < len(data):
        header = struct_parse(structs.Dwarf_lineprog_header, stream, offset)
        start, offset = offset + 10 + header["header_length"], offset + 4 + header["unit_length"]
        # NVIDIA's header ends with the offset in .debug_str where this table's function names start.
        names_start = int.from_bytes(data[start - 4 : start], "little") if stream.tell() <= start - 4 else 0
        folders = [b"", *header["include_directory"]]
        files = [os.fsdecode(os.path.join(folders[entry.dir_index], entry.name)) for entry in header["file_entry"]]
        for file, line, name in _run_line_program(iter(data[start:offset]), header):
            if 0 < file <= len(files):
                function = None if name is None else names[names_start + name : names.find(b"\0", names_start + name)]
                yield Row(files[file - 1], line, os.fsdecode(function) if function else None)


def _section_data(image: ELFFile, name: str) -> bytes:
    section = image.get_section_by_name(name)
    return section.data() if section else b""


def _run_line_program(code: Iterator[int], header: Any) -> Iterator[tuple[int, int, int | None]]:
    """Yields each row of a line table: its file's number, its line, and the offset of its inlined function's name."""
    file, line, name = 1, 1, None
    for opcode in code:
        if opcode >= header["opcode_base"]:
            line += header["line_base"] + (opcode - header["opcode_base"]) % header["line_range"]
        elif opcode == _EXTENDED:
            operands = iter(bytes(islice(code, _leb128(code))))
            kind = next(operands, None)
            if kind == _END_SEQUENCE:
                file, line, name = 1, 1, None
            elif kind == _INLINED_CALL:
                caller, offset = _leb128(operands), _leb128(operands)
                name = offset if caller else None
        elif opcode == _ADVANCE_LINE:
            line += _leb128(code, signed=True)
        elif opcode == _SET_FILE:
            file = _leb128(code)
        else:
            _skip_operands(code, opcode, header)
        if opcode == _COPY or opcode >= header["opcode_base"]:
            yield file, line, name


def _skip_operands(code: Iterator[int], opcode: int, header: Any) -> None:
    if opcode == _FIXED_ADVANCE:  # Its operand has two bytes. Those of all other standard opcodes are LEB128 numbers.
        next(code, 0)
        next(code, 0)
    else:
        for _ in range(header["standard_opcode_lengths"][opcode - 1]):
            _leb128(code)


def _leb128(code: Iterator[int], signed: bool = False) -> int:
    """Reads one number in LEB128, DWARF's encoding with seven bits in each byte."""
    value = shift = byte = 0
    for byte in code:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            break
    return value - (1 << shift) if signed and byte & 0x40 else value


def source_lines(image: ELFFile) -> dict[str, set[int]]:
    lines: dict[str, set[int]] = {}
    for row in line_rows(image):
        lines.setdefault(row.file, set()).add(row.line)
    return lines


def read_inlined_names(path: str) -> dict[tuple[str, int], set[str]]:
    """Returns the inlined functions that have code on each line, by file and line."""
    names: dict[tuple[str, int], set[str]] = {}
    with open(path, "rb") as file:
        for row in line_rows(ELFFile(file)):
            if row.inlined_function:
                names.setdefault((os.path.normpath(row.file), row.line), set()).add(row.inlined_function)
    return names


def variable_name(symbol: str) -> str:
    """Returns a name such as `ns::x` for a variable's symbol, without the namespaces that only make it unique."""
    symbol = re.sub(r"^__nv_static_\d+__\w+?_[0-9a-f]{8}_(?:\d+_)?", "", symbol)
    if not (prefix := re.match(r"_ZN?", symbol)):
        return symbol
    parts, position = [], prefix.end()
    while length := re.compile(r"L?(\d{1,4})").match(symbol, position):
        position = length.end() + int(length[1])
        parts.append(symbol[length.end() : position])
    return "::".join(part for part in parts if not part.startswith(("_INTERNAL_", "_GLOBAL__N_")))
