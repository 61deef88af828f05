"""What an array of numbers offers, wherever it is kept, and the way through all of it in bounded memory."""

import math
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

import anyio

from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.values.number_types import NumberType
from cuda_dap.system.errors import CudaDapError

if TYPE_CHECKING:
    import numpy

Values: TypeAlias = "numpy.ndarray[Any, Any]"

CHUNK_ELEMENTS = 1 << 21


class Numbers(Protocol):
    """An array whose elements are numbered from 0, with the last axis fastest."""

    @property
    def number(self) -> NumberType: ...

    @property
    def lengths(self) -> tuple[int, ...]: ...

    async def read(self, numbers: "range | Values") -> Values:
        """Returns these elements. Raises CutShort if some can't be read."""


@dataclass(frozen=True)
class Reshaped:
    """The first elements of an array, in another shape."""

    array: Numbers
    lengths: tuple[int, ...]

    def __post_init__(self) -> None:
        if size_of(self) > size_of(self.array):
            raise CudaDapError(f"That shape has {size_of(self):,} elements, and the array {size_of(self.array):,}.")

    @property
    def number(self) -> NumberType:
        return self.array.number

    async def read(self, numbers: "range | Values") -> Values:
        return await self.array.read(numbers)


class CutShort(CudaDapError):
    """An element can't be read. `values` has those that were asked for before it."""

    def __init__(self, why: str, values: Values) -> None:
        super().__init__(why)
        self.values = values


def size_of(array: Numbers) -> int:
    return math.prod(array.lengths)


async def readable_part(array: Numbers, numbers: "range | Values") -> tuple[Values, str]:
    """Returns the elements up to the first that can't be read, and why that one can't."""
    try:
        return await array.read(numbers), ""
    except CutShort as error:
        return error.values, str(error)


def widened(values: Values) -> Values:
    """Returns the same numbers in a type that NumPy computes with quickly and knows how to save."""
    is_small_float = "float" in values.dtype.name and values.dtype.itemsize < 4
    return values.astype("float32") if is_small_float else values


@asynccontextmanager
async def in_chunks(
    output: Output, title: str, size: int, step: int = CHUNK_ELEMENTS
) -> AsyncIterator[Iterator[range]]:
    """Yields the parts of a long task. The user sees its progress, and can cancel it."""
    with anyio.CancelScope() as scope, output.progress(title, scope.cancel) as report:
        yield _chunks(size, step, report)
    if scope.cancelled_caught:
        raise CudaDapError("cancelled")


def _chunks(size: int, step: int, report: Callable[[str], None]) -> Iterator[range]:
    for start in range(0, size, step):
        report(f"{100 * start // size}%")
        yield range(start, min(start + step, size))
