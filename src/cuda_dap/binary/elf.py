"""Just enough ELF to tell what a file is, without the cost of importing a full reader."""

import mmap
import os
import struct
from dataclasses import dataclass
from typing import BinaryIO

MAGIC = b"\x7fELF"
CORE = 4
CUDA = 190
DUMP_SUFFIXES = (".nvcudmp", ".nvcudmp.xz", ".nvcudmp.gz")

_HEADER = struct.Struct("<16xHH20xQ10xHHH")
_SECTION = struct.Struct("<24xQQI20x")
_TYPED_SECTION = struct.Struct("<4xI16xQQ24x")
_STRING_TABLE = 3
_MAX_NAMES = 256 * 1024 * 1024


class Truncated(Exception):
    """The file ends before data that its headers point to. `needed` is the least size that it should have."""

    def __init__(self, needed: int) -> None:
        self.needed = needed


@dataclass(frozen=True)
class Outline:
    """An ELF file's type, its machine, and the string table with its sections' names."""

    kind: int
    machine: int
    section_names: bytes

    def has_section(self, prefix: str) -> bool:
        return prefix.encode() in self.section_names


def outline(file: BinaryIO) -> Outline | None:
    """Returns the file's outline, or None if it is not a 64-bit ELF file."""
    size = os.fstat(file.fileno()).st_size

    def read(offset: int, length: int) -> bytes:
        if offset + length > size:
            raise Truncated(offset + length)
        file.seek(offset)
        return file.read(length)

    file.seek(0)
    if file.read(5) != MAGIC + b"\2":
        return None
    kind, machine, table, _, count, names_index = _HEADER.unpack(read(0, _HEADER.size))
    if not table:
        return Outline(kind, machine, b"")
    # A count or index that is too large for the header is stored in the first section's entry.
    _, big_count, big_index = _SECTION.unpack(read(table, _SECTION.size))
    read(table + (count or big_count) * _SECTION.size, 0)  # This only checks that the whole table is there.
    names_index = big_index if names_index == 0xFFFF else names_index
    offset, length, _ = _SECTION.unpack(read(table + names_index * _SECTION.size, _SECTION.size))
    return Outline(kind, machine, read(offset, min(length, _MAX_NAMES)))


def outline_of(path: str) -> Outline | None:
    """Returns None for a file that is missing, incomplete or of another kind."""
    try:
        with open(path, "rb") as file:
            return outline(file)
    except (OSError, Truncated):
        return None


def has_section(path: str, prefix: str) -> bool:
    found = outline_of(path)
    return bool(found and found.has_section(prefix))


def mentions(path: str, text: str) -> bool:
    """Whether the text is in the name of any symbol, or of a library that the file needs."""
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            _, _, table, _, count, _ = _HEADER.unpack_from(data)
            sections = _TYPED_SECTION.iter_unpack(data[table : table + count * _TYPED_SECTION.size])
            tables = [(offset, offset + size) for kind, offset, size in sections if kind == _STRING_TABLE]
            return any(data.find(text.encode(), start, end) >= 0 for start, end in tables)
    except (OSError, ValueError, struct.error):
        return False


def contains(path: str, text: str) -> bool:
    try:
        with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
            return data.find(os.fsencode(text)) >= 0
    except (OSError, ValueError):
        return False


def links_to(path: str | None, library: str) -> bool:
    """Whether a program names the library.

    Only the start of the file is searched, where the dynamic strings with the libraries' names are.
    """
    try:
        with open(path or "", "rb") as file:
            return library.encode() in file.read(4 * 1024 * 1024)
    except OSError:
        return False
