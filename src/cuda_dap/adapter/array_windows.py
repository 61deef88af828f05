"""The answer to `cuda/array`: a window of an array's values, and its statistics."""

import math
from collections.abc import Callable

from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.values.shapes import indices_of
from cuda_dap.debugger.whole_arrays import differences, overviews, save_array, statistics
from cuda_dap.debugger.whole_arrays.differences import Differences, Pair
from cuda_dap.debugger.whole_arrays.numbers import Numbers, Reshaped, readable_part, widened
from cuda_dap.debugger.whole_arrays.statistics import Statistics, Tally
from cuda_dap.protocol import cuda
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

_USUAL_SIDE = 100


async def describe(
    output: Output, array: Numbers, args: cuda.ArrayArguments, locate: Callable[[str], str]
) -> cuda.ArrayBody:
    if args.shape and tuple(args.shape) != array.lengths:
        array = _reshaped(array, tuple(args.shape))
    window = _window(args, array.lengths)
    if args.extremes and all(window) and any(axis.step > 1 for axis in window):
        values, why = await overviews.read(output, array, window)
    else:
        values, why = await _read_window(array, window)
    body = cuda.ArrayBody(
        type=array.number.name,
        shape=list(array.lengths),
        start=[axis.start for axis in window],
        count=[len(axis) for axis in window],
        step=[axis.step for axis in window],
        values=[cuda.as_number(value) for value in values],
        unreadable=why or None,
    )
    if args.statistics:
        body.statistics = _statistics(await statistics.compute(output, array), array)
    if args.statistics and isinstance(array, Pair):
        body.differences = _differences(await differences.compare(output, array), array)
    if args.save_to:
        body.saved = await save_array.save(output, array, locate(args.save_to))
    return body


def _reshaped(array: Numbers, lengths: tuple[int, ...]) -> Numbers:
    if isinstance(array, Pair):
        return Pair(Reshaped(array.first, lengths), Reshaped(array.second, lengths), array.tolerance)
    return Reshaped(array, lengths)


def _window(args: cuda.ArrayArguments, lengths: tuple[int, ...]) -> list[range]:
    """Returns the indices on each axis. A window that reaches past the array's end is cut there."""
    axes = len(lengths)
    usual = [_USUAL_SIDE**2] if axes == 1 else [1] * (axes - 2) + [_USUAL_SIDE] * 2
    starts, counts, steps = args.start or [0] * axes, args.count or usual, args.step or [1] * axes
    if not len(starts) == len(counts) == len(steps) == axes:
        raise CudaDapError(f"`start`, `count` and `step` need one number for each axis of the shape {list(lengths)}.")
    window = [
        range(start, length, step)[:count]
        for start, length, step, count in zip(starts, lengths, steps, counts, strict=True)
    ]
    if (size := math.prod(map(len, window))) > limits.ARRAY_WINDOW_ELEMENTS:
        raise CudaDapError(f"Ask for at most {limits.ARRAY_WINDOW_ELEMENTS:,} values at a time, not {size:,}.")
    return window


async def _read_window(array: Numbers, window: list[range]) -> tuple[list[float], str]:
    import numpy

    if not all(window):
        return [], ""
    numbers = numpy.ravel_multi_index(numpy.ix_(*window), array.lengths).reshape(-1)
    values, why = await readable_part(array, numbers)
    return widened(values).tolist(), why


def _statistics(found: Statistics, array: Numbers) -> cuda.ArrayStatistics:
    def first(tally: Tally) -> list[int] | None:
        return None if tally.first is None else indices_of(tally.first, array.lengths)

    return cuda.ArrayStatistics(
        count=found.read,
        unreadable=found.why_no_more or None,
        minimum=found.minimum,
        maximum=found.maximum,
        mean=found.mean,
        nan_count=found.nans.count,
        first_nan=first(found.nans),
        infinity_count=found.infinities.count,
        first_infinity=first(found.infinities),
    )


def _differences(found: Differences, array: Pair) -> cuda.ArrayDifferences:
    first, worst = (indices_of(each.number, array.lengths) if each else None for each in (found.first, found.worst))
    return cuda.ArrayDifferences(
        count=found.count,
        compared=found.compared,
        tolerance=cuda.as_number(array.tolerance),
        first=first,
        worst=worst,
        bounds=found.bounds,
    )
