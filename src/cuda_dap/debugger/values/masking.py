"""Turns a gdb expression into plain C++ of the same shape, for the grammar to parse.

Only the shape is taken from the result. Every operand and operator keeps its original text.
"""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_BEFORE, _AFTER = "void f() { return (", "\n); }"

_TOKEN = re.compile(
    r"""
      (?P<kept>"(?:[^"\\]|\\.)*" | '(?:[^'\\]|\\[^']+|\\')' | \.?\d(?:[eEpP][-+]|[\w.])*)
    | (?P<name>'[^']*' | operator\s*(?:\(\)|\[\]|[-+*/%^&|~!=<>]+))
    | (?P<typeof>(?:__)?typeof(?:__)?\b)
    | (?P<word>[\w$]+)
    | (?P<member_pointer>->\*|\.\*)
    | (?P<space>(?<=[(<{*])\s*@\w+ | @\w+(?=\s+[A-Za-z_]|\s*\*+\s*[)>]))
    | (?P<repeat>@)
    | (?P<opening>\{) | (?P<closing>\})
    | (?P<other>.)
    """,
    re.VERBOSE | re.DOTALL,
)
_MASKS = {
    "name": "_",  # gdb's quoted names, and the names of operators.
    "typeof": "decltype",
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
        ends_of_types = []
        for node in _walk(root):
            if not self.covers(node):
                continue
            if node.type == "template_argument_list" and any(map(_has_loose_operator, node.named_children)):
                self._code[node.start_byte] = ord(">")  # As in `i < n && x > (y)`. This has the same precedence.
            elif node.type == "call_expression" and _looks_like_cast(node):
                ends_of_types.append(node.children[0].end_byte - 1)
        for position in sorted(ends_of_types, reverse=True):
            self._insert(position, "*")  # `(name*)(x)` can only be a cast.
        return self.code != before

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


def _looks_like_cast(call: "Node") -> bool:
    """Whether the call is `(name)(x)`."""
    function, arguments = call.children[0], call.children[-1]
    if function.type != "parenthesized_expression" or len(arguments.named_children) != 1:
        return False
    return function.children[1].type in ("identifier", "qualified_identifier")
