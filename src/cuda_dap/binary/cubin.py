"""Reads a cubin's symbols and line table. pyelftools is slow to import, so import this module only when needed."""

import os
import re
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from cuda_dap.binary.line_table import line_rows

# NVIDIA's flags in a symbol's st_other field.
_MANAGED = 0x04
_ENTRY = 0x10


@dataclass(frozen=True)
class Symbol:
    """A function or variable in a cubin. `index` is its position in the symbol table."""

    index: int
    name: str
    address: int
    size: int
    kind: str  # kernel, function, __device__, __constant__ or other
    section: str = ""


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
            kind, section = "other", sections[section_index]
            if symbol["st_info"]["type"] == "STT_FUNC":
                kind = "kernel" if other & _ENTRY else "function"
            elif section.startswith(".nv.global") and not other & _MANAGED:
                kind = "__device__"
            elif section == ".nv.constant3":
                kind = "__constant__"
            found.append(Symbol(index, symbol.name, symbol["st_value"], symbol["st_size"], kind, section))
    return found


def read_symbols(path: str) -> list[Symbol]:
    with open(path, "rb") as file:
        return symbols(ELFFile(file))


def read_shared_variables(path: str, kernel: str) -> list[Symbol]:
    """Returns a kernel's variables in shared memory. Only -G keeps their symbols."""
    with open(path, "rb") as file:
        return [symbol for symbol in symbols(ELFFile(file)) if symbol.section == f".nv.shared.{kernel}"]


def read_uses(path: str, section: str, name: str) -> list[int]:
    """Returns the offsets in a code section that refer to a symbol with `name` in its own.

    That tells what a call goes to, where the disassembly shows only an address that is filled in at load time.
    """
    with open(path, "rb") as file:
        image = ELFFile(file)
        relocations = image.get_section_by_name(f".rela{section}") or image.get_section_by_name(f".rel{section}")
        if not isinstance(relocations, RelocationSection):
            return []
        indices = {symbol.index for symbol in symbols(image) if name in symbol.name}
        return [each["r_offset"] for each in relocations.iter_relocations() if each["r_info_sym"] in indices]


def source_lines(image: ELFFile) -> dict[str, set[int]]:
    lines: dict[str, set[int]] = {}
    for row in line_rows(image):
        if row.file:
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


def kernel_name(symbol: str) -> str:
    """Returns a kernel's name without its parameters, for places that have no cuda-gdb to ask."""
    if length := re.match(r"_ZL?(\d+)", symbol):  # Outside a namespace, the parameters' types follow at once.
        return symbol[length.end() :][: int(length[1])]
    return variable_name(symbol) or symbol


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
