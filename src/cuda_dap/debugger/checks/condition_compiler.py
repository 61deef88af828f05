"""Compiles the tree of a breakpoint's condition to PTX, by C++'s rules."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from cuda_dap.debugger.breakpoints.conditions import Condition
from cuda_dap.debugger.values import maths
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.ptx import c_types
from cuda_dap.ptx.arithmetic import Value
from cuda_dap.ptx.c_types import BOOL, INT, LONG, UNSIGNED, Category, CType, NotCompilable
from cuda_dap.ptx.safe_reads import Object, SafeReads
from cuda_dap.ptx.syntax import Register

if TYPE_CHECKING:
    from cuda_dap.ptx.debug_info import Names, Variable

_SPECIAL_REGISTERS = {"threadIdx": "%tid", "blockIdx": "%ctaid", "blockDim": "%ntid", "gridDim": "%nctaid"}
_QUALIFIERS = re.compile(r"@\w+|\b(const|volatile|struct|class|enum)\b")


def compile_condition(condition: Condition, reads: SafeReads, names: Callable[[], "Names"]) -> str:
    """Emits the condition, and returns the predicate that has its result."""
    return _Compiler(reads, names).condition(condition)


class _Compiler:
    """Compiles one condition at one place."""

    def __init__(self, reads: SafeReads, names: Callable[[], "Names"]) -> None:
        self._reads = reads
        self._numbers = reads.numbers
        self._names = names

    def condition(self, condition: Condition) -> str:
        numbers = self._numbers
        holds = numbers.constant(1, BOOL)
        for bound in condition.bounds:
            coordinate = self._coordinate(bound.axis[0], "xyz"[bound.axis[1]])
            holds = numbers.binary(
                "&", holds, numbers.binary(bound.relation, coordinate, numbers.constant(bound.value, LONG))
            )
        if condition.grid_id is not None:
            grid_id = numbers.make(LONG, "mov.u64", "%gridid")
            holds = numbers.binary("&", holds, numbers.binary("==", grid_id, numbers.constant(condition.grid_id, LONG)))
        if condition.expression:
            holds = self._logical("&&", holds, condition.expression)
        return numbers.truth(holds)

    def _value(self, node: Expression) -> Value:
        result = self._evaluate(node)
        return self._reads.load(result) if isinstance(result, Object) else result

    def _evaluate(self, node: Expression) -> Value | Object:
        handlers: dict[Kind, Callable[[Expression], Value | Object]] = {
            Kind.GROUP: lambda group: self._evaluate(group.operands[0]),
            Kind.LITERAL: self._literal,
            Kind.NAME: self._name,
            Kind.UNARY: self._unary,
            Kind.BINARY: self._binary,
            Kind.CONDITIONAL: self._conditional,
            Kind.MATHS: lambda call: self._numbers.maths(maths.function_of(call), self._value(call.operands[0])),
            Kind.CAST: lambda cast: self._numbers.convert(
                self._value(cast.operands[1]), self._type(cast.operands[0].text)
            ),
            Kind.DEREFERENCE: self._dereference,
            Kind.ADDRESS: lambda address: self._reads.address_of(self._object(address.operands[0])),
            Kind.SUBSCRIPT: self._subscript,
            Kind.MEMBER: self._member,
        }
        if node.kind not in handlers:
            raise NotCompilable(f"only cuda-gdb can evaluate `{node}`")
        return handlers[node.kind](node)

    def _object(self, node: Expression) -> Object:
        result = self._evaluate(node)
        if not isinstance(result, Object):
            raise NotCompilable(f"`{node}` is not in memory")
        return result

    def _literal(self, node: Expression) -> Value:
        sign, digits = (node.text[0], node.text[1:]) if node.text[0] in "+-" else ("", node.text)
        value = self._numbers.constant(*c_types.number_of(digits))
        return self._numbers.unary(sign, value) if sign else value

    def _name(self, node: Expression) -> Value | Object:
        if node.text == "warpSize":
            return self._numbers.constant(32, INT)
        names = self._names()
        if variable := names.local(node.text):
            return self._variable(variable)
        if (this := names.local("this")) and this.type.target and this.type.target.find_member(node.text):
            return self._member_of(self._reads.pointed_at(self._loaded(self._variable(this)), is_whole=True), node.text)
        if variable := names.outer(node.text):
            return self._variable(variable)
        raise NotCompilable(f"the kernel's debug information has no variable `{node}` there")

    def _variable(self, variable: "Variable") -> Value | Object:
        place, type = variable.place, variable.type
        if isinstance(place, int):
            if not type.is_integer:
                raise NotCompilable("it uses a constant that is not an integer")
            return self._numbers.constant(place, type)
        if isinstance(place, Register):
            return self._through_reference(self._reads.from_register(place, type))
        return self._through_reference(self._reads.in_variable(type, place.space, place.symbol, place.offset))

    def _through_reference(self, found: Value | Object) -> Value | Object:
        is_reference = found.type.category is Category.REFERENCE
        return self._reads.pointed_at(self._loaded(found), is_whole=True) if is_reference else found

    def _loaded(self, found: Value | Object) -> Value:
        return self._reads.load(found) if isinstance(found, Object) else found

    def _unary(self, node: Expression) -> Value:
        return self._numbers.unary(node.operators[0], self._value(node.operands[0]))

    def _binary(self, node: Expression) -> Value:
        numbers = self._numbers
        result = self._value(node.operands[0])
        for operator, operand in zip(node.operators, node.operands[1:], strict=True):
            if operator in ("&&", "||"):
                result = self._logical(operator, result, operand)
                continue
            right = self._value(operand)
            if operator in ("/", "%") and result.type.is_integer and right.type.is_integer:
                self._reads.require(numbers.truth(right))
            result = numbers.binary(operator, result, right)
        return result

    def _logical(self, operator: str, left: Value, right: Expression) -> Value:
        numbers = self._numbers
        left = numbers.convert(left, BOOL)
        with self._reads.only_where(numbers.truth(left if operator == "&&" else numbers.unary("!", left))):
            return numbers.convert(numbers.binary(operator[0], left, numbers.convert(self._value(right), BOOL)), BOOL)

    def _conditional(self, node: Expression) -> Value:
        if len(node.operands) != 3:
            raise NotCompilable(f"only cuda-gdb can evaluate `{node}`")
        test = self._value(node.operands[0])
        is_true = self._numbers.truth(test)
        with self._reads.only_where(is_true):
            first = self._value(node.operands[1])
        with self._reads.only_where(self._numbers.truth(self._numbers.unary("!", test))):
            second = self._value(node.operands[2])
        return self._numbers.choose(is_true, first, second)

    def _dereference(self, node: Expression) -> Object:
        pointer = node.operands[0]
        return self._reads.pointed_at(self._value(pointer), is_whole=pointer.ungrouped.kind is Kind.NAME)

    def _subscript(self, node: Expression) -> Object:
        if len(node.operands) > 2:
            raise NotCompilable(f"`{node}` has several indices")
        array, index = self._evaluate(node.operands[0]), self._value(node.operands[1])
        if isinstance(array, Object) and array.type.category is Category.ARRAY:
            return self._reads.element(array, index)
        return self._reads.pointed_at(self._numbers.binary("+", self._loaded(array), index), is_whole=False)

    def _member(self, node: Expression) -> Value | Object:
        (owner,) = node.operands
        if owner.text in _SPECIAL_REGISTERS and node.member_name in ("x", "y", "z") and not node.is_arrow:
            return self._coordinate(owner.text, node.member_name)
        return self._member_of(self._dereference(node) if node.is_arrow else self._object(owner), node.member_name)

    def _member_of(self, owner: Object, name: str) -> Value | Object:
        member = self._reads.member(owner, name)
        if not member:
            raise NotCompilable(f"the kernel's debug information has no member `{name}` there")
        return self._through_reference(member)

    def _coordinate(self, name: str, axis: str) -> Value:
        return self._numbers.make(UNSIGNED, "mov.u32", f"{_SPECIAL_REGISTERS[name]}.{axis}")

    def _type(self, text: str) -> CType:
        name = " ".join(_QUALIFIERS.sub(" ", text).split())
        if name.endswith("*"):
            return c_types.pointer_to(self._type(name[:-1]))
        if type := c_types.built_in(name) or self._names().type_named(name):
            return type
        raise NotCompilable(f"the kernel's debug information has no type `{name}` there")
