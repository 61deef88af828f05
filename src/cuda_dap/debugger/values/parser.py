"""Parses an expression with tree-sitter's C++ grammar, which is loaded when it is first needed."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from cuda_dap.debugger.values import maths, syntax
from cuda_dap.debugger.values.masking import MaskedText
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

if TYPE_CHECKING:
    from tree_sitter import Node, Parser

# The kinds that follow from the type of tree-sitter's node alone.
_LEAVES = {
    **dict.fromkeys(("identifier", "qualified_identifier", "template_function", "this"), Kind.NAME),
    **dict.fromkeys(("number_literal", "char_literal", "string_literal", "concatenated_string"), Kind.LITERAL),
    **dict.fromkeys(("true", "false", "null", "user_defined_literal"), Kind.LITERAL),
    **dict.fromkeys(("sizeof_expression", "alignof_expression"), Kind.UNEVALUATED),
}
_BRANCHES = {
    "parenthesized_expression": Kind.GROUP,
    "unary_expression": Kind.UNARY,
    "update_expression": Kind.INCREMENT,
}
_OTHER_EXPRESSIONS = {
    *("binary_expression", "call_expression", "cast_expression", "comma_expression", "conditional_expression"),
    *("field_expression", "pointer_expression", "subscript_expression"),
}
_SAME_PRECEDENCE = ({"+", "-"}, {"*", "/", "%"}, {"&"}, {"^"}, {"|"}, {"&&"}, {"||"})
_SPECIAL_OPERATORS = {"@": Kind.REPEAT, "->*": Kind.MEMBER_POINTER, ".*": Kind.MEMBER_POINTER}
_NAMED_CAST = re.compile(r"(static|reinterpret|const|dynamic)_cast\b")
_UNEVALUATED = ("decltype", "typeof", "__typeof__", "__typeof", "typeid")


@lru_cache(maxsize=256)  # Editors send the same watches at every stop.
def parse(text: str) -> Expression:
    """Returns the tree of any text. What is wrong with it is left for cuda-gdb to say, unless it is past a limit."""
    text = text.strip()
    if len(text) > limits.EXPRESSION_CHARACTERS:
        raise CudaDapError(f"The expression is longer than {limits.EXPRESSION_CHARACTERS:,} characters.")
    if re.fullmatch(r"[A-Za-z_$][\w$]*", text) and text not in ("true", "false", "nullptr"):
        return syntax.name(text)  # Most watches and hovers are one name, and needn't wait for the grammar to load.
    masked = MaskedText(text)
    root = _parser().parse(masked.code).root_node
    while masked.resolve_ambiguities(root):
        root = _parser().parse(masked.code).root_node
    return _TreeBuilder(masked).build(root)


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_cpp

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_cpp.language()))


class _TreeBuilder:
    """Turns tree-sitter's nodes for the masked text into expressions of the original text."""

    def __init__(self, masked: MaskedText) -> None:
        self._masked = masked
        self._text = masked.original
        self._spans: dict[Expression, tuple[int, int]] = {}

    def build(self, root: "Node") -> Expression:
        found = [self._convert(node, 0) for node in self._outermost_expressions([root])]
        if len(found) == 1 and found[0].text == self._text and not root.has_error:
            return found[0]
        return self._join(Kind.UNPARSED, 0, len(self._text), found)

    def _outermost_expressions(self, nodes: list["Node"]) -> Iterator["Node"]:
        waiting = nodes[::-1]
        while waiting:
            node = waiting.pop()
            is_expression = node.type in _LEAVES or node.type in _BRANCHES or node.type in _OTHER_EXPRESSIONS
            if is_expression and not node.has_error and self._masked.covers(node):
                yield node
            else:
                waiting += node.children[::-1]

    def _convert(self, node: "Node", depth: int) -> Expression:
        if depth > limits.EXPRESSION_DEPTH:
            raise CudaDapError(f"The expression is nested more than {limits.EXPRESSION_DEPTH} levels deep.")
        kind, type_span, children = self._classify(node)
        operands = [self._join(Kind.TYPE, *type_span, [])] if type_span else []
        for child in children:
            # Parentheses and the operator inside them make one level.
            is_new_level = kind is not Kind.GROUP or child.type == node.type
            operands.append(self._convert(child, depth + 1 if is_new_level else depth))
        return self._join(kind, *self._masked.span(node), operands)

    def _join(self, kind: Kind, start: int, end: int, operands: list[Expression]) -> Expression:
        parts: list[str | Expression] = []
        position = start
        for operand in operands:
            operand_start, operand_end = self._spans[operand]
            parts += [self._text[position:operand_start], operand]
            position = operand_end
        expression = Expression(kind, *filter(None, [*parts, self._text[position:end]]))
        self._spans[expression] = start, end
        return expression

    def _classify(self, node: "Node") -> tuple[Kind, tuple[int, int] | None, list["Node"]]:
        """Returns the node's kind, where its type stands if it is a cast, and the nodes of its other operands."""
        children = _operands(node)
        if node.type == "cast_expression":
            closing = next(child for child in node.children if child.type == ")")
            kind = Kind.TYPED_MEMORY if self._text_of(node).startswith("{") else Kind.CAST
            return kind, self._between(node.children[0], closing), children[-1:]
        if node.type == "call_expression":
            return self._classify_call(children[0], _operands(children[1]))
        kind, operands = self._classify_other(node, children)
        return kind, None, operands

    def _classify_call(
        self, function: "Node", arguments: list["Node"]
    ) -> tuple[Kind, tuple[int, int] | None, list["Node"]]:
        if self._text_of(function) in _UNEVALUATED:
            return Kind.UNEVALUATED, None, []
        if function.type == "template_function" and _NAMED_CAST.match(self._text_of(function)) and len(arguments) == 1:
            brackets = function.children[-1].children
            return Kind.CAST, self._between(brackets[0], brackets[-1]), arguments
        if function.type == "primitive_type" and len(arguments) == 1:
            return Kind.CAST, self._masked.span(function), arguments
        if maths.FUNCTIONS.fullmatch(self._text_of(function)) and len(arguments) == 1:
            return Kind.MATHS, None, arguments
        return Kind.CALL, None, [function, *arguments]

    def _classify_other(self, node: "Node", children: list["Node"]) -> tuple[Kind, list["Node"]]:
        if node.type in _LEAVES:
            return Kind.GDB_VARIABLE if self._text_of(node).startswith("$") else _LEAVES[node.type], []
        if node.type in _BRANCHES and not (node.type == "parenthesized_expression" and self._text_of(node)[0] == "{"):
            return _BRANCHES[node.type], children
        if node.type == "pointer_expression":
            return Kind.ADDRESS if node.children[0].type == "&" else Kind.DEREFERENCE, children
        if node.type == "field_expression":
            return Kind.MEMBER, children[:1]
        if node.type == "subscript_expression" and (indices := _operands(children[1])):
            return Kind.SUBSCRIPT, [children[0], *indices]
        return self._classify_infix(node, children)

    def _classify_infix(self, node: "Node", children: list["Node"]) -> tuple[Kind, list["Node"]]:
        if node.type == "binary_expression":
            return _SPECIAL_OPERATORS.get(self._operator(node), Kind.BINARY), self._run_of_operands(node)
        if node.type == "conditional_expression":
            is_masked = not self._text.startswith("?", self._masked.span(node.children[1])[0])
            return Kind.ASSIGNMENT if is_masked else Kind.CONDITIONAL, children
        if node.type == "comma_expression":
            while children[-1].type == "comma_expression":
                children[-1:] = _operands(children[-1])
            return Kind.COMMA, children
        return Kind.UNPARSED, list(self._outermost_expressions(node.children))

    def _run_of_operands(self, node: "Node") -> list["Node"]:
        """Returns all operands of `a + b - c`, so that a long sum doesn't count as deeply nested."""
        run = next((operators for operators in _SAME_PRECEDENCE if self._operator(node) in operators), set())
        left, right = _operands(node)
        from_the_right = [right]
        while left.type == "binary_expression" and self._operator(left) in run:
            left, right = _operands(left)
            from_the_right.append(right)
        return [left, *reversed(from_the_right)]

    def _operator(self, node: "Node") -> str:
        return self._text[slice(*self._between(*_operands(node)))].strip()

    def _between(self, before: "Node", after: "Node") -> tuple[int, int]:
        return self._masked.span(before)[1], self._masked.span(after)[0]

    def _text_of(self, node: "Node") -> str:
        return self._text[slice(*self._masked.span(node))]


def _operands(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type != "comment"]
