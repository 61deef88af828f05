"""Turns DWARF's entries for types into those of `c_types.py`."""

import math
from typing import Any

from elftools.dwarf.die import DIE

from cuda_dap.ptx.c_types import VOID, Category, CType, Member, NotCompilable

_ALIASES = ("DW_TAG_typedef", "DW_TAG_const_type", "DW_TAG_volatile_type", "DW_TAG_restrict_type")
STRUCTS = ("DW_TAG_structure_type", "DW_TAG_class_type", "DW_TAG_union_type")
_ENCODINGS = {
    2: Category.BOOL,
    4: Category.FLOAT,
    5: Category.SIGNED,
    6: Category.SIGNED,
    7: Category.UNSIGNED,
    8: Category.UNSIGNED,
}
_POINTERS = {
    "DW_TAG_pointer_type": Category.POINTER,
    "DW_TAG_reference_type": Category.REFERENCE,
    "DW_TAG_rvalue_reference_type": Category.REFERENCE,
}
_SHORT_FLOATS = {"__half": Category.HALF, "__nv_bfloat16": Category.BFLOAT16}
_PLUS_CONSTANT = 0x23
_GENERIC_CLASSES = (0, 12)


def described_by(entry: DIE) -> DIE:
    """Returns the entry that has the name and type, which for an inlined copy or a definition is another one."""
    for link in ("DW_AT_abstract_origin", "DW_AT_specification"):
        if link in entry.attributes:
            return described_by(entry.get_DIE_from_attribute(link))
    return entry


def value_of(entry: DIE, attribute: str, default: Any = None) -> Any:
    found = entry.attributes.get(f"DW_AT_{attribute}")
    return found.value if found else default


def name_of(entry: DIE) -> str:
    name: bytes = value_of(entry, "name") or value_of(described_by(entry), "name", b"")
    return name.decode(errors="replace")


def type_of(entry: DIE) -> CType:
    """Returns the type of a variable or member, or the one that a type is made from."""
    owner = entry if "DW_AT_type" in entry.attributes else described_by(entry)
    return as_type(owner.get_DIE_from_attribute("DW_AT_type")) if "DW_AT_type" in owner.attributes else VOID


def as_type(entry: DIE) -> CType:
    size = value_of(entry, "byte_size", 0)
    if entry.tag in _ALIASES or (entry.tag == "DW_TAG_enumeration_type" and "DW_AT_type" in entry.attributes):
        return type_of(entry)
    if entry.tag in _POINTERS and value_of(entry, "address_class", 0) in _GENERIC_CLASSES:
        return CType(_POINTERS[str(entry.tag)], 8, type_of(entry))
    if entry.tag == "DW_TAG_array_type":
        return _array(entry)
    if entry.tag in STRUCTS:
        category = _SHORT_FLOATS.get(name_of(entry), Category.STRUCT)
        return CType(category, size, find_member=lambda name: _member(entry, name))
    if entry.tag == "DW_TAG_enumeration_type" and size in (1, 2, 4, 8):
        return CType(Category.SIGNED, size)
    category = _ENCODINGS.get(value_of(entry, "encoding"), Category.OTHER)
    is_supported = size in ((4, 8) if category is Category.FLOAT else (1, 2, 4, 8))
    return CType(category if is_supported else Category.OTHER, size)


def _array(entry: DIE) -> CType:
    type = type_of(entry)
    for dimension in reversed(list(entry.iter_children())):
        count = value_of(dimension, "count", value_of(dimension, "upper_bound", -1) + 1)
        type = CType(Category.ARRAY, math.prod((count, type.size)), type)
    return type


def _member(struct: DIE, name: str) -> Member | None:
    children = [child for child in struct.iter_children() if child.tag in ("DW_TAG_member", "DW_TAG_inheritance")]
    for child in children:
        if child.tag == "DW_TAG_member" and name_of(child) == name:
            return Member(type_of(child), _offset_of(child))
    # nvcc gives a base class as a member whose name starts with `__b_`.
    for child in children:
        is_inherited = child.tag == "DW_TAG_inheritance" or not name_of(child) or name_of(child).startswith("__b_")
        if is_inherited and (inner := type_of(child).find_member(name)):
            return Member(inner.type, _offset_of(child) + inner.offset)
    return None


def _offset_of(member: DIE) -> int:
    location = value_of(member, "data_member_location")
    if "DW_AT_bit_size" in member.attributes:
        raise NotCompilable(f"`{name_of(member)}` is a bit-field")
    if isinstance(location, int):
        return location
    if not location or location[0] != _PLUS_CONSTANT:
        raise NotCompilable(f"`{name_of(member)}` has no fixed place in its object")
    return sum((byte & 0x7F) << (7 * index) for index, byte in enumerate(location[1:]))
