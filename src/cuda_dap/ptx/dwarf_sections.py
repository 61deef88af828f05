"""Gives pyelftools the debug information of a PTX module, which has it as text with labels in it.

A label's address is taken to be its offset in the module's text, so it compares directly with an instruction's.
Variables get made-up addresses above those.
"""

import inspect
import io
import re
from typing import Any

from elftools.dwarf.dwarfinfo import DebugSectionDescriptor, DwarfConfig, DWARFInfo

from cuda_dap.ptx.syntax import Label, Module

_FIRST_SYMBOL = 1 << 48
_SYMBOL_SPACING = 1 << 32
_DATA = re.compile(r"\.b(8|16|32|64)\s+([^\n]+)")
_NEEDED = ("info", "abbrev", "loc", "str", "ranges")


class DwarfSections:
    """The debug information of one module, and the symbols that its addresses stand for."""

    def __init__(self, module: Module) -> None:
        statements = (statement for function in module.functions for statement in function.statements)
        self._labels = {each.name: each.start for each in statements if isinstance(each, Label)}
        self._symbols: dict[str, int] = {}
        # pyelftools wants every section named, and each of its releases knows more of them.
        names = [name for name in inspect.signature(DWARFInfo).parameters if name.endswith("_sec")]
        sections: dict[str, Any] = dict.fromkeys(names)
        for name in _NEEDED:
            if data := self._bytes_of(module.sections.get(f".debug_{name}", "")):
                sections[f"debug_{name}_sec"] = DebugSectionDescriptor(io.BytesIO(data), name, 0, len(data), 0)
        self.info = DWARFInfo(DwarfConfig(True, "x64", 8), **sections)

    def symbol_at(self, address: int) -> tuple[str, int] | None:
        """Returns the variable and the offset in it that an address stands for, if it stands for one."""
        index, offset = divmod(address - _FIRST_SYMBOL, _SYMBOL_SPACING)
        return (list(self._symbols)[index], offset) if 0 <= index < len(self._symbols) else None

    def _bytes_of(self, section: str) -> bytes:
        data = bytearray()
        for bits, items in _DATA.findall(section):
            if bits == "8" and items.isdigit():  # Nearly every line is like this.
                data.append(int(items) % 256)
                continue
            for item in items.split(","):
                value = sum(self._value_of(term.strip()) for term in item.split("+"))
                data += (value % (1 << int(bits))).to_bytes(int(bits) // 8, "little")
        return bytes(data)

    def _value_of(self, term: str) -> int:
        if re.fullmatch(r"-?(\d+|0x[0-9a-fA-F]+)", term):
            return int(term, 16 if "x" in term else 10)
        if term.startswith(".debug_"):
            return 0
        if term in self._labels:
            return self._labels[term]
        return _FIRST_SYMBOL + _SYMBOL_SPACING * self._symbols.setdefault(term, len(self._symbols))
