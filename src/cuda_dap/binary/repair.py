"""Repairs a flaw in the dumps that driver 580 writes.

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
_ADDRESS_FIELD = 16  # The offset of the address in a section header, in bytes.
# The positions of a section header's fields, after `_SECTION` has unpacked it.
_TYPE, _ADDRESS, _OFFSET, _SIZE = 1, 3, 4, 5


def _section_table(data: mmap.mmap, start: int) -> tuple[int, int]:
    """Returns where the section table of the ELF image at `start` is, and how many entries it has."""
    table, count = struct.unpack_from("<40xQ12xH", data, start)
    return start + table, count or _SECTION.unpack_from(data, start + table)[_SIZE]


def _images(data: mmap.mmap) -> Iterator[int]:
    """Yields the offset of each relocated cubin in the dump.

    A full GPU's dump has a million sections, so their table is searched rather than parsed.
    """
    table, count = _section_table(data, 0)
    position = table
    while (position := data.find(_RELOCATED_IMAGE, position + 1, table + count * _SECTION.size)) >= 0:
        if (position - table) % _SECTION.size == 4:
            yield _SECTION.unpack_from(data, position - 4)[_OFFSET]


def needed_patches(fd: int) -> dict[int, bytes]:
    """Returns the bytes to write into the dump, by file offset."""
    patches: dict[int, bytes] = {}
    with mmap.mmap(fd, 0, access=mmap.ACCESS_READ) as data:
        try:
            for image in _images(data):
                patches |= _patches_for_image(data, image)
        except (struct.error, IndexError, OverflowError, ValueError):  # A corrupt dump is left for cuda-gdb to report.
            return {}
    return patches


def _patches_for_image(data: mmap.mmap, image: int) -> dict[int, bytes]:
    """Returns patches that give each code section without an address that of the function which fills it."""
    patches = {}
    table, count = _section_table(data, image)
    sections = list(_SECTION.iter_unpack(data[table : table + count * _SECTION.size]))
    for section in sections:
        if section[_TYPE] != _SYMBOL_TABLE:
            continue
        start = image + section[_OFFSET]
        for _, info, _, index, address, size in _SYMBOL.iter_unpack(data[start : start + section[_SIZE]]):
            fills_section = info & 0xF == _FUNCTION and 0 < index < count and size == sections[index][_SIZE]
            if fills_section and address >= 1 << 32 and not sections[index][_ADDRESS]:
                patches[table + index * _SECTION.size + _ADDRESS_FIELD] = struct.pack("<Q", address)
    return patches
