"""Asks for an expression's type, and tells from a type's name what kind of type it is. MI gives only names."""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.values.syntax import Expression, Kind

_SPACE = re.compile(r"@(global|generic|shared|local|constant)\b")


async def type_of(snapshot: Snapshot, place: Place | None, expression: Expression | str) -> str:
    """Returns the type as it was declared, or nothing if the expression is wrong. It evaluates nothing."""
    return (await snapshot.text(place, f"whatis {expression}")).removeprefix("type = ").strip()


async def definition_of(snapshot: Snapshot, place: Place | None, expression: Expression | str) -> str:
    """Returns the type with its aliases resolved and its members listed, or nothing if the expression is wrong."""
    return await _definition_of(snapshot, place, str(expression))


@per_stop
async def _definition_of(snapshot: Snapshot, place: Place | None, expression: str) -> str:
    """Without `/r`, a cuda-gdb with Python gives only a short name for a class of the standard library."""
    return (await snapshot.text(place, f"ptype/r {expression}")).removeprefix("type = ").strip()


def space_of(type_name: str) -> str | None:
    """Returns the memory that an object of the type is in, or that a pointer of the type leads to."""
    match = _SPACE.search(type_name)
    return match[1] if match else None


def space_of_value(type_name: str, value: Expression | None) -> str | None:
    """Like `space_of`, but also knows the space that a cast names. A live cuda-gdb omits that for built-in types."""
    while value and value.operands and not space_of(type_name):
        if value.kind is Kind.CAST:
            return space_of(value.operands[0].text)
        if value.kind is Kind.MEMBER:
            break
        value = value.operands[0]
    return space_of(type_name)


def is_pointer(type_name: str) -> bool:
    return bool(re.search(r"\*[^<>]*$", type_name))


def is_reference(type_name: str) -> bool:
    return bool(re.search(r"(&|\(&+\)(\[\d*\])+)$", type_name))


def is_array(definition: str) -> bool:
    """Whether it is an array, and no pointer or reference to one."""
    return bool(re.search(r"[^)\]](\[\d*\])+$", definition))


def is_object(definition: str) -> bool:
    """Whether it is a struct, a class or a union."""
    return definition.endswith("}") and not definition.startswith("enum")


def is_function(type_name: str) -> bool:
    return bool(re.search(r"^<text|[^)*&>] ?\((?![*&]|anon).*\)$", type_name))


def is_floating_point(definition: str) -> bool:
    return bool(re.search(r"(float|double|half|float16)[ &]*$", definition))


def is_char_pointer(type_name: str) -> bool:
    return bool(re.search(r"\bchar \*[^*]*$", type_name))


def is_char_array(type_name: str) -> bool:
    """Whether it is an array of any of the three kinds of `char`, which cuda-gdb all prints as strings."""
    return bool(re.search(r"\bchar \[\d+\]$", type_name))


def is_text_array(type_name: str) -> bool:
    """Whether it is an array of plain `char`."""
    return bool(re.fullmatch(r"(?:const )?char (?:\(&\))?\[\d+\]", re.sub(r"@\w+ ?", "", type_name).strip()))


def points_to_data(type_name: str) -> bool:
    return not re.search(r"\bvoid \*[^*]*$|\(\*\)\(", type_name)


def array_length(type_name: str) -> int | None:
    """Returns the outermost length of an array, which is 0 if it has none, and None for other types."""
    match = re.search(r"^[^(]*?\[(\d*)\](?:\[\d+\])*$", type_name)
    return int(match[1] or 0) if match else None
