"""Parses what users type into a breakpoint: thread selectors, conditions, hit counts and log messages."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from cuda_dap.debugger.coords import Dim3, GpuThread
from cuda_dap.debugger.values.syntax import analyse, split_top_level, strip_parentheses
from cuda_dap.system.errors import CudaDapError

Axis = tuple[str, int]  # blockIdx or threadIdx, and 0, 1 or 2.

_SHORTHAND = re.compile(r"@\s*(block|thread)(?:Idx)?\s*\(([^()]*)\)")
_INTEGER = r"(0[xX][0-9a-fA-F]{1,8}|0|[1-9][0-9]{0,9})[uU]?"
_COORDINATE = r"(blockIdx|threadIdx)\s*\.\s*([xyz])"
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    "==": operator.eq,
    "=": operator.eq,
    "": operator.eq,
    ">=": operator.ge,
    "<=": operator.le,
    "!=": operator.ne,
    ">": operator.gt,
    "<": operator.lt,
}
_MIRRORED = {"<": ">", ">": "<", "<=": ">=", ">=": "<="}
_RELATION = "(==|!=|<=|>=|<|>)"


@dataclass(frozen=True)
class Bound:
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
    rest: str = ""

    def __bool__(self) -> bool:
        return bool(self.bounds or self.rest)

    @property
    def whole(self) -> str:
        if not self.bounds:
            return self.rest
        return " && ".join([*map(str, self.bounds), *([f"({self.rest})"] if self.rest else [])])

    @property
    def is_narrow(self) -> bool:
        """Whether few enough threads remain that asking about each beats cuda-gdb's own pass over all."""
        return bool(self.bounds) and (not self.rest or any(b.relation == "==" and b.axis[1] == 0 for b in self.bounds))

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


def parse_coordinates(text: str) -> Dim3:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 3 or not all(re.fullmatch(r"[0-9]{1,10}", part) for part in parts):
        raise CudaDapError(f"`({text})` should be one to three whole numbers, such as (4000) or (1,1,0).")
    return Dim3(*map(int, parts))


def parse_condition(text: str | None) -> Condition:
    bounds: list[Bound] = []
    rest: list[str] = []
    text = strip_parentheses(text or "")
    # `a && b || c` is not a list of requirements.
    loose = any(len(split_top_level(text, token)) > 1 for token in ("||", "?", ","))
    for term in [text] if loose else split_top_level(text, "&&") if text else []:
        if not term:
            raise CudaDapError(f"The condition `{text}` lacks an operand of &&.")
        term = strip_parentheses(term)
        while not loose and (match := _SHORTHAND.match(term)):
            bounds += _shorthand(match)
            term = term[match.end() :].strip()
        if bound := _bound(term):
            bounds.append(bound)
        elif term:
            rest.append(_SHORTHAND.sub(lambda found: f"({' && '.join(map(str, _shorthand(found)))})", term))
    remainder = " && ".join(f"({term})" if len(rest) > 1 else term for term in rest)
    if re.search(r"@\s*(?!global|generic|shared|local|constant|parameter)[A-Za-z]\w*\s*\(", remainder):
        raise CudaDapError(f"The condition `{text}` has an unknown selector. Use @block(x,y,z) and @thread(x,y,z).")
    if analyse(remainder).assigns and "$" not in remainder:
        raise CudaDapError(f"The condition `{text}` assigns, and would change the program. To compare, write ==.")
    return Condition(tuple(bounds), remainder)


def _shorthand(match: re.Match[str]) -> list[Bound]:
    return [Bound((f"{match[1]}Idx", axis), "==", value) for axis, value in enumerate(parse_coordinates(match[2]))]


def _bound(term: str) -> Bound | None:
    if match := re.fullmatch(rf"{_COORDINATE}\s*{_RELATION}\s*{_INTEGER}", term):
        return Bound((match[1], "xyz".index(match[2])), match[3], int(match[4], 0))
    if match := re.fullmatch(rf"{_INTEGER}\s*{_RELATION}\s*{_COORDINATE}", term):
        return Bound((match[3], "xyz".index(match[4])), _MIRRORED.get(match[2], match[2]), int(match[1], 0))
    return None


def parse_hit_condition(text: str | None) -> Callable[[int], bool] | None:
    if not (text and text.strip()):
        return None
    match = re.fullmatch(r"\s*(==|=|>=|<=|!=|>|<|%|)\s*([0-9]{1,18})\s*", text)
    if not match or (match[1] == "%" and not int(match[2])):
        raise CudaDapError(f"The hit count `{text}` should be N, ==N, >=N, >N, <=N, <N, !=N or %N.")
    relation, number = match[1], int(match[2])
    return (lambda hits: hits % number == 0) if relation == "%" else lambda hits: _COMPARISONS[relation](hits, number)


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
