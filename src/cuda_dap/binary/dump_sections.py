"""Finds sections in a GPU core dump, and in the cubins that it holds. cudacoredump.h describes the format."""

import mmap
import struct
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

_HEADER = struct.Struct("<IIQQQQIIQQ")
_TYPE_FIELD, _ADDRESS_FIELD = 4, 16  # Offsets in a section's header, in bytes.

# What reading a corrupt dump can raise.
CORRUPTION = (struct.error, IndexError, OverflowError, ValueError)


class SectionKind(IntEnum):
    """The types of section that we read."""

    SYMBOLS = 2
    MANAGED_MEMORY = 0x80000001
    GLOBAL_MEMORY = 0x80000002
    RELOCATED_IMAGE = 0x80000007
    SMS = 0x8000000B
    BLOCKS = 0x8000000D
    WARPS = 0x8000000E
    LANES = 0x8000000F
    METADATA = 0x80000016


class Section(NamedTuple):
    """A section's header. A table names its parent's section in `link`, and the row of that in `info`."""

    number: int
    header: int  # Where in the file the header is.
    kind: int
    address: int
    offset: int  # It counts from the start of the dump, also for a section of a cubin.
    size: int
    link: int
    info: int
    row_size: int

    @property
    def address_field(self) -> int:
        return self.header + _ADDRESS_FIELD

    @property
    def type_field(self) -> int:
        return self.header + _TYPE_FIELD

    @property
    def rows(self) -> range:
        """The offset of each row of a table."""
        return range(self.offset, self.offset + self.size, self.row_size) if self.row_size else range(0)


class Sections:
    """The sections of the ELF image that starts at an offset in a dump, or of the dump itself."""

    def __init__(self, data: mmap.mmap, start: int = 0) -> None:
        self._data = data
        self._start = start
        table, count = struct.unpack_from("<40xQ12xH", data, start)
        self._table: int = start + table
        self.count: int = count or self.at(0).size  # A count that is too large for the file's header is kept there.

    def at(self, number: int) -> Section:
        header = self._table + number * _HEADER.size
        _, kind, _, address, offset, size, link, info, _, row_size = _HEADER.unpack_from(self._data, header)
        return Section(number, header, kind, address, self._start + offset, size, link, info, row_size)

    def of_kind(self, kind: SectionKind) -> Iterator[Section]:
        """A full GPU's dump has a million sections, so their table is searched rather than parsed."""
        wanted, position, end = struct.pack("<I", kind), self._table, self._table + self.count * _HEADER.size
        while (position := self._data.find(wanted, position + 1, end)) >= 0:
            number, field = divmod(position - self._table, _HEADER.size)
            if field == _TYPE_FIELD:
                yield self.at(number)
