"""Finds the array of numbers that an expression stands for."""

import re
from dataclasses import replace

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core.reading import Printed, Unreadable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import (
    arrays,
    bounds,
    device_mirror,
    number_types,
    pointer_classes,
    spaces,
    syntax,
    type_names,
    variables,
    watch,
)
from cuda_dap.debugger.values.gdb_objects import FrameQueries
from cuda_dap.debugger.values.model import Array, Pointer, Scalar, Tensor, Variable, Vector
from cuda_dap.debugger.values.shapes import Shape
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.whole_arrays import npy_files
from cuda_dap.debugger.whole_arrays.buffers import Buffer
from cuda_dap.debugger.whole_arrays.differences import Pair
from cuda_dap.debugger.whole_arrays.numbers import Numbers
from cuda_dap.system.errors import CudaDapError

_DIFF_USAGE = 'Write `$diff(A, B)` or `$diff(A, B, TOLERANCE)`, as in `$diff(out@4096, "expected.npy", 1e-5)`.'
# CUDA's vector types, such as `float4` and `__half2`, count as one more axis.
_VECTOR_TYPE = re.compile(r"struct (?:u?(?:char|short|int|long|longlong)|float|double|__half|__nv_bfloat16)([1-4])\b")


async def of_watch(snapshot: Snapshot, place: Place, text: str, pointer_shape: Shape | None = None) -> Numbers:
    """Raises, with the form that works, if the text is no such array. A bare pointer is one if it has a shape."""
    asked = watch.parse_watch(text)
    if asked.across:
        raise CudaDapError(f"${asked.across}(...) is no array in memory.")
    frame = FrameQueries(snapshot, await watch.selected_place(snapshot, place, asked.selectors))
    if asked.expression.calls("$diff"):
        return await pair(frame, asked.expression, pointer_shape)
    return await _operand(frame, await _value(frame, asked.expression), pointer_shape)


async def pair(frame: FrameQueries, call: Expression, pointer_shape: Shape | None = None) -> Pair:
    """Reads the arguments of `$diff`. One that is a bare pointer takes the shape of the other."""
    arguments = call.operands[1:]
    if len(arguments) not in (2, 3):
        raise CudaDapError(_DIFF_USAGE)
    tolerance = await _tolerance(frame, arguments[2]) if arguments[2:] else 0.0
    first, second = [await _value(frame, argument) for argument in arguments[:2]]
    if isinstance(first, Variable) and isinstance(first.content, Pointer):
        other = await _operand(frame, second, pointer_shape)
        return Pair(await _operand(frame, first, _shape_like(other)), other, tolerance)
    other = await _operand(frame, first, None)
    return Pair(other, await _operand(frame, second, _shape_like(other)), tolerance)


async def _tolerance(frame: FrameQueries, expression: Expression) -> float:
    content = (await variables.evaluate(frame, expression, expression.text, may_run=False)).content
    number = content.value.finite if isinstance(content, Scalar) and isinstance(content.value, Printed) else None
    if number is None or number < 0:
        raise CudaDapError(f"The tolerance `{expression}` must be a number that is 0 or more.")
    return float(number)


async def _value(frame: FrameQueries, expression: Expression) -> Variable | str:
    """Returns a path for a string, and the value of anything else."""
    if re.fullmatch(r""""[^"]*"|'[^']*\.npy'""", expression.text):
        return frame.snapshot.debuggee.locate(expression.text[1:-1])
    expression = await watch.as_array(frame.snapshot, frame.place, expression.ungrouped)
    if found := await bounds.overrun(frame.snapshot, frame.place, expression):
        raise CudaDapError(f"Index {found.index} is outside `{found.array}`, whose size is {found.length}.")
    return await variables.evaluate(frame, expression, expression.text, may_run=False)


async def _operand(frame: FrameQueries, value: Variable | str, pointer_shape: Shape | None) -> Numbers:
    if isinstance(value, str):
        return npy_files.load(value)
    is_pointer = isinstance(value.content, Pointer)
    if is_pointer and not pointer_shape:
        name = value.name
        raise CudaDapError(f"`{name}` is a pointer, which has no length. Write `{name}@N` or `$matrix({name}, R, C)`.")
    if value.missing and not isinstance(value.content, Array | Vector | Tensor):
        raise Unreadable(value.missing)
    buffer = await of_variable(frame, value, pointer_shape)
    if not buffer:
        raise CudaDapError(f"`{value.name}` is no array of numbers. Its type is {number_types.bare(value.type)}.")
    return buffer


async def of_variable(frame: FrameQueries, variable: Variable, pointer_shape: Shape | None = None) -> Buffer | None:
    """Returns None unless the value is an array of numbers, or a pointer to numbers that is given a shape."""
    frame, source = replace(frame, radix=10), variable.item.source
    match variable.content:
        case Array(length=length) if source and length:
            return await _buffer(frame, source, Shape.packed(length))
        case Vector(length=length, data=data) if data.source:
            return await _buffer(frame, data.source, Shape.packed(length))
        case Tensor(elements=elements):
            return await _buffer(frame, elements.data, elements.shape)
        case Pointer() if source and pointer_shape:
            pointer = await pointer_classes.pointer_in(frame.snapshot, frame.place, source)
            buffer = await _buffer(frame, pointer, Shape.packed(1))
            return buffer and replace(buffer, shape=pointer_shape)
    return None


def _shape_like(model: Numbers) -> Shape:
    """Keeps the gaps between rows too, since two buffers that are compared mostly have one layout."""
    if isinstance(model, Buffer) and not model.shape.swizzle:
        return Shape(model.shape.axes)
    return Shape.packed(*model.lengths)


async def _buffer(frame: FrameQueries, data: Expression, shape: Shape) -> Buffer | None:
    element, inner = syntax.element(data, 0), []
    while type_names.is_array(definition := number_types.bare(await frame.definition_of(element))):
        inner.append(int(re.findall(r"\[(\d*)\]", definition.rpartition("}")[2])[0] or 0))
        element = syntax.element(element, 0)
    if vector := _VECTOR_TYPE.match(definition):
        inner.append(int(vector[1]))
        definition = await frame.definition_of(syntax.member(element, "x"))
    number = number_types.of_definition(definition)
    if not number or (inner and shape.swizzle):
        return None
    return Buffer(frame.snapshot, frame.place, await _where(frame, data), number, shape.of_blocks(inner), bool(vector))


async def _where(frame: FrameQueries, data: Expression) -> Address | bytes:
    snapshot, place = frame.snapshot, frame.place
    pointer = syntax.address_of(syntax.element(data, 0))
    reply = await frame.evaluate(syntax.cast(spaces.ADDRESS_TYPE, await frame.resolve(pointer)))
    if not reply.ok and data.kind is Kind.UNPARSED:
        raise CudaDapError(f"`{data}` is not an array in the program. Save such values to a .npy file instead.")
    if not reply.ok or data.contains(Kind.REINTERPRETED):
        return await memory.dump(snapshot, place, f"value {{}} {await frame.resolve(data)}")
    number = int(reply.value)
    if isinstance(place.thread, HostThread):
        on_device = await device_mirror.device_address(snapshot, number) if device_mirror.applies(snapshot) else None
        return Address(on_device, "global") if on_device else Address(number)
    type_name = await type_names.type_of(snapshot, place, syntax.element(data, 0))
    address = arrays.address_in(frame, number, type_name, data)
    return await spaces.memory_behind(snapshot, place, pointer) if address.space == "generic" else address
