"""Shrinks a part of an array for a picture. Taking every n-th element instead would hide a lone NaN."""

import math

from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.whole_arrays.numbers import CHUNK_ELEMENTS, Numbers, Values, in_chunks, readable_part, widened
from cuda_dap.system.errors import CudaDapError

_MOST_WASTE = 16  # Whole rows are read and then cut, if they are at most this many times as long as what is wanted.


async def read(output: Output, array: Numbers, window: list[range]) -> tuple[list[float], str]:
    """Returns the extreme of each cell, and why the cells end early if they do.

    A cell reaches from an index of the window to the next. A NaN is more extreme than any number.
    """
    import numpy

    *outer, rows, columns = [range(1), *window] if len(window) == 1 else window
    if any(len(axis) > 1 for axis in outer):
        raise CudaDapError("`extremes` needs a `count` of 1 on all axes but the last two.")
    *_, height, width = (1, *array.lengths)
    slice_start = 0
    if outer:
        slice_start = int(numpy.ravel_multi_index([*(axis.start for axis in outer), 0, 0], array.lengths))
    covered_rows, covered_columns = _covered(rows, height), _covered(columns, width)
    reads_whole_rows = len(covered_rows) > 1 and width <= min(_MOST_WASTE * len(covered_columns), CHUNK_ELEMENTS)
    read_columns = range(width) if reads_whole_rows else covered_columns
    extremes = _Extremes(rows, columns)
    rows_at_once = max(CHUNK_ELEMENTS // len(read_columns), 1)
    size = len(covered_rows) * len(read_columns)
    async with in_chunks(output, "Reading an array", size, min(rows_at_once * len(read_columns), size)) as chunks:
        for chunk in chunks:
            band = covered_rows[chunk.start // len(read_columns) : chunk.stop // len(read_columns)]
            for start in range(0, len(read_columns), CHUNK_ELEMENTS):
                part = read_columns[start : start + CHUNK_ELEMENTS]
                values, why = await readable_part(array, _numbers(slice_start, width, band, part))
                extremes.add(band, part, values)
                if why:
                    row, column = divmod(len(values), len(part))
                    return extremes.before(band[row], part[column]), why
    return extremes.values.reshape(-1).tolist(), ""


def _covered(axis: range, length: int) -> range:
    return range(axis.start, min(axis[-1] + axis.step, length))


def _numbers(slice_start: int, width: int, rows: range, columns: range) -> "range | Values":
    import numpy

    first = slice_start + rows.start * width + columns.start
    if len(rows) == 1 or len(columns) == width:
        return range(first, first + len(rows) * len(columns))
    return (first + width * numpy.arange(len(rows))[:, None] + numpy.arange(len(columns))).reshape(-1)


class _Extremes:
    """The element of the largest magnitude in each cell, among those that were added so far."""

    def __init__(self, rows: range, columns: range) -> None:
        import numpy

        self._rows, self._columns = rows, columns
        self.values = numpy.zeros((len(rows), len(columns)))

    def add(self, rows: range, columns: range, values: Values) -> None:
        import numpy

        values = widened(values)
        if missing := len(rows) * len(columns) - len(values):
            values = numpy.concatenate([values, numpy.zeros(missing, values.dtype)])
        first, end = max(self._columns.start, columns.start), min(self._columns[-1] + self._columns.step, columns.stop)
        block = values.reshape(len(rows), len(columns))[:, first - columns.start : end - columns.start]
        (row_cells, row_starts), (column_cells, column_starts) = (
            _cells(self._rows, rows),
            _cells(self._columns, range(first, end)),
        )
        known = self.values[row_cells, column_cells]
        for extreme in (numpy.minimum, numpy.maximum):
            found = extreme.reduceat(extreme.reduceat(block, row_starts, 0), column_starts, 1).astype("float64")
            numpy.copyto(known, found, where=numpy.isnan(found) | (abs(found) >= abs(known)))

    def before(self, row: int, column: int) -> list[float]:
        """Returns the first cells, as far as all their elements come before this one."""
        cell_row = (row - self._rows.start) // self._rows.step
        count = cell_row * len(self._columns)
        if self._rows.step == 1:
            count += min(max(column - self._columns.start, 0) // self._columns.step, len(self._columns))
        return list(self.values.reshape(-1)[:count].tolist())


def _cells(axis: range, indices: range) -> tuple[slice, list[int]]:
    """Returns the cells that some indices lie in, and where each cell starts among those indices."""
    first, end = (indices.start - axis.start) // axis.step, math.ceil((indices.stop - axis.start) / axis.step)
    return slice(first, end), [max(start - indices.start, 0) for start in axis[first:end]]
