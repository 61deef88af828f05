"""Reads a cubin's symbols and line table. pyelftools is slow to import, so import this module late."""

import io
import os
import re
from dataclasses import dataclass

from elftools.common.utils import struct_parse
from elftools.dwarf.lineprogram import LineProgram
from elftools.dwarf.structs import DWARFStructs
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

_MANAGED = 0x04
_ENTRY = 0x10


@dataclass(frozen=True)
class Symbol:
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
        if isinstance(home := symbol["st_shndx"], int) and symbol["st_size"] and home < len(sections):
            other = raw[index * width + 5]  # pyelftools drops NVIDIA's bits of st_other.
            kind = "other"
            if symbol["st_info"]["type"] == "STT_FUNC":
                kind = "kernel" if other & _ENTRY else "function"
            elif sections[home].startswith(".nv.global") and not other & _MANAGED:
                kind = "__device__"
            elif sections[home] == ".nv.constant3":
                kind = "__constant__"
            found.append(Symbol(index, symbol.name, symbol["st_value"], symbol["st_size"], kind))
    return found


def read_symbols(path: str) -> list[Symbol]:
    with open(path, "rb") as file:
        return symbols(ELFFile(file))


def source_lines(image: ELFFile) -> dict[str, set[int]]:
    """The lines that have code, by file. A -lineinfo cubin has no compile units to find the tables through."""
    section = image.get_section_by_name(".debug_line")
    data = section.data() if section else b""
    stream, structs = io.BytesIO(data), DWARFStructs(little_endian=True, dwarf_format=32, address_size=8)
    lines: dict[str, set[int]] = {}
    offset = 0
    while offset < len(data):
        header = struct_parse(structs.Dwarf_lineprog_header, stream, offset)
        start, end = offset + 10 + header["header_length"], offset + 4 + header["unit_length"]
        folders = [b"", *header["include_directory"]]
        files = [os.fsdecode(os.path.join(folders[entry.dir_index], entry.name)) for entry in header["file_entry"]]
        for entry in LineProgram(header, stream, structs, start, end).get_entries():
            if entry.state and not entry.state.end_sequence and 0 < entry.state.file <= len(files):
                lines.setdefault(files[entry.state.file - 1], set()).add(entry.state.line)
        offset = end
    return lines


def variable_name(symbol: str) -> str:
    """`ns::x` for a variable's symbol, without the namespaces that only make it unique."""
    symbol = re.sub(r"^__nv_static_\d+__\w+?_[0-9a-f]{8}_(?:\d+_)?", "", symbol)
    if not (prefix := re.match(r"_ZN?", symbol)):
        return symbol
    parts, position = [], prefix.end()
    while length := re.compile(r"L?(\d{1,4})").match(symbol, position):
        position = length.end() + int(length[1])
        parts.append(symbol[length.end() : position])
    return "::".join(part for part in parts if not part.startswith(("_INTERNAL_", "_GLOBAL__N_")))
