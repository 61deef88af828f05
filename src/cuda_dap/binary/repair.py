"""Repairs a temporary copy of a dump, so that every cuda-gdb can read it.

There are two flaws. When a module's kernels were loaded one by one, driver 580 gives only the last its code section's
address, and cuda-gdb finds neither the names nor the instructions of the others. And for an exception whose warp has
exited, cuda-gdb 13.1 and 13.2 abort, and earlier versions blame some other warp.
"""

import mmap
import os
import struct
import tempfile
from typing import BinaryIO

from cuda_dap.binary.dump_records import ExitedFault
from cuda_dap.binary.dump_sections import Section, SectionKind, Sections
from cuda_dap.system import limits

Patches = dict[int, bytes]  # The bytes to write, by their offset in the file.

_SYMBOL = struct.Struct("<IBBHQQ")
_FUNCTION = 2
_CHUNK = 4 * limits.MIB


def missing_addresses(data: mmap.mmap) -> Patches:
    """Returns patches that give each code section without an address that of the function which fills it."""
    patches = {}
    for image in Sections(data).of_kind(SectionKind.RELOCATED_IMAGE):
        sections = Sections(data, image.offset)
        for table in sections.of_kind(SectionKind.SYMBOLS):
            for _, info, _, number, address, size in _SYMBOL.iter_unpack(
                data[table.offset : table.offset + table.size]
            ):
                if info & 0xF != _FUNCTION or not 0 < number < sections.count or address < 1 << 32:
                    continue
                code = sections.at(number)
                if code.size == size and not code.address:
                    patches[code.address_field] = struct.pack("<Q", address)
    return patches


def hiding(faults: list[ExitedFault]) -> Patches:
    """Returns patches that keep these exceptions from cuda-gdb. We explain them ourselves."""
    return {fault.field: bytes(4) for fault in faults}


def global_memory(data: mmap.mmap) -> list[Section]:
    sections = Sections(data)
    return [*sections.of_kind(SectionKind.GLOBAL_MEMORY), *sections.of_kind(SectionKind.MANAGED_MEMORY)]


def copy_of(data: mmap.mmap, left_out: list[Section]) -> BinaryIO:
    """Returns a temporary copy of a dump. The sections that are left out take no room, and cuda-gdb ignores them."""
    copy = tempfile.TemporaryFile()  # noqa: SIM115
    gaps = sorted((section.offset, section.offset + section.size) for section in left_out)
    position = 0
    for start, end in [*gaps, (len(data), len(data))]:
        copy.seek(position)
        for offset in range(position, start, _CHUNK):
            copy.write(data[offset : min(offset + _CHUNK, start)])
        position = end
    copy.flush()
    apply(copy, {section.type_field: bytes(4) for section in left_out})
    return copy


def apply(file: BinaryIO, patches: Patches) -> None:
    for offset, data in patches.items():
        os.pwrite(file.fileno(), data, offset)
