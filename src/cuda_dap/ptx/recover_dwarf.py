"""Turns a -G cubin's debug information back into the sections of PTX that it was assembled from.

ptxas copies the bytes, and replaces each label by an address and each local variable's place by an offset in the
frame. Both change when code is added, so they must become labels and names again.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import NamedTuple

from elftools.dwarf.die import DIE
from elftools.elf.elffile import ELFFile
from elftools.elf.sections import SymbolTableSection

from cuda_dap.binary.line_table import Row, relocations, section_data
from cuda_dap.ptx.dwarf_types import name_of, value_of
from cuda_dap.ptx.syntax import Function, Label, Module, PtxError

_SECTIONS = (".debug_loc", ".debug_abbrev", ".debug_info", ".debug_ranges", ".debug_str")
_WIDTHS = {"DW_FORM_ref4": 4, "DW_FORM_data4": 4, "DW_FORM_addr": 8, "DW_FORM_data8": 8, "DW_FORM_ref_addr": 8}
_SECTIONS_OF_OFFSETS = {"DW_AT_location": ".debug_loc+", "DW_AT_stmt_list": ".debug_line+"}
_ABBREVIATIONS_FIELD = 6
_DW_OP_ADDR, _DW_OP_FBREG = 0x03, 0x91
_LOCAL, _PARAMETER, _SHARED = 6, 7, 8  # NVIDIA's address classes.
_DEPOT = re.compile(r"__local_depot\d+")
_UNRECOVERABLE = "Its debug information can't be recovered. Build it with an option such as -arch=sm_90."


class _Item(NamedTuple):
    """A directive that stands for some bytes of a section."""

    size: int
    text: str


def dwarf_sections(image: ELFFile, module: Module, line_starts: list[int], ptx_rows: list[Row]) -> list[str]:
    table = image.get_section_by_name(".symtab")
    if not isinstance(table, SymbolTableSection):
        raise PtxError("Its cubin has no symbols.")
    symbols = _Symbols(table, module, line_starts, ptx_rows)
    lines = []
    for name in _SECTIONS:
        if data := section_data(image, name):
            items = _items_of_info(image, symbols) if name == ".debug_info" else {}
            lines += [f".section {name}", "{", *_directives(data, items | _relocated(image, name, symbols)), "}"]
    return lines


class _Symbols:
    """Gives the text that stands in PTX for a symbol of the cubin plus an offset."""

    def __init__(self, table: SymbolTableSection, module: Module, line_starts: list[int], ptx_rows: list[Row]) -> None:
        symbols = list(table.iter_symbols())
        self._names: list[str] = [symbol.name for symbol in symbols]
        self._sizes = [symbol["st_size"] for symbol in symbols]
        self._text = module.text
        self._shared_variables = set(re.findall(r"\.shared \.align \d+ \.\w+ ([\w$]+)", module.text))
        self._functions = {function.name: function for function in module.functions}
        self._line_starts = line_starts
        self._rows: dict[int, list[Row]] = {}
        for row in ptx_rows:
            self._rows.setdefault(row.symbol, []).append(row)
        self._labels: dict[int, list[tuple[int, str]]] = {}

    def function(self, symbol: int) -> Function | None:
        return self._functions.get(self._names[symbol])

    def of_variable(self, entry: DIE, function: Function | None) -> str | None:
        """Returns the symbol of a variable whose place ptxas has given as a bare number."""
        space, location = value_of(entry, "address_class"), value_of(entry, "location")
        if space == _LOCAL and location[:1] == [_DW_OP_FBREG]:
            if not (depot := function and _DEPOT.search(self._text, function.body_start, function.body_end)):
                raise PtxError(_UNRECOVERABLE)
            return depot[0]
        if location[:1] != [_DW_OP_ADDR]:
            return None
        if space == _SHARED:
            name = value_of(entry, "MIPS_linkage_name", b"").decode() or name_of(entry)
            return name if name in self._shared_variables else None
        parent = entry.get_parent()
        if space == _PARAMETER and function and parent:
            parameters = [each for each in parent.iter_children() if each.tag == "DW_TAG_formal_parameter"]
            if entry in parameters and len(parameters) == function.header.count(".param"):
                return f"{function.name}_param_{parameters.index(entry)}"
        return None

    def text_of(self, symbol: int, offset: int) -> str:
        function = self.function(symbol)
        if not function:
            return f"{self._names[symbol]}+{offset}" if offset else self._names[symbol]
        if symbol not in self._labels:
            self._labels[symbol] = self._labels_by_address(function, self._rows.get(symbol, []))
        labels = self._labels[symbol]
        if not offset:
            return labels[0][1]
        if offset >= self._sizes[symbol]:
            return labels[-1][1]
        # Of the labels at one address, the last comes after every instruction that has left no code.
        index = bisect_right(labels, offset, key=lambda label: label[0]) - 1
        return labels[index if labels[index][0] == offset else min(index + 1, len(labels) - 1)][1]

    def _labels_by_address(self, function: Function, rows: list[Row]) -> list[tuple[int, str]]:
        rows = sorted(rows, key=lambda row: (row.line, row.address))
        labels = []
        for label in function.statements:
            if isinstance(label, Label) and label.is_for_debugging:
                index = bisect_left(rows, bisect_right(self._line_starts, label.start), key=lambda row: row.line)
                labels.append((rows[index].address if index < len(rows) else 1 << 62, label.name))
        if not labels:
            raise PtxError(_UNRECOVERABLE)
        return [(0, labels[0][1]), *sorted(labels[1:], key=lambda label: label[0])]


def _relocated(image: ELFFile, section: str, symbols: _Symbols) -> dict[int, _Item]:
    items = {}
    for offset, (symbol, addend) in relocations(image, section).items():
        text = symbols.text_of(symbol, addend)
        items[offset] = _Item(4, f".b32 {text}") if text.startswith(".debug_") else _Item(8, f".b64 {text}")
    return items


def _items_of_info(image: ELFFile, symbols: _Symbols) -> dict[int, _Item]:
    """ptxas reads this section itself, and crashes unless each field is written with its own width."""
    items: dict[int, _Item] = {}
    targets, function = relocations(image, ".debug_info"), None
    for unit in image.get_dwarf_info(relocate_dwarf_sections=False).iter_CUs():
        items[unit.cu_offset] = _Item(4, f".b32 {unit['unit_length']}")
        items[unit.cu_offset + _ABBREVIATIONS_FIELD] = _Item(4, ".b32 .debug_abbrev")
        for entry in unit.iter_DIEs():
            if entry.tag == "DW_TAG_subprogram" and (start := entry.attributes.get("DW_AT_low_pc")):
                function = symbols.function(targets.get(start.offset, (0, 0))[0])
            for attribute in entry.attributes.values():
                if size := _WIDTHS.get(attribute.form):
                    section = _SECTIONS_OF_OFFSETS.get(str(attribute.name), "")
                    items[attribute.offset] = _Item(size, f".b{size * 8} {section}{attribute.raw_value}")
            location = entry.attributes.get("DW_AT_location")
            if location and location.form == "DW_FORM_block1" and (name := symbols.of_variable(entry, function)):
                items[location.offset + 1] = _Item(1, f".b8 {_DW_OP_ADDR}")
                items[location.offset + 2] = _Item(8, f".b64 {name}")
    return items


def _directives(data: bytes, items: dict[int, _Item]) -> Iterator[str]:
    copied = 0
    for offset, item in sorted(items.items()):
        yield from _bytes(data[copied:offset])
        yield item.text
        copied = offset + item.size
    yield from _bytes(data[copied:])


def _bytes(data: bytes) -> Iterator[str]:
    return (f".b8 {byte}" for byte in data)
