"""The summary of a whole array, and the result of `$diff`."""

import math
from dataclasses import replace

from cuda_dap.debugger.values import syntax, tensor_rows
from cuda_dap.debugger.values.model import Array, Tensor, Variable
from cuda_dap.debugger.values.shapes import indices_of
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.whole_arrays import differences, operands, statistics
from cuda_dap.debugger.whole_arrays.buffers import Buffer
from cuda_dap.debugger.whole_arrays.differences import Differences, Mismatch, Pair
from cuda_dap.debugger.whole_arrays.numbers import Numbers, readable_part, size_of, widened
from cuda_dap.debugger.whole_arrays.statistics import Statistics, Tally
from cuda_dap.system import limits
from cuda_dap.views.tree import Node, Page, fixed, lazy
from cuda_dap.views.values import FrameValues

_NEIGHBOURS = 4


async def with_summary(values: FrameValues, variable: Variable, node: Node) -> Node:
    """Adds the statistics to a watch of an array of numbers, unless its preview shows all of it."""
    is_text = isinstance(variable.content, Array) and variable.content.is_text
    is_in_memory = not (variable.path and variable.path.kind is Kind.UNPARSED)  # A list in braces is not.
    is_partly_shown = "…" in node.value or (
        variable.missing and "memory at" in node.value
    )  # Some of it may be readable.
    if is_text or not (is_in_memory and node.children and is_partly_shown):
        return node
    buffer = await operands.of_variable(values.queries(Page()), variable)
    if not buffer or not size_of(buffer):
        return node
    # The children of a declared array or a vector are its elements alone.
    has_more_children = isinstance(variable.content, Tensor) or bool(
        variable.path and variable.path.kind is Kind.REPEAT
    )
    if size_of(buffer) * buffer.number.size <= limits.SUMMARISED_AT_ONCE_BYTES:
        found = await statistics.compute(values.snapshot, buffer)
        summary = _in_words(buffer, found)
        named = [Node("(summary)", summary, children=fixed(*_figure_nodes(buffer, found)))]
        named += _first_nodes(values, variable, buffer, found)
    else:

        async def compute() -> list[Node]:
            found = await statistics.compute(values.snapshot, buffer)
            return [*_figure_nodes(buffer, found), *_first_nodes(values, variable, buffer, found)]

        named = [Node("(summary)", f"open to read all {size_of(buffer):,} elements", children=lazy(compute))]
        summary = "open (summary)" if has_more_children else f"watch `{variable.path}@{buffer.lengths[0]}`"
        summary += " for its range and NaNs"
    children = replace(node.children, named=tuple(named) if has_more_children and not variable.missing else ())
    return replace(node, value=f"{node.value} ({summary})", summary=f" ({summary})", children=children)


def _in_words(array: Numbers, found: Statistics) -> str:
    """The worst comes first, since editors cut a long value short."""
    parts = [_tally(array, tally, noun) for noun, tally in _tallies(found).items()]
    if found.mean is not None:
        parts += [f"{name} {text}" for name, text in _figures(array, found).items()]
    return _with_unread(", ".join(parts), array, found.read, found.why_no_more)


def _tallies(found: Statistics) -> dict[str, Tally]:
    return {noun: tally for noun, tally in (("NaN", found.nans), ("inf", found.infinities)) if tally.count}


def _tally(array: Numbers, tally: Tally, noun: str) -> str:
    return f"{tally.count:,} {noun}{' at' if tally.count == 1 else ', first at'} {_index(array, tally.first or 0)}"


def _figures(array: Numbers, found: Statistics) -> dict[str, str]:
    if found.minimum is None or found.maximum is None:
        return {}
    text_of = array.number.text_of
    return {"min": text_of(found.minimum), "max": text_of(found.maximum), "mean": f"{found.mean:.7g}"}


def _with_unread(text: str, array: Numbers, read: int, why: str) -> str:
    if not why:
        return text
    unread = f"{_index(array, read)} can't be read. {why}"
    return f"in the first {read:,} of {size_of(array):,}: {text}; {unread}" if read else unread


