"""The arrays of PyTorch, CuPy and NumPy at a Python stop, as the agent's `arrays.py` describes them."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from cuda_dap.debugger.values import number_types
from cuda_dap.debugger.values.number_types import NumberType
from cuda_dap.debugger.values.shapes import Shape
from cuda_dap.debugger.whole_arrays.numbers import Values
from cuda_dap.debugger.whole_arrays.strided import Strided
from cuda_dap.system.errors import CudaDapError
from cuda_dap.system.limits import MIB

_MARK = "\x01cuda-dap-array "

_PARTS_PER_CALL = 4096
_BYTES_PER_CALL = 16 * MIB
_PART_COST = 4096  # One more part takes about as long as this many more bytes.

# It takes an array's id, and the offset and length of some parts. It returns their bytes, or why they can't be had.
ReadBytes = Callable[[int, list[tuple[int, int]]], Awaitable[bytes | str]]


@dataclass
class ArrayValues(Strided):
    """The elements of an array, which the agent copies for us."""

    number: NumberType
    shape: Shape
    id: int
    read_bytes: ReadBytes
    failure: str = ""

    @property
    def cost(self) -> int:
        """About how many bytes it takes to read all of it. A column of a large matrix takes far more than it holds."""
        count, size = self.shape.size, self.number.size
        span = 1 + sum((step.count - 1) * abs(step.stride) for axis in self.shape.axes for step in axis.steps)
        return max(count * size, min(span * size, count * _PART_COST))

    async def _run(self, first: int, count: int) -> Values:
        return (await self._runs([(first, count)], 0))[0]

    async def _runs(self, spans: list[tuple[int, int]], start: int) -> list[Values]:
        import numpy

        size, spans = self.number.size, spans[start : start + _PARTS_PER_CALL]
        ends = numpy.cumsum([count for _, count in spans])
        ends = ends[: max(int(numpy.searchsorted(ends * size, _BYTES_PER_CALL)), 1)]
        parts = [(first * size, count * size) for first, count in spans[: len(ends)]]
        data = await self.read_bytes(self.id, parts) if ends[-1] else b""
        if isinstance(data, str):
            self.failure, data = data, b""
        return numpy.split(numpy.frombuffer(data, self.number.dtype), ends[:-1])

    async def _why_unreadable(self, offset: int) -> str:
        return f"The array can't be copied: {self.failure}."


@dataclass(frozen=True)
class PythonArray:
    """An array's type, shape and device in words, and its elements or the reason that it has none to read."""

    heading: str
    values: ArrayValues | str

    def readable(self, name: str) -> ArrayValues:
        if isinstance(self.values, str):
            raise CudaDapError(f"The values of `{name}` can't be read: {self.values}.")
        return self.values


def heading(dtype: str, shape: list[int] | None, device: str) -> str:
    return f"{dtype}[{'…' if shape is None else ', '.join(map(str, shape))}] on {device}"


def parse(value: object, read_bytes: ReadBytes) -> PythonArray | None:
    """Returns the array, if the value that debugpy gave is the description of one."""
    if not (isinstance(value, str) and value.startswith(_MARK)):
        return None
    described = json.loads(value.removeprefix(_MARK))
    words, number = heading(described["dtype"], described["shape"], described["device"]), _number(described["dtype"])
    if "unreadable" in described or not number:
        return PythonArray(words, described.get("unreadable") or f"cuda-dap doesn't read {described['dtype']}")
    shape = Shape.strided(described["shape"] or [1], described["strides"] or [1])
    return PythonArray(words, ArrayValues(number, shape, described["id"], read_bytes))


def _number(dtype: str) -> NumberType | None:
    return number_types.of_name(dtype) or number_types.of_name(dtype.capitalize())
