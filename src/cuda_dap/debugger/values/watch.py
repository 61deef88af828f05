"""What users type as a watch, hover or console expression: C++, plus a few forms for the GPU."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from cuda_dap.debugger.coords import Dim3, GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames, lost_variables
from cuda_dap.debugger.values import pointer_classes, rewrites, syntax, tensors, type_names
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.system.errors import CudaDapError

_SELECTOR = re.compile(r"@(kernel|block|thread|frame)(?:Idx)?\s*\(([^()]*)\)\s*")
_HEX_SUFFIX = re.compile(r",\s*[xh]$")
_ACROSS = re.compile(r"\$(lanes|block)\s*(\(.*\))", re.DOTALL)


@dataclass(frozen=True)
class Selectors:
    """The `@kernel(K) @block(B) @thread(T) @frame(N)` in front of an expression. Any of them may be left out."""

    text: str
    chosen: dict[str, Dim3]


@dataclass(frozen=True)
class Watch:
    """An expression, with where to evaluate it and how to show it."""

    selectors: Selectors
    expression: Expression
    hex: bool
    across: str | None  # "lanes" or "block", if it stood inside `$lanes(...)` or `$block(...)`.

    @property
    def is_our_own(self) -> bool:
        """Whether it is one of our functions, which only read."""
        return self.expression.calls("$matrix") or self.expression.calls("$diff")


def parse_coordinates(text: str) -> Dim3:
    parts = [part.strip() for part in text.split(",")]
    if len(parts) > 3 or not all(re.fullmatch(r"[0-9]{1,10}", part) for part in parts):
        raise CudaDapError(f"`({text})` should be one to three whole numbers, such as (4000) or (1,1,0).")
    return Dim3(*map(int, parts))


def split_selectors(text: str) -> tuple[Selectors, str]:
    text, chosen, prefix = text.strip(), {}, ""
    while match := _SELECTOR.match(text):
        chosen[match[1]] = parse_coordinates(match[2])
        text, prefix = text[match.end() :], prefix + match[0]
    return Selectors(prefix, chosen), text


def parse_watch(text: str) -> Watch:
    selectors, text = split_selectors(text)
    text, hex_suffixes = _HEX_SUFFIX.subn("", text)
    text = text.strip()
    if not text:
        raise CudaDapError("There is no expression to evaluate.")
    if not re.search(r"\$(lanes|block)\s*\(", text):
        return Watch(selectors, parse(text), bool(hex_suffixes), None)
    form = _ACROSS.fullmatch(text)
    if not form or parse(form[2]).kind not in (Kind.GROUP, Kind.UNPARSED):
        raise CudaDapError("$lanes(...) and $block(...) stand alone. Put the whole expression inside one.")
    inside = form[2][1:-1].strip()
    if selector := _SELECTOR.match(inside):
        raise CudaDapError(f"{selector[0].strip()} goes in front of ${form[1]}(...), not inside it.")
    return Watch(selectors, parse(inside).ungrouped, bool(hex_suffixes), form[1])


async def selected_place(snapshot: Snapshot, place: Place, selectors: Selectors) -> Place:
    """Returns where the selectors lead. Each one that is left out is taken from the given place."""
    chosen, thread, level = selectors.chosen, place.thread, place.level
    if chosen.keys() - {"frame"}:
        if isinstance(thread, GpuThread):
            chosen = {"kernel": Dim3(thread.kernel), "block": thread.block, "thread": thread.thread, **chosen}
        if missing := [key for key in ("kernel", "block", "thread") if key not in chosen]:
            raise CudaDapError(f"From a host frame, a GPU thread needs @{missing[0]}(...) too.")
        thread, level = GpuThread(chosen["kernel"].x, chosen["block"], chosen["thread"]), 0
        if place.level and "frame" not in chosen and await lost_variables.is_in_system_call(snapshot, thread):
            level = 1
    if "frame" in chosen:
        level, depth = chosen["frame"].x, await frames.depth_of(snapshot, thread)
        if level >= depth:
            raise CudaDapError(f"There is no frame {level}: `backtrace` numbers this thread's frames 0 to {depth - 1}.")
    return Place(thread, level)


async def as_array(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Makes `ptr@N` and `ptr,N` mean N elements. To cuda-gdb, `ptr@N` is N pointers, all but one of them garbage."""

    async def in_parentheses(node: Expression) -> Expression:
        is_repeat = node.kind is Kind.GROUP and node.operands[0].kind is Kind.REPEAT
        return syntax.group(await _as_array(snapshot, place, node.operands[0])) if is_repeat else node

    return await _as_array(snapshot, place, await expression.rewritten(in_parentheses))


async def _as_array(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    if expression.kind is Kind.REPEAT and expression.operands[0].kind is Kind.REPEAT:  # `p@4@2` is two rows of four.
        return expression.with_operands(
            [await _as_array(snapshot, place, expression.operands[0]), expression.operands[1]]
        )
    is_comma = expression.kind is Kind.COMMA and len(expression.operands) == 2
    sides = expression.operands if is_comma else _sides_of_repeat(expression)
    if not sides:
        return expression
    pointer, count = sides
    if not is_comma and (pointer.text.startswith("*") or pointer.text.endswith("]")):
        return expression  # This is gdb's own form, as in `rows[0]@2`.
    typed = await rewrites.rewrite(snapshot, place, pointer)
    decayed = await type_names.type_of(snapshot, place, syntax.binary("+", typed, syntax.literal(0)))
    if re.search(r"\bvoid \*[^*]*$", decayed):
        raise CudaDapError(f"`{pointer}` points to no known type. Give it one, as in `(float*){pointer}@{count}`.")
    if type_names.is_pointer(decayed) or await pointer_classes.pointer_in(snapshot, place, typed) is not typed:
        return syntax.elements(pointer, 0, count)
    if container := await tensors.elements_of(snapshot, place, typed):
        is_flat = len(container.shape.axes) == 1 and container.shape.is_packed
        return syntax.elements(pointer if is_flat else await tensors.first_element_at(snapshot, place, typed), 0, count)
    if "_ptr<" in await type_names.type_of(snapshot, place, typed):
        raise CudaDapError(f"This cuda-gdb can't reach the pointer in `{pointer}`. Watch that by its address instead.")
    if is_comma and count.text.isdigit() and not pointer.has_effects and decayed:
        raise CudaDapError(f"`{pointer}` is no pointer, array or vector, so it has no {count} elements.")
    return expression


def _sides_of_repeat(expression: Expression) -> tuple[Expression, ...]:
    """Returns what stands on both sides of the one `@` outside brackets, so that `p@1<<10` needs no parentheses."""
    pieces = list(_pieces_outside_brackets(expression))
    places = [index for index, piece in enumerate(pieces) if piece.strip() == "@"]
    if len(places) != 1:
        return ()
    if expression.kind is Kind.REPEAT:
        return expression.operands
    sides = "".join(pieces[: places[0]]), "".join(pieces[places[0] + 1 :])
    return tuple(map(parse, sides)) if all(sides) else ()


def _pieces_outside_brackets(node: Expression) -> Iterator[str]:
    if node.kind not in (Kind.REPEAT, Kind.BINARY, Kind.CONDITIONAL, Kind.UNPARSED):
        yield node.text
        return
    for part in node.parts:
        yield from [part] if isinstance(part, str) else _pieces_outside_brackets(part)
