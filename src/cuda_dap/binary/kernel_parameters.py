"""Reads where a kernel's arguments and shared memory are, which a cubin says in every kind of build.

pyelftools is slow to import, so import this module only when needed.
"""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from cuda_dap.binary.line_table import section_data

_HAS_LENGTH = 4  # The format of an attribute whose value follows its header.
# NVIDIA's attributes for the place of all parameters, for one of them, and for one of a kernel that has over 4 KiB.
_BANK, _PARAMETER, _LARGE_PARAMETER = 0x0A, 0x17, 0x45
_RESERVED_SHARED_BYTES = 1024


@dataclass(frozen=True)
class Parameter:
    """A parameter's place in constant bank 0, and its type in the PTX, such as `u32` or `ptr`, if that is kept."""

    offset: int
    size: int
    ptx_type: str


@dataclass(frozen=True)
class KernelLayout:
    """The parameters of one kernel, and the address where its own shared memory starts."""

    parameters: tuple[Parameter, ...]
    shared_start: int
    code: bytes

    @property
    def places(self) -> list[tuple[int, int]]:
        return [(parameter.offset, parameter.size) for parameter in self.parameters]


def read_layout(path: str, kernel: str) -> KernelLayout:
    with open(path, "rb") as file:
        image = ELFFile(file)
        places = _places(section_data(image, f".nv.info.{kernel}"))
        types = _ptx_types(section_data(image, ".nv_debug_ptx_txt"), kernel)
        parameters = tuple(Parameter(*place, types.get(index, "")) for index, place in enumerate(places))
        reserves = image.get_section_by_name(".nv.shared.reserved.0") is not None
        return KernelLayout(
            parameters, _RESERVED_SHARED_BYTES if reserves else 0, section_data(image, f".text.{kernel}")
        )


def _places(attributes: bytes) -> list[tuple[int, int]]:
    start, places = None, {}
    for kind, value in _attributes(attributes):
        if kind == _BANK:
            (start,) = struct.unpack_from("<4xH", value)
        elif kind in (_PARAMETER, _LARGE_PARAMETER):
            index, offset, bits = struct.unpack_from("<4xHHI", value)
            places[index] = offset, bits >> 18 if kind == _PARAMETER else bits & 0xFFFF
    return [] if start is None else [(start + offset, size) for _, (offset, size) in sorted(places.items())]


def _attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0
    while position + 4 <= len(data):
        form, kind, number = struct.unpack_from("<BBH", data, position)
        length = number if form == _HAS_LENGTH else 0
        yield kind, data[position + 4 : position + 4 + length]
        position += 4 + length


def _ptx_types(text: bytes, kernel: str) -> dict[int, str]:
    pattern = rf"\.param \.(\w+) (\.ptr )?[^\0]*?\b{re.escape(kernel)}_param_(\d+)"
    return {
        int(index): "ptr" if is_pointer else name.decode()
        for name, is_pointer, index in re.findall(pattern.encode(), text)
    }
