"""Recovers the PTX of a cubin that was built with -G or -lineinfo, for builds that ship no PTX.

Such a cubin holds its PTX as text, with the lines of `.loc`, `.file` and the debug information blanked. One line table
gives each instruction's line of PTX and another its line of source, and the cubin has the debug information itself.
"""

import io
import os
import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator

from elftools.elf.elffile import ELFFile

from cuda_dap.binary.line_table import Row, line_rows
from cuda_dap.ptx.parser import parse
from cuda_dap.ptx.recover_dwarf import dwarf_sections
from cuda_dap.ptx.syntax import Function, Insertions, Instruction, PtxError

_TEXT_SECTION = ".nv_debug_ptx_txt"
_SECTION = re.compile(r"\.section\s+[\w.]+\s*\{[^}]*\}")


def recover(cubin: bytes) -> str:
    image = ELFFile(io.BytesIO(cubin))
    texts = [section for section in image.iter_sections() if section.name.startswith(_TEXT_SECTION)]
    if len(texts) > 1:
        raise PtxError("It was linked from several files of device code. Build it without -rdc.")
    if not texts:
        raise PtxError("It has no PTX. Build it with an option such as -arch=sm_90, which keeps that.")
    text = os.fsdecode(texts[0].data()).replace("\0", "\n")
    module = parse(_SECTION.sub(lambda section: "\n" * section[0].count("\n"), text))
    line_starts = [0, *(newline.end() for newline in re.finditer("\n", module.text))]
    ptx_rows = list(line_rows(image, ".nv_debug_line_sass"))
    writer = _LocationWriter(module.text, line_starts, _source_rows(image, ptx_rows))
    for function in module.functions:
        writer.add_to(function)
    sections = dwarf_sections(image, module, line_starts, ptx_rows) if module.is_debug else writer.names_section()
    return "\n".join([writer.insertions.apply(module.text), *writer.file_directives(), *sections, ""])


def _source_rows(image: ELFFile, ptx_rows: list[Row]) -> dict[int, Row]:
    """Returns the row of source for each line of PTX that has left code."""
    by_symbol: dict[int, list[Row]] = {}
    for row in line_rows(image):
        by_symbol.setdefault(row.symbol, []).append(row)
    for rows in by_symbol.values():
        rows.sort(key=lambda row: row.address)
    found: dict[int, Row] = {}
    for row in ptx_rows:
        rows = by_symbol.get(row.symbol, [])
        if index := bisect_right(rows, row.address, key=lambda each: each.address):
            found.setdefault(row.line, rows[index - 1])
    return found


class _LocationWriter:
    """Puts the `.loc` directives back."""

    def __init__(self, text: str, line_starts: list[int], rows: dict[int, Row]) -> None:
        self.insertions = Insertions()
        self._text = text
        self._line_starts = line_starts
        self._rows = rows
        # The debug information refers to files by their numbers, so those must stay.
        self._files = list(next((row.files for row in rows.values()), ()))
        self._names: dict[str, str] = {}

    def add_to(self, function: Function) -> None:
        is_first = True
        for group in self._groups(function):
            known = [row for row in map(self._row_of, group) if row and row.file]
            if not known:
                continue
            # An instruction that left no code shares the line of the others that the same `.loc` stood for.
            usual = Counter(known).most_common(1)[0][0]
            written: list[str] = []
            for instruction in group:
                row = self._row_of(instruction)
                lines = self._directives(row if row and row.file else usual, column=0 if is_first else 1)
                if lines != written:
                    start = function.statements[0].start if is_first and not written else instruction.start
                    self.insertions.add(start, lines)
                written = lines
            is_first = False

    def file_directives(self) -> list[str]:
        return [f'.file {number} "{_escaped(path)}"' for number, path in enumerate(self._files, 1)]

    def names_section(self) -> list[str]:
        strings = (f"{label}:\n.b8 {','.join(map(str, os.fsencode(name)))},0" for name, label in self._names.items())
        return [".section .debug_str", "{", *strings, "}"] if self._names else []

    def _groups(self, function: Function) -> Iterator[list[Instruction]]:
        """Yields the stretches of instructions that have no blanked line between them."""
        group: list[Instruction] = []
        for instruction in function.instructions:
            if group and "\n\n" in self._text[group[-1].end : instruction.start]:
                yield group
                group = []
            group.append(instruction)
        yield group

    def _row_of(self, instruction: Instruction) -> Row | None:
        first, last = (bisect_right(self._line_starts, offset) for offset in (instruction.start, instruction.end - 1))
        return next((self._rows[line] for line in range(first, last + 1) if line in self._rows), None)

    def _directives(self, row: Row, column: int) -> list[str]:
        """An inlined line refers to its call, which must have been given before it."""
        directive = f".loc {self._position(row, column)}"
        if not (row.caller and row.inlined_function):
            return [directive]
        label = self._names.setdefault(row.inlined_function, f"$L__info_string{len(self._names)}")
        inlined = f"{directive}, function_name {label}, inlined_at {self._position(row.caller, column + 1)}"
        return [*self._directives(row.caller, column + 1), inlined]

    def _position(self, row: Row, column: int) -> str:
        if row.file not in self._files:
            self._files.append(row.file)
        return f"{self._files.index(row.file) + 1} {row.line} {column}"


def _escaped(path: str) -> str:
    return re.sub(rb'["\\]|[^ -~]', lambda match: b"\\%03o" % match[0][0], os.fsencode(path)).decode()
