"""C++ types, as far as a condition needs them."""

import platform
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto

from cuda_dap.ptx.syntax import PtxError


class NotCompilable(PtxError):
    """A condition can't run in the kernel. The message ends the sentence "It can't, because ..."."""


class Category(Enum):
    """The kinds of type that follow different rules."""

    BOOL = auto()
    SIGNED = auto()
    UNSIGNED = auto()
    FLOAT = auto()
    HALF = auto()  # This and the next become a float as soon as they are read.
    BFLOAT16 = auto()
    POINTER = auto()
    REFERENCE = auto()
    ARRAY = auto()
    STRUCT = auto()
    OTHER = auto()


@dataclass(frozen=True)
class Member:
    """A data member of a struct."""

    type: "CType"
    offset: int


@dataclass(frozen=True)
class CType:
    """A type. `target` is what a pointer or reference refers to, or an array's element."""

    category: Category
    size: int
    target: "CType | None" = None
    # A struct may point to itself, so its members are looked up on demand.
    find_member: Callable[[str], Member | None] = field(default=lambda name: None, compare=False)

    @property
    def is_integer(self) -> bool:
        return self.category in (Category.BOOL, Category.SIGNED, Category.UNSIGNED)

    @property
    def is_number(self) -> bool:
        return self.is_integer or self.category is Category.FLOAT

    @property
    def register_type(self) -> str:
        """The PTX type in which its values are computed. Small integers are kept widened."""
        letter = {Category.FLOAT: "f", Category.SIGNED: "s"}.get(self.category, "u")
        return f"{letter}{self.register_bits}"

    @property
    def register_bits(self) -> int:
        return 64 if self.size == 8 else 32


BOOL, INT, UNSIGNED = CType(Category.BOOL, 1), CType(Category.SIGNED, 4), CType(Category.UNSIGNED, 4)
LONG, UNSIGNED_LONG = CType(Category.SIGNED, 8), CType(Category.UNSIGNED, 8)
FLOAT, DOUBLE = CType(Category.FLOAT, 4), CType(Category.FLOAT, 8)
VOID = CType(Category.OTHER, 0)

_BY_NAME = {"bool": BOOL, "float": FLOAT, "double": DOUBLE, "void": VOID}


def pointer_to(target: CType) -> CType:
    return CType(Category.POINTER, 8, target)


def built_in(name: str) -> CType | None:
    """Returns a type such as `unsigned long long`, or None if the name is no keyword."""
    words = name.split()
    if name in _BY_NAME:
        return _BY_NAME[name]
    if not words or not set(words) <= {"signed", "unsigned", "char", "short", "int", "long"}:
        return None
    if words == ["char"] and platform.machine() == "aarch64":
        words.append("unsigned")
    size = 1 if "char" in words else 2 if "short" in words else 8 if "long" in words else 4
    return CType(Category.UNSIGNED if "unsigned" in words else Category.SIGNED, size)


def promoted(type: CType) -> CType:
    return INT if type.is_integer and type.size < INT.size else type


def common_type(left: CType, right: CType) -> CType:
    """Applies C++'s usual arithmetic conversions."""
    if not (left.is_number and right.is_number):
        raise NotCompilable("it computes with something that is not a number")
    floats = [type for type in (left, right) if type.category is Category.FLOAT]
    candidates = floats or [promoted(left), promoted(right)]
    return max(candidates, key=lambda type: (type.size, type.category is Category.UNSIGNED))


def number_of(literal: str) -> tuple[int | float, CType]:
    """Returns the value of a literal, and the type that C++ gives it."""
    text = literal.replace("'", "").lower() if literal[0] != "'" else literal
    if text in ("true", "false"):
        return int(text == "true"), BOOL
    if text in ("nullptr", "null"):
        return 0, LONG
    if re.fullmatch(r"'[ -\[\]-~]'", text):
        return ord(text[1]), INT
    if real := re.fullmatch(r"((?:\d+\.\d*|\.\d+)(?:e[-+]?\d+)?|\d+e[-+]?\d+)(f?)", text):
        return float(real[1]), FLOAT if real[2] else DOUBLE
    if whole := re.fullmatch(r"(0x[0-9a-f]{1,16}|0b[01]{1,64}|0[0-7]{0,22}|[1-9]\d{0,19})(u?l{0,2}|l{1,2}u)", text):
        return _integer(*whole.groups())
    raise NotCompilable(f"the literal `{literal}` is not supported there")


def _integer(digits: str, suffix: str) -> tuple[int, CType]:
    value = int(digits, 8 if re.fullmatch(r"0\d+", digits) else 0)
    may_be_unsigned = "u" in suffix or digits.startswith("0")
    for type in (INT, UNSIGNED, LONG, UNSIGNED_LONG):
        is_signed = type.category is Category.SIGNED
        is_allowed = ("u" not in suffix if is_signed else may_be_unsigned) and (type.size == 8 or "l" not in suffix)
        if is_allowed and value < 1 << (type.size * 8 - is_signed):
            return value, type
    raise NotCompilable(f"the number {digits} is too large")
