"""Parses what users type into a breakpoint: thread selectors, conditions, hit counts and log messages."""

import operator
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from cuda_dap.debugger.coords import Dim3, GpuThread, Kernel
from cuda_dap.debugger.values import maths, syntax
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.watch import parse_coordinates
from cuda_dap.system.errors import CudaDapError

Axis = tuple[str, int]  # blockIdx or threadIdx, and 0, 1 or 2.

_SELECTOR = re.compile(r"@\s*(block|thread|grid)(?:Idx)?\s*\(([^()]*)\)")
_SELECTORS = "@block(x,y,z), @thread(x,y,z) and @grid(N)"
_GRID_ID = "$_cuda_dap_grid"
_LEADING_SELECTORS = re.compile(rf"(?:{_SELECTOR.pattern}\s*)+")
_OPERAND_START = re.compile(r"\s*(?!&&|!=)[-+*&!~@($\w'\"]")
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,8}|0|[1-9][0-9]{0,9})[uU]?")
_COORDINATE = re.compile(r"(blockIdx|threadIdx)\s*\.\s*([xyz])")
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<=", "==": "==", "!=": "!="}


@dataclass(frozen=True)
class Bound:
    """A comparison of one coordinate with a number."""

    axis: Axis
    relation: str
    value: int

    def __str__(self) -> str:
        return f"{self.axis[0]}.{'xyz'[self.axis[1]]} {self.relation} {self.value}"

    def admits(self, index: Dim3) -> bool:
        return _COMPARISONS[self.relation](index[self.axis[1]], self.value)


@dataclass(frozen=True)
class Condition:
    """Bounds on coordinates, which need no evaluating, ANDed with the rest."""

    bounds: tuple[Bound, ...] = ()
    expression: Expression | None = None  # The rest.
    grid_id: int | None = None  # The one launch that it holds in.

    def __bool__(self) -> bool:
        return bool(self.bounds or self.expression) or self.grid_id is not None

    @property
    def rest(self) -> str:
        return maths.with_operators(self.expression).text if self.expression else ""

    @property
    def whole(self) -> str:
        if not self.bounds:
            return self.rest
        return " && ".join([*map(str, self.bounds), *([f"({self.rest})"] if self.rest else [])])

    @property
    def is_narrow(self) -> bool:
        """Whether few enough threads remain that asking about each beats cuda-gdb's own pass over all."""
        if self.grid_id is not None:  # cuda-gdb could not test that.
            return True
        return bool(self.bounds) and (not self.rest or any(b.relation == "==" and b.axis[1] == 0 for b in self.bounds))

    def admits_launch(self, kernel: Kernel) -> bool:
        return self.grid_id in (None, kernel.grid_id)

    def admits_block(self, block: Dim3) -> bool:
        return all(bound.admits(block) for bound in self.bounds if bound.axis[0] == "blockIdx")

    def admits(self, thread: GpuThread) -> bool:
        return all(b.admits(thread.block if b.axis[0] == "blockIdx" else thread.thread) for b in self.bounds)

    def only_block(self, grid: Dim3) -> Dim3 | None:
        fixed = {b.axis[1]: b.value for b in self.bounds if b.axis[0] == "blockIdx" and b.relation == "=="}
        if all(axis in fixed or grid[axis] == 1 for axis in range(3)):
            return Dim3(*(fixed.get(axis, 0) for axis in range(3)))
        return None

    def impossible_in(self, grid: Dim3, block: Dim3) -> Bound | None:
        sizes = {"blockIdx": grid, "threadIdx": block}
        beyond = (b for b in self.bounds if b.relation in ("==", ">=") and b.value >= sizes[b.axis[0]][b.axis[1]])
        return next(beyond, None)


def parse_condition(text: str | None) -> Condition:
    text = (text or "").strip()
    expanded = _expand_selectors(text)
    if re.search(r"@\s*(?!global|generic|shared|local|constant|parameter)[A-Za-z]\w*\s*\(", expanded):
        raise CudaDapError(f"The condition `{text}` has an unknown selector. Use {_SELECTORS}.")
    if not expanded:
        return Condition()
    whole = parse(expanded).with_spaced_comparisons()
    if whole.contains(Kind.UNPARSED) and re.search(r"(^|&&)\s*&&|&&\s*$", text):
        raise CudaDapError(f"The condition `{text}` lacks an operand of &&.")
    # An increment is no slip for `==`, so `count++ > 5` is taken to be meant.
    if whole.assigns and "$" not in text and (whole.contains(Kind.ASSIGNMENT) or not whole.contains(Kind.INCREMENT)):
        raise CudaDapError(f"The condition `{text}` assigns, and would change the program. To compare, write ==.")
    grid_id, requirements = _without_grid(list(_requirements(whole)))
    terms = [(term, _as_bound(term)) for term in requirements]
    others = [term for term, bound in terms if not bound]
    rest = syntax.binary("&&", *others) if others else None
    return Condition(tuple(bound for _, bound in terms if bound), rest, grid_id)


