"""An expression as a tree. `parser.py` makes one from text, and the functions here make them from parts.

A tree keeps every character of its text, so cuda-gdb gets what the user typed, except where we change an operand.
cuda-gdb does the evaluating, and has the last word on syntax.
"""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from enum import Enum, auto

_CHANGING_OPERATOR = re.compile(r"\+\+|--|<<=|>>=|(?<![=!<>])=(?!=)")


class Kind(Enum):
    """What an expression is. Each comment shows an example, with the operands in capitals."""

    NAME = auto()  # x, ns::x, 'file.cu'::x
    GDB_VARIABLE = auto()  # $R4, $1
    LITERAL = auto()  # 1.5f
    TYPE = auto()  # float*, only as the first operand of a cast
    GROUP = auto()  # (A)
    UNARY = auto()  # -A
    DEREFERENCE = auto()  # *A
    ADDRESS = auto()  # &A
    INCREMENT = auto()  # ++A, A--
    BINARY = auto()  # A + B - C: a whole run of operators of one precedence
    CONDITIONAL = auto()  # A ? B : C
    ASSIGNMENT = auto()  # A += B
    COMMA = auto()  # A, B, C
    SUBSCRIPT = auto()  # A[B]
    MEMBER = auto()  # A.x, A->x
    MEMBER_POINTER = auto()  # A->*B
    CALL = auto()  # A(B, C)
    MATHS = auto()  # isnan(A), and the other functions that `maths.py` writes out
    CAST = auto()  # (A)B, static_cast<A>(B)
    UNEVALUATED = auto()  # sizeof(x)
    REPEAT = auto()  # A@B, gdb's array of B values that starts at A
    TYPED_MEMORY = auto()  # {A}B, gdb's value of type A at address B
    COPY = auto()  # ($_cuda_dap_copy = A), which is ours and changes nothing of the user's
    REINTERPRETED = auto()  # ((short[2])A), and our other ways to take the bits of A for another type
    THREADS_NUMBER = auto()  # 12, which we have worked out for one thread, and which may not hold for others
    UNPARSED = auto()  # Anything else. Its operands are the parts of it that could be parsed.


_IN_MEMORY = (
    *(Kind.NAME, Kind.DEREFERENCE, Kind.SUBSCRIPT, Kind.MEMBER),
    *(Kind.MEMBER_POINTER, Kind.REPEAT, Kind.TYPED_MEMORY),
)
_BINDS_TIGHTLY = (
    *(Kind.NAME, Kind.GDB_VARIABLE, Kind.GROUP, Kind.SUBSCRIPT),
    *(Kind.MEMBER, Kind.CALL, Kind.MATHS, Kind.COPY, Kind.REINTERPRETED),
)


class Expression:
    """One node of the tree: its operands, and the text around and between them, in the order written."""

    def __init__(self, kind: Kind, *parts: "str | Expression") -> None:
        self.kind = kind
        self.parts = parts
        self.operands = tuple(part for part in parts if isinstance(part, Expression))
        self.text = "".join(map(str, parts))

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return f"<{self.kind.name} {self.text}>"

    @property
    def operators(self) -> list[str]:
        """The text that is no operand's, such as `["+", "-"]`, or `["->x"]` for a member."""
        return [part.strip() for part in self.parts if isinstance(part, str) and part.strip()]

    @property
    def ungrouped(self) -> "Expression":
        """The expression without the parentheses around it."""
        return self.operands[0].ungrouped if self.kind is Kind.GROUP else self

    @property
    def is_arrow(self) -> bool:
        return self.kind is Kind.MEMBER and self.operators[0].startswith("->")

    @property
    def member_name(self) -> str:
        return self.operators[0].removeprefix("->").removeprefix(".").strip()

    @property
    def is_pointer_cast(self) -> bool:
        return self.kind is Kind.CAST and self.operands[0].text.rstrip().endswith("*")

    @property
    def may_be_in_memory(self) -> bool:
        return self.kind in _IN_MEMORY

    @property
    def is_conditional(self) -> bool:
        """Whether its first operand decides which of the others are evaluated."""
        return self.kind is Kind.CONDITIONAL or (self.kind is Kind.BINARY and self.operators[0] in ("&&", "||"))

    def walk(self) -> Iterator["Expression"]:
        """Yields every node, each after its operands."""
        for operand in self.operands:
            yield from operand.walk()
        yield self

    def calls(self, function: str) -> bool:
        return self.kind is Kind.CALL and self.operands[0].text == function

    def contains(self, *kinds: Kind) -> bool:
        return any(node.kind in kinds for node in self.walk())

    @property
    def assigns(self) -> bool:
        """Whether it changes a value by an operator."""
        unparsed = [text for node in self.walk() if node.kind is Kind.UNPARSED for text in node.operators]
        return self.contains(Kind.ASSIGNMENT, Kind.INCREMENT) or any(map(_CHANGING_OPERATOR.search, unparsed))

    @property
    def has_effects(self) -> bool:
        """Whether its syntax shows an effect. An overloaded operator is a call that no syntax shows."""
        return self.assigns or self.contains(Kind.CALL)

    def names(self) -> set[str]:
        return {node.text for node in self.walk() if node.kind is Kind.NAME}

    def objects_read(self, is_read: bool = True) -> Iterator["Expression"]:
        """Yields the parts whose bytes it may read from memory, in the order of evaluation."""
        for index, operand in enumerate(self.operands):
            yield from operand.objects_read(is_read if self.kind is Kind.GROUP else self._reads_operand(index))
        yield from map(dereference, self.operands_of_possible_casts("*"))
        if is_read and self.may_be_in_memory:
            yield self

    def operands_of_possible_casts(self, operator: str) -> Iterator["Expression"]:
        """Yields the `p` of each `(T)*p` or `(T)&p`, for that operator.

        These are parsed as binary operators, but they are casts if T is a type, and only cuda-gdb knows that.
        """
        if self.kind is Kind.BINARY:
            for left, between, right in zip(self.operands, self.operators, self.operands[1:], strict=False):
                if between == operator and re.search(r"\(\s*[A-Za-z_:][\w:]*\s*\)$", left.text):
                    yield right

    def with_operands(self, operands: Sequence["Expression"]) -> "Expression":
        if tuple(operands) == self.operands:
            return self
        new = iter(operands)
        return Expression(self.kind, *(part if isinstance(part, str) else next(new) for part in self.parts))

    def with_spaced_comparisons(self) -> "Expression":
        """Puts a space before each less-than sign. Without one, cuda-gdb takes `i<n && j>0` for a template's name."""
        parts = [part if isinstance(part, str) else part.with_spaced_comparisons() for part in self.parts]
        if self.kind is Kind.BINARY:
            parts = [f" {part}" if isinstance(part, str) and part.startswith("<") else part for part in parts]
        return Expression(self.kind, *parts)

    async def rewritten(self, change: Callable[["Expression"], Awaitable["Expression"]]) -> "Expression":
        """Returns the tree with every node passed through `change`, each after its operands."""
        return await change(self.with_operands([await operand.rewritten(change) for operand in self.operands]))

    def _reads_operand(self, index: int) -> bool:
        if self.kind is Kind.MEMBER:
            return self.is_arrow
        return self.kind is not Kind.ADDRESS and not (self.kind is Kind.CALL and index == 0)


