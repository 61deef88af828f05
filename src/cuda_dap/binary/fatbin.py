"""The headers of a fatbin, the container that holds a module's code for several architectures."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass

MAGIC = b"\x50\xed\x55\xba"
WRAPPER_MAGIC = b"\xb1\x43\x62\x46"  # The runtime passes the driver a small struct that points at the fatbin.
HEADER_BYTES = 16
ENTRY_BYTES = 48
SYCL_SECTION = "__CLANG_OFFLOAD_BUNDLE__sycl-nvptx64"  # cuobjdump doesn't look for fatbins there.

_HEADER = struct.Struct("<6xHQ")
_NAME_LENGTH = struct.Struct("<52xI")
# The version and the header's size follow the magic number.
_START = re.compile(re.escape(MAGIC + b"\x01\x00\x10\x00"))
_ENTRY = struct.Struct("<H2xIQ24xQ")
_LTO_KIND, _DEBUG_FLAG = 8, 2


@dataclass(frozen=True)
class Entry:
    """What the header of one image in a fatbin says. The header is never compressed, unlike the image."""

    is_debug: bool
    is_for_lto: bool  # Whether it is the intermediate code of -dlto, from which the linker makes the kernels.


def find_all(data: bytes) -> Iterator[bytes]:
    for start in _START.finditer(data):
        yield data[start.start() : start.start() + size_of(data[start.start() : start.start() + HEADER_BYTES])]


def entries(fatbin: bytes) -> Iterator[Entry]:
    position = HEADER_BYTES
    while position < len(fatbin):
        kind, header, payload, flags = _ENTRY.unpack_from(fatbin, position)
        yield Entry(bool(flags & _DEBUG_FLAG), kind == _LTO_KIND)
        position += max(header + payload, ENTRY_BYTES)


def size_of(head: bytes) -> int:
    header_size, rest = _HEADER.unpack_from(head)
    return int(header_size + rest)


def has_source_name(head: bytes) -> bool:
    """Whether its first entry has the name of its source file, which nvcc records only with -G or -lineinfo."""
    return bool(_NAME_LENGTH.unpack_from(head)[0])
