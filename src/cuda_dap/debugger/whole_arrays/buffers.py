"""Arrays of numbers in the program's memory."""

from dataclasses import dataclass

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import last_page
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values.number_types import NumberType
from cuda_dap.debugger.values.shapes import Shape
from cuda_dap.debugger.whole_arrays.numbers import Values
from cuda_dap.debugger.whole_arrays.strided import Strided


@dataclass(frozen=True)
class Buffer(Strided):
    """Numbers at an address. Those of a value that is in registers have no address, and are given as `data`."""

    snapshot: Snapshot
    place: Place
    data: Address | bytes
    number: NumberType
    shape: Shape
    has_vector_elements: bool = False  # Whether the last axis is the members of a type such as `float4`.

    async def _run(self, first: int, count: int) -> Values:
        import numpy

        size = self.number.size
        if isinstance(self.data, bytes):
            data = self.data[first * size : (first + count) * size]
        else:
            data = await last_page.read(self.snapshot, self.place, self.data + first * size, count * size)
        return numpy.frombuffer(data, self.number.dtype, len(data) // size)

    async def _why_unreadable(self, offset: int) -> str:
        if isinstance(self.data, bytes):
            return "It lies outside the value."
        address, dump = self.data.value + offset * self.number.size, self.snapshot.debuggee.dump
        if dump:
            return f"The dump has no memory at {address:#x}."
        if await last_page.may_hold(self.snapshot, address + self.number.size - 1):
            return last_page.WHY
        return f"There is no memory to read at {address:#x}."
