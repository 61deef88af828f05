"""An overview of an array, against the plain way to compute it."""

from contextlib import nullcontext
from itertools import product
from types import SimpleNamespace
from unittest import mock

import anyio
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cuda_dap.debugger.whole_arrays import overviews
from cuda_dap.debugger.whole_arrays.numbers import CutShort

OUTPUT = SimpleNamespace(progress=lambda *arguments: nullcontext(lambda text: None))


@st.composite
def arrays_and_windows(draw):
    lengths = draw(st.lists(st.integers(1, 40), min_size=1, max_size=3))
    values = np.random.default_rng(draw(st.integers(0, 9))).normal(size=lengths)
    values.flat[draw(st.integers(0, values.size - 1))] = np.nan
    window = [
        range(draw(st.integers(0, n - 1)), n, draw(st.integers(1, 7)))[: draw(st.integers(1, 9))] for n in lengths
    ]
    return values, [range(axis.start, axis.start + 1) for axis in window[:-2]] + window[-2:]


@given(arrays_and_windows(), st.sampled_from([7, 64, 5000]), st.floats(0, 2))
def test_each_cell_has_its_extreme(example, chunk, readable_share):
    values, window = example
    end = int(values.size * readable_share)

    async def read(numbers):
        numbers = np.array(numbers)
        if numbers[-1] >= end:
            raise CutShort("no more", values.flat[numbers[numbers < end]])
        return values.flat[numbers]

    with mock.patch.object(overviews, "CHUNK_ELEMENTS", chunk):
        found, why = anyio.run(overviews.read, OUTPUT, SimpleNamespace(lengths=values.shape, read=read), window)
    cells = [
        values[cell].reshape(-1) for cell in product(*([slice(i, i + axis.step) for i in axis] for axis in window))
    ]
    expected = [cell[abs(cell).argmax()] for cell in cells]
    np.testing.assert_array_equal(found, expected[: len(found)] if why else expected)
    assert not (why and end >= values.size)