def _index(array: Numbers, number: int) -> str:
    return "".join(f"[{index}]" for index in indices_of(number, array.lengths))


def _figure_nodes(buffer: Buffer, found: Statistics) -> list[Node]:
    nodes = [Node(name, text) for name, text in _figures(buffer, found).items()]
    if buffer.number.is_float:
        nodes += [Node("NaNs", f"{found.nans.count:,}"), Node("infinities", f"{found.infinities.count:,}")]
    if found.why_no_more:
        nodes.insert(0, Node("(warning)", _with_unread("these figures", buffer, found.read, found.why_no_more)))
    return nodes


def _first_nodes(values: FrameValues, variable: Variable, buffer: Buffer, found: Statistics) -> list[Node]:
    return [_first_of(values, variable, buffer, noun, tally.first or 0) for noun, tally in _tallies(found).items()]


def _first_of(values: FrameValues, variable: Variable, buffer: Buffer, noun: str, number: int) -> Node:
    """Returns a node that opens into an element and its neighbours."""

    def watch_for(number: int) -> str | None:
        path = _path(variable, buffer, number)
        return values.prefix + path.text if path else None

    async def neighbours() -> list[Node]:
        near = range(size_of(buffer))[max(number - _NEIGHBOURS, 0) : number + _NEIGHBOURS + 1]
        found = widened((await readable_part(buffer, near))[0]).tolist()
        return [
            Node(_index(buffer, each), buffer.number.text_of(value), expression=watch_for(each))
            for each, value in zip(near, found, strict=False)
        ]

    return Node(f"(first {noun})", f"at {_index(buffer, number)}", None, watch_for(number), lazy(neighbours))


def _path(variable: Variable, buffer: Buffer, number: int) -> Expression | None:
    indices, path = indices_of(number, buffer.lengths), variable.path
    if isinstance(tensor := variable.content, Tensor):
        count = len(tensor.elements.shape.axes)
        path, indices = tensor_rows.path_of(tensor, indices[:count]), indices[count:]
    for index in indices[: -1 if buffer.has_vector_elements else None]:
        path = path and syntax.element(path, index)
    return path and (syntax.member(path, "xyzw"[indices[-1]]) if buffer.has_vector_elements else path)


async def diff(values: FrameValues, call: Expression) -> Node:
    pair = await operands.pair(values.queries(Page()), call)
    found = await differences.compare(values.snapshot, pair)
    beyond = f" by more than {pair.tolerance:g}" if pair.tolerance else ""
    if not (found.first and found.worst):
        text = f"none of {found.compared:,} elements differs{beyond}"
        return Node(call.text, _with_unread(text, pair, found.compared, found.why_no_more))
    details = {
        **_bounds(found),
        "first": _mismatch(pair, found.first),
        "worst": f"{_mismatch(pair, found.worst)}{_off_by(found.worst)}",
    }
    count = f"{found.count:,} of {found.compared:,} elements {'differs' if found.count == 1 else 'differ'}{beyond}"
    text = "; ".join([count, *(f"{name} {detail}" for name, detail in details.items())])
    children = fixed(*(Node(name, detail) for name, detail in details.items()))
    return Node(call.text, _with_unread(text, pair, found.compared, found.why_no_more), children=children)


def _bounds(found: Differences) -> dict[str, str]:
    axes = len(found.bounds)
    names = ["indices"] if axes == 1 else [*(f"axis {axis}" for axis in range(axes - 2)), "rows", "columns"]
    spans = [str(low) if low == high else f"{low}..{high}" for low, high in found.bounds]
    return dict(zip(names, spans, strict=True))


def _mismatch(pair: Pair, mismatch: Mismatch) -> str:
    first, second = pair.first.number.text_of(mismatch.first), pair.second.number.text_of(mismatch.second)
    if first == second:  # The same short text stands for different numbers in two types.
        first, second = repr(mismatch.first), repr(mismatch.second)
    return f"{_index(pair, mismatch.number)}: {first} against {second}"


def _off_by(mismatch: Mismatch) -> str:
    return f", off by {mismatch.distance:.7g}" if math.isfinite(mismatch.distance) else ""
