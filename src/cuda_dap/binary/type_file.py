"""Makes an ELF file whose debug information has CUDA's own types and nothing else.

A program's debug information has only the types that it uses. With this file loaded, a cast can name the others.
"""

import platform
import struct

_SIGNED, _UNSIGNED, _FLOAT = 0x05, 0x07, 0x04  # DWARF's encodings of base types.
# The prefix of each family of vector types, with the name, size and encoding of its elements.
_ELEMENTS = {
    "char": ("signed char", 1, _SIGNED),
    "uchar": ("unsigned char", 1, _UNSIGNED),
    "short": ("short", 2, _SIGNED),
    "ushort": ("unsigned short", 2, _UNSIGNED),
    "int": ("int", 4, _SIGNED),
    "uint": ("unsigned int", 4, _UNSIGNED),
    "long": ("long", 8, _SIGNED),
    "ulong": ("unsigned long", 8, _UNSIGNED),
    "longlong": ("long long", 8, _SIGNED),
    "ulonglong": ("unsigned long long", 8, _UNSIGNED),
    "float": ("float", 4, _FLOAT),
    "double": ("double", 8, _FLOAT),
}
# cuda-gdb takes a struct with one of these names for a float. The numbers are their sizes.
_SMALL_FLOATS = {"__half": 2, "__nv_bfloat16": 2, "__nv_fp8_e4m3": 1, "__nv_fp8_e5m2": 1}
_PAIRS = {"__half2": "__half", "__nv_bfloat162": "__nv_bfloat16"}
_ALIASES = {
    **{name.lstrip("_"): name for name in ("__half", "__half2", "__nv_bfloat16", "__nv_bfloat162")},
    **{f"int{8 * size}_t": name for name, size, encoding in _ELEMENTS.values() if encoding == _SIGNED},
    **{f"uint{8 * size}_t": name for name, size, encoding in _ELEMENTS.values() if encoding == _UNSIGNED},
    "size_t": "unsigned long",
}
_VECTORS = {f"{prefix}{count}": (_ELEMENTS[prefix][0], count) for prefix in _ELEMENTS for count in (1, 2, 3, 4)}

NAMES = frozenset([*_SMALL_FLOATS, *_PAIRS, *_ALIASES, *_VECTORS])

_UNIT, _BASE, _STRUCT, _MEMBER, _TYPEDEF = range(1, 6)
_NAME, _SIZE, _TYPE = b"\x03\x08", b"\x0b\x0b", b"\x49\x13"  # DWARF's attributes, each with its form.
_LANGUAGE, _ENCODING, _OFFSET = b"\x13\x0b", b"\x3e\x0b", b"\x38\x0b"
# Each kind of entry has DWARF's tag, whether it has children, and its attributes.
_KINDS = {
    _UNIT: (0x11, True, _NAME + _LANGUAGE),
    _BASE: (0x24, False, _NAME + _SIZE + _ENCODING),
    _STRUCT: (0x13, True, _NAME + _SIZE),
    _MEMBER: (0x0D, False, _NAME + _TYPE + _OFFSET),
    _TYPEDEF: (0x16, False, _NAME + _TYPE),
}
_CPLUSPLUS = 4
_MACHINES = {"x86_64": 62, "aarch64": 183}  # ELF's numbers for those that cuda-gdb runs on.
_UNIT_HEADER = struct.Struct("<IHIB")
_FILE_HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
_SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")


class _Entries:
    """The entries of one unit of debug information, as they are written."""

    def __init__(self) -> None:
        self.data = bytearray()
        self._references: dict[str, bytes] = {}
        self._sizes: dict[str, int] = {}
        self._add(_UNIT, "cuda-dap", bytes([_CPLUSPLUS]))

    def add_base(self, name: str, size: int, encoding: int) -> None:
        self._note_type(name, size)
        self._add(_BASE, name, bytes([size, encoding]))

    def add_struct(self, name: str, element: str, members: str) -> None:
        step = self._sizes[element]
        self._note_type(name, step * len(members))
        self._add(_STRUCT, name, bytes([step * len(members)]))
        for index, member in enumerate(members):
            self._add(_MEMBER, member, self._references[element] + bytes([step * index]))
        self.data.append(0)

    def add_alias(self, name: str, target: str) -> None:
        self._add(_TYPEDEF, name, self._references[target])

    def _note_type(self, name: str, size: int) -> None:
        self._references[name] = struct.pack("<I", _UNIT_HEADER.size + len(self.data))
        self._sizes[name] = size

    def _add(self, kind: int, name: str, other_attributes: bytes) -> None:
        self.data += bytes([kind]) + name.encode() + b"\0" + other_attributes


def contents() -> bytes:
    abbreviations = b"".join(
        bytes([kind, tag, has_children]) + attributes + b"\0\0"
        for kind, (tag, has_children, attributes) in _KINDS.items()
    )
    return _elf({".debug_info": _debug_info(), ".debug_abbrev": abbreviations + b"\0"})


def _debug_info() -> bytes:
    entries = _Entries()
    for name, size, encoding in _ELEMENTS.values():
        entries.add_base(name, size, encoding)
    for name, size in _SMALL_FLOATS.items():
        entries.add_struct(name, "unsigned short" if size == 2 else "unsigned char", "x")
        entries.add_alias(name, name)  # cuda-gdb makes no symbol for such a struct, not even in the program's own.
    for name, element in _PAIRS.items():
        entries.add_struct(name, element, "xy")
    for name, (element, count) in _VECTORS.items():
        entries.add_struct(name, element, "xyzw"[:count])
    for name, target in _ALIASES.items():
        entries.add_alias(name, target)
    body = bytes(entries.data) + b"\0"
    return _UNIT_HEADER.pack(_UNIT_HEADER.size - 4 + len(body), 4, 0, 8) + body


def _elf(sections: dict[str, bytes]) -> bytes:
    """Returns a relocatable file for this machine. cuda-gdb takes the size of pointers from that."""
    names = b"\0" + b"".join(name.encode() + b"\0" for name in [*sections, ".shstrtab"])
    body, headers = b"", bytes(_SECTION_HEADER.size)
    for name, data in {**sections, ".shstrtab": names}.items():
        kind, offset = 3 if data is names else 1, _FILE_HEADER.size + len(body)
        headers += _SECTION_HEADER.pack(names.index(name.encode()), kind, 0, 0, offset, len(data), 0, 0, 1, 0)
        body += data
    count, table = len(sections) + 2, _FILE_HEADER.size + len(body)
    sizes = (_FILE_HEADER.size, 0, 0, _SECTION_HEADER.size)
    start = (b"\x7fELF\2\1\1", 1, _MACHINES[platform.machine()], 1, 0, 0, table, 0)
    return _FILE_HEADER.pack(*start, *sizes, count, count - 1) + body + headers
