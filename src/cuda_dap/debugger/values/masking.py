"""Turns a gdb expression into plain C++ of the same shape, for the grammar to parse.

Only the shape is taken from the result. Every operand and operator keeps its original text.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_BEFORE, _AFTER = "void f() { return ", "\n; }"

_TOKEN = re.compile(
    r"""
      (?P<string>"(?:[^"\\]|\\.)*")
    | (?P<number>'(?:[^'\\]|\\[^']+|\\')' | \.?\d(?:[eEpP][-+]|[\w.])*)
    | (?P<name>'[^']*' | operator\s*(?:\(\)|\[\]|[-+*/%^&|~!=<>]+))
    | (?P<typeof>(?:__)?typeof(?:__)?\b)
    | (?P<word>[\w$]+)
    | (?P<assignment><<=|>>=|[-+*/%&|^]?=(?!=))
    | (?P<comparison>[=!<>]=)
    | (?P<member_pointer>->\*|\.\*)
    | (?P<space>(?<=[(<{*])\s*@\w+ | @\w+(?=\s+[A-Za-z_]|\s*\*+\s*[)>]))
    | (?P<repeat>@)
    | (?P<opening>\{) | (?P<closing>\})
    | (?P<other>.)
    """,
    re.VERBOSE | re.DOTALL,
)
# A type that is made of these alone, such as `a[1]` or `f(x)`, can also be read as a value.
_LIKE_A_VALUE = (
    *("type_identifier", "qualified_identifier", "template_type"),
    *("abstract_array_declarator", "abstract_function_declarator"),
)
_NAMES = ("identifier", "qualified_identifier")
_MASKS = {
    "string": '""',  # Literals become the simplest of their kind, so that the grammar can't split a malformed one.
    "number": "1",
    "name": "_",  # gdb's quoted names, and the names of operators.
    "typeof": "decltype",
    # The grammar reads `(T)p = 1` as `(T)(p = 1)`. It gets `?:` right, which has the precedence of an assignment.
    "assignment": "? : ",
    "member_pointer": "*",
    "space": " ",  # An address space in a type, as in `(@global float*)p`.
    "repeat": "<<",  # gdb's `@` binds just tighter than this.
    "opening": "(",  # gdb's `{type}address` then reads as a cast, and its `{1, 2}` as a list.
    "closing": ")",
}
# Between `<` and `>`, these show two comparisons far more often than a template's argument.
_LOOSER_THAN_COMPARISON = ("&&", "||", "?", "==", "!=", "&", "|", "^")


class MaskedText:
    """The C++ code that stands for an expression, and the way from its positions back to the original's."""

    def __init__(self, original: str) -> None:
        self.original = original
        self._code = bytearray(_BEFORE.encode())
        self._origins = [0] * len(_BEFORE)
        for token in _TOKEN.finditer(original):
            # Each character becomes one byte, since tree-sitter counts in bytes.
            masked = _MASKS.get(token.lastgroup or "") or re.sub(r"[^\t\n -~]", "_", token[0])
            self._code += masked.encode()
            self._origins += [token.start()] * len(masked)
        self._end = len(self._code)
        self._code += _AFTER.encode()
        self._origins.append(len(original))

    @property
    def code(self) -> bytes:
        return bytes(self._code)

    def covers(self, node: "Node") -> bool:
        """Whether the node lies inside the expression, and not in the code that we put around it."""
        return len(_BEFORE) <= node.start_byte < node.end_byte <= self._end

    def span(self, node: "Node") -> tuple[int, int]:
        return self._origins[node.start_byte], self._origins[node.end_byte]

    def resolve_ambiguities(self, root: "Node") -> bool:
        """Masks what the grammar has read in the less likely of two ways. Returns whether it must parse again.

        C++ can't be parsed without knowing which names are types and templates, and only cuda-gdb knows that. A wrong
        guess can hide a call, which is safe: what is taken to have no effects is evaluated with calls switched off.
        """
        before = self.code
        insertions = []
        for node in _walk(root):
            if not self.covers(node):
                continue
            if node.type == "template_argument_list" and self._looks_like_comparisons(node):
                self._code[node.start_byte] = ord(">")  # This has the same precedence as `<`, and opens nothing.
            elif node.type == "call_expression" and self._looks_like_cast(node):
                insertions.append((node.children[0].end_byte - 1, "*"))  # `(name*)(x)` can only be a cast.
            elif node.type == "cast_expression" and _looks_like_arithmetic(node):
                insertions.append((node.start_byte + 1, "+"))  # `(+name) - x` can't be one.
        for position, character in sorted(insertions, reverse=True):
            self._insert(position, character)
        return self.code != before

    def _looks_like_comparisons(self, arguments: "Node") -> bool:
        """Whether template arguments are rather the middle of `i < n && x > (y)`, or of `i < n >> 1`."""
        is_value = arguments.parent is not None and arguments.parent.type in ("template_function", "template_method")
        if is_value and self._code[arguments.end_byte] in b">=":
            return True
        return any(map(_has_loose_operator, arguments.named_children))

    def _looks_like_cast(self, call: "Node") -> bool:
        """Whether a call is rather `(name)(x)` or `(name){x, y}`."""
        function, arguments = call.children[0], call.children[-1]
        if function.type != "parenthesized_expression" or function.children[1].type not in _NAMES:
            return False
        return len(arguments.named_children) == 1 or self.original.startswith("{", self.span(arguments)[0])

    def _insert(self, position: int, character: str) -> None:
        self._code.insert(position, ord(character))
        self._origins.insert(position, self._origins[position])
        self._end += 1


def _walk(root: "Node") -> Iterator["Node"]:
    waiting = [root]
    while waiting:
        node = waiting.pop()
        yield node
        waiting += node.children


def _has_loose_operator(node: "Node") -> bool:
    return any(child.type in _LOOSER_THAN_COMPARISON for child in node.children)


def _looks_like_arithmetic(cast: "Node") -> bool:
    """Whether the cast is `(name) - x` or the like. Read as arithmetic, it misses nothing that may be in memory."""
    type_name, operand = cast.children[1], cast.children[-1]
    if b"*)" in (type_name.text or b"") or any(part.type not in _LIKE_A_VALUE for part in type_name.children):
        return False
    return (operand.text or b"").startswith((b"-", b"+", b"*", b"&"))
