"""The statistics of an array of numbers, and the differences between two, in words. They may be kept anywhere."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.values.shapes import indices_of
from cuda_dap.debugger.whole_arrays import differences, statistics
from cuda_dap.debugger.whole_arrays.differences import Differences, Mismatch, Pair
from cuda_dap.debugger.whole_arrays.numbers import Numbers, readable_part, size_of, widened
from cuda_dap.debugger.whole_arrays.statistics import Statistics, Tally
from cuda_dap.views.tree import Node, fixed, lazy

_NEIGHBOURS = 4

WatchFor = Callable[[int], str | None]  # Returns the watch for the element with a number.


@dataclass(frozen=True)
class Summary:
    """An array's statistics in one line, if they have been computed, and as its named children."""

    text: str | None
    nodes: list[Node]


async def summarise(output: Output, array: Numbers, watch_for: WatchFor, at_once: bool) -> Summary:
    async def compute() -> list[Node]:
        found = await statistics.compute(output, array)
        return [*_figure_nodes(array, found), *_first_nodes(array, found, watch_for)]

    if not at_once:
        return Summary(
            None, [Node("(summary)", f"open to read all {size_of(array):,} elements", children=lazy(compute))]
        )
    found = await statistics.compute(output, array)
    text = _in_words(array, found)
    figures = Node("(summary)", text, children=fixed(*_figure_nodes(array, found)))
    return Summary(text, [figures, *_first_nodes(array, found, watch_for)])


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


def _figure_nodes(array: Numbers, found: Statistics) -> list[Node]:
    nodes = [Node(name, text) for name, text in _figures(array, found).items()]
    if array.number.is_float:
        nodes += [Node("NaNs", f"{found.nans.count:,}"), Node("infinities", f"{found.infinities.count:,}")]
    if found.why_no_more:
        nodes.insert(0, Node("(warning)", _with_unread("these figures", array, found.read, found.why_no_more)))
    return nodes


def _first_nodes(array: Numbers, found: Statistics, watch_for: WatchFor) -> list[Node]:
    return [_first_of(array, noun, tally.first or 0, watch_for) for noun, tally in _tallies(found).items()]


def _first_of(array: Numbers, noun: str, number: int, watch_for: WatchFor) -> Node:
    """Returns a node that opens into an element and its neighbours."""

    async def neighbours() -> list[Node]:
        near = range(size_of(array))[max(number - _NEIGHBOURS, 0) : number + _NEIGHBOURS + 1]
        found = widened((await readable_part(array, near))[0]).tolist()
        return [
            Node(_index(array, each), array.number.text_of(value), expression=watch_for(each))
            for each, value in zip(near, found, strict=False)
        ]

    return Node(f"(first {noun})", f"at {_index(array, number)}", None, watch_for(number), lazy(neighbours))


async def diff(output: Output, pair: Pair, name: str) -> Node:
    found = await differences.compare(output, pair)
    beyond = f" by more than {pair.tolerance:g}" if pair.tolerance else ""
    if not (found.first and found.worst):
        text = f"none of {found.compared:,} elements differs{beyond}"
        return Node(name, _with_unread(text, pair, found.compared, found.why_no_more))
    details = {
        **_bounds(found),
        "first": _mismatch(pair, found.first),
        "worst": f"{_mismatch(pair, found.worst)}{_off_by(found.worst)}",
    }
    count = f"{found.count:,} of {found.compared:,} elements {'differs' if found.count == 1 else 'differ'}{beyond}"
    text = "; ".join([count, *(f"{name} {detail}" for name, detail in details.items())])
    children = fixed(*(Node(name, detail) for name, detail in details.items()))
    return Node(name, _with_unread(text, pair, found.compared, found.why_no_more), children=children)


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
