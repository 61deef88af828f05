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

_MARK = "\x01cuda-dap-array "

# It takes an array's id, an offset and a count of bytes. It returns the bytes, or why they can't be had.
ReadBytes = Callable[[int, int, int], Awaitable[bytes | str]]


@dataclass
class ArrayValues(Strided):
    """The elements of an array, which the agent copies for us."""

    number: NumberType
    shape: Shape
    id: int
    read_bytes: ReadBytes
    failure: str = ""

    async def _run(self, first: int, count: int) -> Values:
        import numpy

        size = self.number.size
        data = await self.read_bytes(self.id, first * size, count * size) if count else b""
        if isinstance(data, str):
            self.failure, data = data, b""
        return numpy.frombuffer(data, self.number.dtype)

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
