"""Enough of C++'s expression syntax to see what an expression reads and whether it changes anything.

cuda-gdb does the evaluating, and has the last word on syntax.
"""

import re
from dataclasses import dataclass, field

from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

Span = tuple[int, int]

_TOKEN = re.compile(
    r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'(?:::[\w:]+)?|\.?\d(?:[eE][-+]|[\w.])*|(?:::)?[$\w]+(?:::[$\w]+)*
    |<<=|>>=|->|\+\+|--|&&|\|\||<<|>>|[-+*/%&|^<>=!]=|\S)""",
    re.VERBOSE | re.DOTALL,
)
COPY = "$_cuda_dap_copy"  # Ours; assigning to it changes nothing of the user's.

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_ASSIGNMENTS = {"=", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>="}
_UNEVALUATED = {"sizeof", "alignof", "_Alignof", "typeof", "__typeof__", "decltype"}
_TYPE_WORDS = re.compile(r"(?:(?:un)?signed|char|short|int|long|float|double|bool|void|const|u?int\d+_t|size_t)")


@dataclass(frozen=True)
class Cast:
    type: Span
    operand: Span


@dataclass
class Analysis:
    """Each list is in the order of evaluation."""

    objects: list[Span] = field(default_factory=list)  # What may stand in memory: names, elements, members.
    names: list[Span] = field(default_factory=list)
    subscripted: list[Span] = field(default_factory=list)
    member_owners: list[Span] = field(default_factory=list)  # What stands before a `.` or `->`.
    calls: list[Span] = field(default_factory=list)
    increments: list[Span] = field(default_factory=list)
    pointer_casts: list[Cast] = field(default_factory=list)
    assigns: bool = False

    @property
    def has_effects(self) -> bool:
        return self.assigns or bool(self.calls or self.increments)


def analyse(text: str) -> Analysis:
    parser = _Parser(text)
    parser.sequence(0, len(parser.tokens), 0)
    return parser.found


def split_top_level(text: str, separator: str) -> list[str]:
    """Splits at each `separator` token outside brackets and quotes."""
    parser = _Parser(text)
    parts, start, index = [], 0, 0
    while index < len(parser.tokens):
        if parser.tokens[index][0] == separator:
            parts.append(text[start : parser.tokens[index].start()])
            start = parser.tokens[index].end()
        index = parser.partner.get(index, index) + 1
    return [part.strip() for part in (*parts, text[start:])]


def strip_parentheses(text: str) -> str:
    text = text.strip()
    while text.startswith("(") and (parser := _Parser(text)).partner.get(0) == len(parser.tokens) - 1:
        text = text[1:-1].strip()
    return text


def bracketed(text: str) -> str:
    """What stands inside the brackets that the text starts with."""
    parser = _Parser(text)
    return text[parser.tokens[0].end() : parser.tokens[parser.partner[0]].start()]


def as_operand(text: str) -> str:
    """The expression, in parentheses unless a `.`, `->` or `[` can follow it as it is."""
    return text if re.fullmatch(r"[$\w:]+(?:(?:\.|->)\w+|\[\w+\])*", text) else f"({text})"


def element(array: str, index: int) -> str:
    """Of `p[0]@N`, it reads only that element: others may lie where there is no memory."""
    first, *count = split_top_level(array, "@")
    is_run = len(count) == 1 and any(span == (0, len(first) - 3) for span in analyse(first).subscripted)
    return f"{first[:-3] if is_run and first.endswith('[0]') else as_operand(array)}[{index}]"


class _Parser:
    def __init__(self, text: str) -> None:
        self.tokens = list(_TOKEN.finditer(text))
        self.partner: dict[int, int] = {}
        self.found = Analysis()
        opened: list[int] = []
        for index, token in enumerate(self.tokens):
            if token[0] in _CLOSERS:
                opened.append(index)
            elif opened and token[0] == _CLOSERS[self.tokens[opened[-1]][0]]:
                self.partner[opened.pop()] = index

    def sequence(self, index: int, end: int, depth: int) -> None:
        """Operands with binary operators between them."""
        while index < end:
            index = self._unary(index, end, depth)
            if index < end:
                self.found.assigns |= self.tokens[index][0] in _ASSIGNMENTS and self.tokens[index - 1][0] != COPY
                index += self.tokens[index][0] not in _CLOSERS and not self._is_word(index)

    def _span(self, first: int, end: int) -> Span:
        return self.tokens[first].start(), self.tokens[end - 1].end()

    def _is_word(self, index: int) -> bool:
        return bool(re.match(r"""[\w$'"]|::|\.\d""", self.tokens[index][0]))

    def _unary(self, index: int, end: int, depth: int, wanted: bool = True) -> int:
        """`wanted` is off under `&`, which doesn't read its operand."""
        if depth > limits.EXPRESSION_DEPTH:
            raise CudaDapError(f"The expression is nested more than {limits.EXPRESSION_DEPTH} levels deep.")
        if index >= end:
            return end
        token = self.tokens[index][0]
        if token in _UNEVALUATED and index + 1 in self.partner:
            return self.partner[index + 1] + 1
        if token in ("*", "&", "-", "+", "!", "~", "++", "--"):
            after = self._unary(index + 1, end, depth + 1, wanted=token != "&")
            if token == "*" and wanted:
                self.found.objects.append(self._span(index, after))
            elif token in ("++", "--"):
                self.found.increments.append(self._span(index, after))
            return after
        if self._is_cast(index, end):
            close = self.partner[index]
            after = self._unary(close + 1, end, depth + 1)
            if token == "{":
                self.found.objects.append(self._span(index, after))
            elif self.tokens[close - 1][0] == "*":
                self.found.pointer_casts.append(Cast(self._span(index + 1, close), self._span(close + 1, after)))
            return after
        return self._postfix(index, end, depth, wanted)

    def _is_cast(self, index: int, end: int) -> bool:
        close = self.partner.get(index)
        if close is None or self.tokens[index][0] == "[" or close == index + 1 or close + 1 >= end:
            return False
        inside = [token[0] for token in self.tokens[index + 1 : close]]
        if inside[-1] in ("*", "&") or inside[0] == "@" or _TYPE_WORDS.fullmatch(inside[0]):
            return True
        return self._is_word(close + 1) or self.tokens[close + 1][0] == "("

    def _postfix(self, first: int, end: int, depth: int, wanted: bool) -> int:
        found, token = self.found, self.tokens[first][0]
        index, is_object = first + 1, False
        if token.endswith("_cast"):
            index = next((at for at in range(first, end) if self.tokens[at][0] == "(" and at in self.partner), first)
            token = self.tokens[index][0]
            if token == "(" and self.tokens[index - 2][0] == "*" and index > first + 3:
                operand = self._span(index, self.partner[index] + 1)
                found.pointer_casts.append(Cast(self._span(first + 2, index - 1), operand))
            index += 1
        if index - 1 in self.partner:
            self.sequence(index, self.partner[index - 1], depth + 1)
            index = self.partner[index - 1] + 1
        elif re.match(r"[^\W\d]|::|'.*'::", token):
            is_object = True
            if not (index < end and self.tokens[index][0] == "("):
                found.names.append(self._span(first, index))
        while index < end:
            token = self.tokens[index][0]
            if token in (".", "->"):
                found.member_owners.append(self._span(first, index))
            if token == "." and index + 1 < end:
                index, is_object = index + 2, True
                continue
            if token not in ("->", "++", "--") and not (token in ("[", "(") and index in self.partner):
                break
            if is_object and token != "(":
                found.objects.append(self._span(first, index))
            if token == "[":
                found.subscripted.append(self._span(first, index))
            if index in self.partner:
                self.sequence(index + 1, self.partner[index], depth + 1)
            index = min(self.partner.get(index, index + (token == "->")) + 1, end)
            is_object = token in ("[", "->")
            if not is_object:
                (found.calls if token == "(" else found.increments).append(self._span(first, index))
        if is_object and wanted:
            found.objects.append(self._span(first, index))
        return index
