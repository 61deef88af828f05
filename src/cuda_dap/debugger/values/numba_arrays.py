"""Numba's arrays, which cuda-gdb shows as a struct with a pointer, a shape and strides."""

import re
from dataclasses import replace

from cuda_dap.debugger.core import reading
from cuda_dap.debugger.core.reading import Reading
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.arrays import PREVIEW_ELEMENTS
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item
from cuda_dap.debugger.values.library_types import numba_element
from cuda_dap.debugger.values.model import NumbaArray, Scalar, Variable
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import evaluate

_MEMBERS = re.compile(r"data = (0x[0-9a-f]+).*shape = \{(.*?)\}, strides = \{(.*?)\}")


async def recognise(frame: FrameQueries, type_name: str, printed: str) -> NumbaArray | None:
    element, members = numba_element(type_name), _MEMBERS.search(printed)
    if not (element and members) or "repeats" in printed:
        return None
    shape, strides = (tuple(int(number, 0) for number in part.split(",")) for part in (members[2], members[3]))
    array = NumbaArray(*element, Address(int(members[1], 16), "generic", frame.place), shape, strides)
    if len(shape) > 1:
        return array
    first = [_element(array, index) for index in range(min(shape[0], PREVIEW_ELEMENTS))]
    return replace(array, preview=tuple(await _read(frame, first)))


async def children(frame: FrameQueries, array: NumbaArray, indices: range) -> list[Variable]:
    if len(array.shape) > 1:
        return [Variable(Item(f"[{index}]", "", None, None, None), _row(array, index)) for index in indices]
    paths = [_element(array, index) for index in indices]
    return [
        Variable(Item(f"[{index}]", array.dtype, None, path, None), Scalar(value))
        for index, path, value in zip(indices, paths, await _read(frame, paths), strict=True)
    ]


def _row(array: NumbaArray, index: int) -> NumbaArray:
    address = array.address + index * array.strides[0]
    return replace(array, address=address, shape=array.shape[1:], strides=array.strides[1:], is_row=True)


def _element(array: NumbaArray, index: int) -> Expression:
    address = syntax.literal(hex(array.address.value + index * array.strides[0]))
    return Expression(Kind.DEREFERENCE, "*", syntax.cast(f"@generic {array.c_type}*", address))


async def _read(frame: FrameQueries, elements: list[Expression]) -> list[Reading]:
    replies = await frame.ask(*(evaluate(element.text) for element in elements))
    return [reading.from_reply(reply, frame.snapshot.debuggee.dump) for reply in replies]
