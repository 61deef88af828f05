"""The headers of a fatbin, the container that holds a module's code for several architectures."""

import struct

MAGIC = b"\x50\xed\x55\xba"
WRAPPER_MAGIC = b"\xb1\x43\x62\x46"  # The runtime passes the driver a small struct that points at the fatbin.
HEADER_BYTES = 16
ENTRY_BYTES = 48

_HEADER = struct.Struct("<6xHQ")
_NAME_LENGTH = struct.Struct("<52xI")


def size_of(head: bytes) -> int:
    header_size, rest = _HEADER.unpack_from(head)
    return int(header_size + rest)


def has_source_name(head: bytes) -> bool:
    """Whether its first entry has the name of its source file, which nvcc records only with -G or -lineinfo."""
    return bool(_NAME_LENGTH.unpack_from(head)[0])