def _without_grid(terms: list[Expression]) -> tuple[int | None, list[Expression]]:
    """Takes `@grid(N)` out. cuda-gdb has no name for the grid's id, so it can't be part of a larger expression."""
    selectors = [term for term in terms if _GRID_ID in term.text]
    if not selectors:
        return None, terms
    match = re.fullmatch(rf"{re.escape(_GRID_ID)} == (-?\d+)", selectors[0].text)
    if len(selectors) > 1 or not match:
        raise CudaDapError("@grid(N) can stand only once in a condition, and must hold for all of it.")
    return int(match[1]), [term for term in terms if term is not selectors[0]]


def _comparisons_of(selector: str, argument: str) -> str:
    if selector != "grid":
        coordinates = zip("xyz", parse_coordinates(argument), strict=True)
        return " && ".join(f"{selector}Idx.{axis} == {value}" for axis, value in coordinates)
    if not re.fullmatch(r"\s*-?[0-9]{1,18}\s*", argument):
        raise CudaDapError(f"@grid({argument}) should have one number: the grid id that the CUDA scope shows.")
    return f"{_GRID_ID} == {int(argument)}"


def _expand_selectors(text: str) -> str:
    """Writes selectors as plain C++. Those in front of an expression hold for all of it."""

    def expand(match: re.Match[str]) -> str:
        comparisons = _comparisons_of(match[1], match[2])
        return f"({comparisons}) && " if _OPERAND_START.match(match.string, match.end()) else f"({comparisons})"

    leading = _LEADING_SELECTORS.match(text)
    if leading and (rest := text[leading.end() :]) and _OPERAND_START.match(rest):
        text = f"{leading[0]}({rest})"
    return _SELECTOR.sub(expand, text)


def _requirements(expression: Expression) -> Iterator[Expression]:
    """Yields the terms that must all hold."""
    expression = expression.ungrouped
    if expression.kind is Kind.BINARY and expression.operators[0] == "&&":
        for operand in expression.operands:
            yield from _requirements(operand)
    else:
        yield expression


def _as_bound(term: Expression) -> Bound | None:
    """Recognises a comparison of a coordinate with a number, in either order."""
    if term.kind is not Kind.BINARY or term.operators[0] not in _MIRRORED:
        return None
    (left, right), relation = term.operands, term.operators[0]
    if left.kind is Kind.LITERAL:
        left, right, relation = right, left, _MIRRORED[relation]
    coordinate, number = _COORDINATE.fullmatch(left.text), _INTEGER.fullmatch(right.text)
    if not (coordinate and number):
        return None
    return Bound((coordinate[1], "xyz".index(coordinate[2])), relation, int(number[1], 0))


@dataclass(frozen=True)
class HitCount:
    """A comparison or `%`, and its number. Calling it says whether a hit's number meets it."""

    relation: str
    number: int

    def __call__(self, hits: int) -> bool:
        return hits % self.number == 0 if self.relation == "%" else _COMPARISONS[self.relation](hits, self.number)


def parse_hit_condition(text: str | None) -> HitCount | None:
    if not (text and text.strip()):
        return None
    match = re.fullmatch(r"\s*(==|=|>=|<=|!=|>|<|%|)\s*([0-9]{1,18})\s*", text)
    if not match or (match[1] == "%" and not int(match[2])):
        raise CudaDapError(f"The hit count `{text}` should be N, ==N, >=N, >N, <=N, <N, !=N or %N.")
    return HitCount("==" if match[1] in ("", "=") else match[1], int(match[2]))


@dataclass(frozen=True)
class LogMessage:
    """Text with one expression between each two pieces."""

    pieces: list[str] = field(default_factory=list)
    expressions: list[str] = field(default_factory=list)

    def render(self, values: list[str]) -> str:
        return "".join(piece + value for piece, value in zip(self.pieces, [*values, ""], strict=True))


def parse_log_message(text: str) -> LogMessage:
    message = LogMessage([""])
    for match in re.finditer(r"\\([{}])|(\{\{|\}\})|\{([^{}]*[^{}\s][^{}]*)\}|(.)", text, re.DOTALL):
        if match[3]:
            message.expressions.append(match[3].strip())
            message.pieces.append("")
        elif match[4] == "{" and not text.startswith("{}", match.start()):
            raise CudaDapError(f"The log message `{text}` has a {{ that is not closed. Write {{{{ for a brace.")
        else:
            message.pieces[-1] += match[1] or (match[2] or match[4])[0]
    return message
