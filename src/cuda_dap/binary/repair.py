"""Mends a flaw of dumps written by driver 580.

When a module's kernels were loaded one by one, only the last keeps its code section's address. The others' symbols
are right, but cuda-gdb finds neither their names nor their instructions.
"""

import mmap
import struct
from collections.abc import Iterator

_RELOCATED_IMAGE = struct.pack("<I", 0x80000007)
_SECTION = struct.Struct("<IIQQQQIIQQ")
_SYMBOL = struct.Struct("<IBBHQQ")
_SYMBOL_TABLE = 2
_FUNCTION = 2
_ADDRESS_FIELD = 16


def _section_table(data: mmap.mmap, start: int) -> tuple[int, int]:
    table, count = struct.unpack_from("<40xQ12xH", data, start)
    return start + table, count or _SECTION.unpack_from(data, start + table)[5]


def _images(data: mmap.mmap) -> Iterator[int]:
    """A full GPU's dump has a million sections, so their table is searched rather than parsed."""
    table, count = _section_table(data, 0)
    position = table
    while (position := data.find(_RELOCATED_IMAGE, position + 1, table + count * _SECTION.size)) >= 0:
        if (position - table) % _SECTION.size == 4:
            yield _SECTION.unpack_from(data, position - 4)[4]


def needed_patches(fd: int) -> dict[int, bytes]:
    """The bytes to write, by file offset."""
    patches: dict[int, bytes] = {}
    with mmap.mmap(fd, 0, access=mmap.ACCESS_READ) as data:
        try:
            for image in _images(data):
                table, count = _section_table(data, image)
                sections = list(_SECTION.iter_unpack(data[table : table + count * _SECTION.size]))
                for symbols in (section for section in sections if section[1] == _SYMBOL_TABLE):
                    start = image + symbols[4]
                    for _, info, _, home, address, size in _SYMBOL.iter_unpack(data[start : start + symbols[5]]):
                        whole_section = info & 0xF == _FUNCTION and 0 < home < count and size == sections[home][5]
                        if whole_section and address >= 1 << 32 and not sections[home][3]:
                            patches[table + home * _SECTION.size + _ADDRESS_FIELD] = struct.pack("<Q", address)
        except (struct.error, IndexError, OverflowError, ValueError):  # cuda-gdb will judge a corrupt dump.
            return {}
    return patches