def name(text: str) -> Expression:
    return Expression(Kind.GDB_VARIABLE if text.startswith("$") else Kind.NAME, text)


def literal(value: int | str) -> Expression:
    return Expression(Kind.LITERAL, str(value))


def group(inner: Expression) -> Expression:
    return Expression(Kind.GROUP, "(", inner, ")")


def as_operand(expression: Expression) -> Expression:
    """Returns the expression, in parentheses unless any operator can stand beside it as it is."""
    return expression if expression.kind in _BINDS_TIGHTLY else group(expression)


def dereference(pointer: Expression) -> Expression:
    return Expression(Kind.DEREFERENCE, "*", as_operand(pointer))


def address_of(operand: Expression) -> Expression:
    return Expression(Kind.ADDRESS, "&", as_operand(operand))


def pointer_to(element: Expression) -> Expression:
    """Like `address_of`, but cuda-gdb can tell the type of the result even after a cast."""
    element = element.ungrouped
    if element.kind is Kind.SUBSCRIPT:
        return binary("+", *element.operands)
    return binary("+", element.operands[0], literal(0)) if element.kind is Kind.DEREFERENCE else address_of(element)


def size_of(operand: Expression) -> Expression:
    return Expression(Kind.UNEVALUATED, f"sizeof({operand})")


def member(owner: Expression, path: str, arrow: bool = False) -> Expression:
    """Returns a member of the owner. The path may lead through several, as in `a.b`."""
    for part in path.split("."):
        owner = Expression(Kind.MEMBER, as_operand(owner), f"->{part}" if arrow else f".{part}")
        arrow = False
    return owner


def element(array: Expression, index: int) -> Expression:
    """Returns one element. Of `p[0]@N` that is `p[index]`, because the others may lie where there is no memory."""
    if array.kind is Kind.REPEAT and array.operands[0].kind is Kind.SUBSCRIPT:
        pointer, *start = array.operands[0].operands
        if [each.text for each in start] == ["0"]:
            array = pointer
        elif len(start) == 1 and start[0].text.isdecimal() and not start[0].text.startswith("0"):
            array, index = pointer, int(start[0].text) + index
    return Expression(Kind.SUBSCRIPT, as_operand(array), "[", literal(index), "]")


def elements(array: Expression, start: int, count: int | Expression) -> Expression:
    """Returns `count` elements from `start` on, as one array."""
    length = literal(count) if isinstance(count, int) else group(count)
    return Expression(Kind.REPEAT, element(array, start), "@", length)


def cast(type_name: str, operand: Expression) -> Expression:
    is_bare = operand.kind in (Kind.LITERAL, Kind.ADDRESS)
    return Expression(
        Kind.CAST, "(", Expression(Kind.TYPE, type_name), ")", operand if is_bare else as_operand(operand)
    )


def binary(operator: str, first: Expression, *others: Expression) -> Expression:
    parts: list[str | Expression] = [as_operand(first)]
    for operand in others:
        parts += [f" {operator} ", as_operand(operand)]
    return Expression(Kind.BINARY, *parts) if others else first


def comma(first: Expression, *others: Expression) -> Expression:
    parts: list[str | Expression] = [first]
    for operand in others:
        parts += [",", operand]
    return Expression(Kind.COMMA, *parts) if others else first


def truth_of(operand: Expression) -> Expression:
    return Expression(Kind.UNARY, "!!", as_operand(operand))


def call(function: Expression) -> Expression:
    return Expression(Kind.CALL, function, "()")


def assignment(target: Expression, value: Expression) -> Expression:
    return Expression(Kind.ASSIGNMENT, target, " = ", group(value))
