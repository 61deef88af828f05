"""The types of number that an array can hold, among them the structs in which libraries keep their small floats."""

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import numpy


@dataclass(frozen=True)
class NumberType:
    """A type of number, by the name that NumPy or ml_dtypes has for it."""

    name: str
    size: int

    @property
    def is_float(self) -> bool:
        return "float" in self.name

    @property
    def c_name(self) -> str:
        """The name for a cast."""
        if self.is_float or self == BOOL:
            return {number: name for name, number in reversed(_PLAIN.items())}[self]
        return f"{'unsigned' if self.name.startswith('u') else 'signed'} {_INTEGERS[self.size]}"

    @property
    def dtype(self) -> "numpy.dtype[Any]":
        import ml_dtypes
        import numpy

        return numpy.dtype(getattr(ml_dtypes, self.name, self.name))

    def value_of(self, bits: int) -> float:
        import numpy

        return float(numpy.frombuffer(bits.to_bytes(self.size, "little"), self.dtype)[0])

    def text_of(self, value: float) -> str:
        """Returns a number with as many digits as tell it from its neighbours."""
        if not self.is_float:
            return str(int(value))
        if self.size < 4:
            return f"{value:.5g}"
        return str(float(str(self.dtype.type(value)))).removesuffix(".0")  # NumPy would use an exponent from 1e6 on.


FLOAT64, FLOAT32 = NumberType("float64", 8), NumberType("float32", 4)
FLOAT16, BFLOAT16 = NumberType("float16", 2), NumberType("bfloat16", 2)
E4M3, E5M2 = NumberType("float8_e4m3fn", 1), NumberType("float8_e5m2", 1)
BOOL = NumberType("bool", 1)


@dataclass(frozen=True)
class LibraryFloat:
    """A struct whose one member has the bits of a float."""

    number: NumberType
    member: str


_LIBRARY_FLOATS = {
    "Half": LibraryFloat(FLOAT16, "x"),
    "BFloat16": LibraryFloat(BFLOAT16, "x"),
    "Float8_e4m3fn": LibraryFloat(E4M3, "x"),
    "Float8_e5m2": LibraryFloat(E5M2, "x"),
    "Float8_e4m3fnuz": LibraryFloat(NumberType("float8_e4m3fnuz", 1), "x"),
    "Float8_e5m2fnuz": LibraryFloat(NumberType("float8_e5m2fnuz", 1), "x"),
    "Float8_e8m0fnu": LibraryFloat(NumberType("float8_e8m0fnu", 1), "x"),
    "half_t": LibraryFloat(FLOAT16, "storage"),
    "bfloat16_t": LibraryFloat(BFLOAT16, "storage"),
    "float_e4m3_t": LibraryFloat(E4M3, "storage"),
    "float_e5m2_t": LibraryFloat(E5M2, "storage"),
}
LIBRARY_FLOAT_MEMBERS = frozenset(each.member for each in _LIBRARY_FLOATS.values())
# The debug information of device code has no namespaces for types.
_LIBRARY_STRUCT = re.compile(r"struct (?:(?:c10|cutlass|torch::headeronly)::)?(\w+) [^{]*\{(.*)\}", re.DOTALL)

_PLAIN = {
    "double": FLOAT64,
    "float": FLOAT32,
    **dict.fromkeys(("__half", "_Float16"), FLOAT16),
    **dict.fromkeys(("__nv_bfloat16", "__bf16"), BFLOAT16),
    "__nv_fp8_e4m3": E4M3,
    "__nv_fp8_e5m2": E5M2,
    "__nv_fp8_e8m0": NumberType("float8_e8m0fnu", 1),
    **dict.fromkeys(("bool", "_Bool"), BOOL),
}
_INTEGERS = {1: "char", 2: "short", 4: "int", 8: "long"}
_INTEGER_WORDS = {"signed", "unsigned", "char", "short", "int", "long"}
_QUALIFIERS = re.compile(r"@\w+|\b(?:const|volatile|restrict)\b|&+$")


def bare(definition: str) -> str:
    """Returns a type's definition without its address spaces, its qualifiers and the mark of a reference."""
    return " ".join(_QUALIFIERS.sub("", definition).split())


def library_float(definition: str) -> LibraryFloat | None:
    """Looks at the members too, since a program may have a struct of its own under one of these names."""
    struct = _LIBRARY_STRUCT.fullmatch(bare(definition))
    known = _LIBRARY_FLOATS.get(struct[1]) if struct else None
    if not (struct and known):
        return None
    has_bits = re.search(rf"\b(short|char|uint\d+_t) {known.member};|float8_base", struct[0])
    return known if has_bits else None


def of_definition(definition: str) -> NumberType | None:
    """Returns the type of number that cuda-gdb's `ptype` describes, if it is one."""
    if known := library_float(definition):
        return known.number
    return _of_plain(bare(definition))


def of_name(name: str) -> NumberType | None:
    """Returns the type of number that has this name in C++, in a library or in NumPy."""
    if name in _LIBRARY_FLOATS:
        return _LIBRARY_FLOATS[name].number
    if integer := re.fullmatch(r"(u?int(8|16|32|64))(?:_t)?", name):
        return NumberType(integer[1], int(integer[2]) // 8)
    return _of_plain(name) or next((number for number in _PLAIN.values() if number.name == name), None)


def _of_plain(name: str) -> NumberType | None:
    words = set(name.split())
    if not (words and words <= _INTEGER_WORDS):
        return _PLAIN.get(name)
    size = next((size for size in (1, 2, 8) if _INTEGERS[size] in words), 4)
    return NumberType(f"{'uint' if 'unsigned' in words else 'int'}{8 * size}", size)
