"""Finds an index outside its array or vector. cuda-gdb reads on regardless, and past a shared array it may give 0."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import evaluation, pointer_classes, rewrites, syntax, tensors
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.type_names import type_of

# Arrays of one or no elements stand for longer ones, at the end of a struct or in dynamic shared memory.
_OUTERMOST_LENGTH = re.compile(r"[^()\[]*(?:\(&\))?\[(?![01]\])(\d+)\](?:\[\d+\])*")


@dataclass(frozen=True)
class Overrun:
    """An index that lies outside its array."""

    array: Expression
    index: int
    length: int


async def overrun(snapshot: Snapshot, place: Place, expression: Expression) -> Overrun | None:
    """Returns the first such index. What else is wrong with the expression is left for its evaluation to say."""
    if expression.calls("$matrix"):
        return await _matrix_overrun(snapshot, place, expression)
    if expression.has_effects:
        return None
    for array, indices in _indices_always_read(expression):
        length = await _length(snapshot, place, array)
        if length is None:
            continue
        for each in indices:
            index = await _number(snapshot, place, each)
            if index is not None and not 0 <= index < length:
                return Overrun(array, index, length)
    return None


def _indices_always_read(node: Expression) -> Iterator[tuple[Expression, list[Expression]]]:
    """Yields arrays with their indices. It leaves out elements that may go unread, or whose address is all we need."""
    if node.kind is Kind.ADDRESS:
        return
    maybe_only_addressed = list(node.operands_of_possible_casts("&"))
    for operand in node.operands[:1] if node.is_conditional else node.operands:
        if operand not in maybe_only_addressed:
            yield from _indices_always_read(operand)
    if node.kind is Kind.SUBSCRIPT:
        yield node.operands[0], [node.operands[1]]
    elif node.kind is Kind.REPEAT and node.operands[0].kind is Kind.SUBSCRIPT:
        array, first, *_ = node.operands[0].operands
        yield array, [syntax.binary("-", syntax.binary("+", first, node.operands[1]), syntax.literal(1))]


async def _length(snapshot: Snapshot, place: Place, array: Expression) -> int | None:
    source = await evaluation.resolve(snapshot, place, array)
    if elements := await tensors.elements_of(snapshot, place, source):
        return elements.shape.size if len(elements.shape.axes) == 1 else None  # Other indices are checked in reading.
    if layout := await pointer_classes.vector_layout(snapshot, place, source):
        return await _number(snapshot, place, layout.length_of(array))
    match = _OUTERMOST_LENGTH.fullmatch(await type_of(snapshot, place, source))
    return int(match[1]) if match else None


async def _flat_length(snapshot: Snapshot, place: Place, array: Expression) -> int | None:
    """Returns how many elements `$matrix` finds in a buffer, which may have several dimensions."""
    source = await evaluation.resolve(snapshot, place, array)
    if elements := await tensors.elements_of(snapshot, place, source):
        return elements.shape.size
    type_name = await type_of(snapshot, place, source)
    if _OUTERMOST_LENGTH.fullmatch(type_name):
        return math.prod(map(int, re.findall(r"\[(\d+)\]", type_name)))
    return await _length(snapshot, place, array)


async def _matrix_overrun(snapshot: Snapshot, place: Place, call: Expression) -> Overrun | None:
    matrix = await tensors.elements_of(snapshot, place, await rewrites.rewrite(snapshot, place, call))
    length = await _flat_length(snapshot, place, call.operands[1])
    if not matrix or length is None:
        return None
    last = matrix.shape.offset(matrix.shape.size - 1)
    return None if 0 <= last < length else Overrun(call.operands[1], last, length)


async def _number(snapshot: Snapshot, place: Place, expression: Expression) -> int | None:
    source = await evaluation.resolve(snapshot, place, syntax.cast("long", expression))
    printed = await snapshot.text(place, f"output/d {source}")
    return int(printed) if re.fullmatch(r"-?\d+", printed) else None
