"""Emits C++'s operators and conversions on numbers and pointers."""

import math
import struct
from dataclasses import dataclass

from cuda_dap.ptx.c_types import (
    BOOL,
    DOUBLE,
    LONG,
    UNSIGNED,
    UNSIGNED_LONG,
    Category,
    CType,
    NotCompilable,
    common_type,
    promoted,
)
from cuda_dap.ptx.emitter import Emitter

COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
_FLOAT_OPCODES = {"+": "add.rn", "-": "sub.rn", "*": "mul.rn", "/": "div.rn"}
_INTEGER_OPCODES = {"+": "add", "-": "sub", "*": "mul.lo", "/": "div", "%": "rem"}
_BIT_OPCODES = {"&": "and", "|": "or", "^": "xor"}
_FLOAT_CLASSES = {"isnan": "notanumber", "isinf": "infinite", "isfinite": "finite"}


@dataclass(frozen=True)
class Value:
    """A number or a pointer in a register."""

    register: str
    type: CType


class Arithmetic:
    """Computes with values."""

    def __init__(self, out: Emitter) -> None:
        self._out = out

    def make(self, type: CType, opcode: str, *operands: str | int) -> Value:
        return Value(self._out.compute(f"b{type.register_bits}", opcode, *operands), type)

    def constant(self, number: int | float, type: CType) -> Value:
        if type.category is Category.FLOAT:
            bits = struct.pack(">d", number).hex()
            return self.convert(self.make(DOUBLE, "mov.f64", f"0d{bits}"), type)
        if not type.is_integer or not math.isfinite(number):
            raise NotCompilable("it uses a constant that is not a number")
        return self.convert(self.make(LONG, "mov.b64", f"{int(number) % (1 << 64):#x}"), type)

    def truth(self, value: Value) -> str:
        """Returns a predicate that holds where the value is not zero."""
        is_float = value.type.category is Category.FLOAT
        comparison, zero = ("neu", "0.0") if is_float else ("ne", "0")
        return self._out.compute("pred", f"setp.{comparison}.{value.type.register_type}", value.register, zero)

    def boolean(self, predicate: str) -> Value:
        return self.make(BOOL, "selp.b32", 1, 0, predicate)

    def convert(self, value: Value, type: CType) -> Value:
        source, target = value.type.register_type, type.register_type
        if not (type.is_number or type.category is Category.POINTER):
            raise NotCompilable("it converts to a type that is neither a number nor a pointer")
        if type.category is Category.BOOL:
            return self.boolean(self.truth(value))
        if source != target:
            roundings = {"f64f32": ".rn", "f32f64": ""}
            default = ".rn" if target[0] == "f" else ".rzi" if source[0] == "f" else ""
            value = self.make(type, f"cvt{roundings.get(source + target, default)}.{target}.{source}", value.register)
        if type.size < 4:
            return self.make(type, f"bfe.{target}", value.register, 0, type.size * 8)
        return Value(value.register, type)

    def unary(self, operator: str, value: Value) -> Value:
        if operator == "!":
            return self.boolean(self._out.compute("pred", "not.pred", self.truth(value)))
        value = self.convert(value, common_type(value.type, value.type))
        type = value.type
        if operator == "-":
            return self.make(type, f"neg.{type.register_type.replace('u', 's')}", value.register)
        if operator == "~" and type.is_integer:
            return self.make(type, f"not.b{type.register_bits}", value.register)
        if operator == "+":
            return value
        raise NotCompilable(f"`{operator}` can't be applied there")

    def maths(self, function: str, value: Value) -> Value:
        """Applies `isnan`, `isinf`, `isfinite` or `abs`."""
        value = self.convert(value, common_type(value.type, value.type))
        type = value.type
        if function == "abs":
            return (
                value
                if type.category is Category.UNSIGNED
                else self.make(type, f"abs.{type.register_type}", value.register)
            )
        if type.is_integer:
            return self.constant(int(function == "isfinite"), BOOL)
        opcode = f"testp.{_FLOAT_CLASSES[function]}.{type.register_type}"
        return self.boolean(self._out.compute("pred", opcode, value.register))

    def binary(self, operator: str, left: Value, right: Value) -> Value:
        if Category.POINTER in (left.type.category, right.type.category):
            return self._with_pointer(operator, left, right)
        if operator in ("<<", ">>") and left.type.is_integer and right.type.is_integer:
            left = self.convert(left, promoted(left.type))
            opcode = f"shl.b{left.type.register_bits}" if operator == "<<" else f"shr.{left.type.register_type}"
            return self.make(left.type, opcode, left.register, self.convert(right, UNSIGNED).register)
        type = common_type(left.type, right.type)
        operands = self.convert(left, type).register, self.convert(right, type).register
        if operator in COMPARISONS:
            comparison = "neu" if operator == "!=" and not type.is_integer else COMPARISONS[operator]
            return self.boolean(self._out.compute("pred", f"setp.{comparison}.{type.register_type}", *operands))
        if operator in _BIT_OPCODES and type.is_integer:
            return self.make(type, f"{_BIT_OPCODES[operator]}.b{type.register_bits}", *operands)
        opcodes = _INTEGER_OPCODES if type.is_integer else _FLOAT_OPCODES
        if operator not in opcodes:
            raise NotCompilable(f"`{operator}` can't be applied there")
        return self.make(type, f"{opcodes[operator]}.{type.register_type}", *operands)

    def choose(self, predicate: str, first: Value, second: Value) -> Value:
        type = first.type if first.type == second.type else common_type(first.type, second.type)
        choices = self.convert(first, type).register, self.convert(second, type).register
        return self.make(type, f"selp.b{type.register_bits}", *choices, predicate)

    def _with_pointer(self, operator: str, left: Value, right: Value) -> Value:
        if Category.FLOAT in (left.type.category, right.type.category):
            raise NotCompilable("it mixes a pointer with a float")
        if operator in COMPARISONS:
            return self.binary(operator, self.convert(left, UNSIGNED_LONG), self.convert(right, UNSIGNED_LONG))
        if operator == "+" and left.type.is_integer:
            left, right = right, left
        size = left.type.target.size if left.type.target else 0
        if size and operator in ("+", "-") and right.type.is_integer:
            step = size if operator == "+" else -size
            return self.make(left.type, "mad.lo.s64", self.convert(right, LONG).register, step, left.register)
        if size and operator == "-" and left.type == right.type:
            return self.make(LONG, "div.s64", self.make(LONG, "sub.s64", left.register, right.register).register, size)
        raise NotCompilable(f"`{operator}` can't be applied to these pointers")
