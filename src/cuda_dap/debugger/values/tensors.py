"""Finds the elements of whatever has a shape: a library's container, `$matrix(...)`, or a part of either.

cuda-gdb can call no operator on the device, and a hover may call none anywhere. So we index these ourselves.
"""

from dataclasses import replace

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import containers, device_mirror, library_objects, pointer_classes, syntax, type_names
from cuda_dap.debugger.values.library_objects import Elements, NotUnderstood
from cuda_dap.debugger.values.shapes import Shape, indices_of
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

_MATRIX_USAGE = "Write `$matrix(POINTER, ROWS, COLUMNS)`, with the distance between rows as a fourth if they have gaps."
_WHOLE_AXIS = "_"


class IndexOutside(CudaDapError):
    """An index is outside its axis. Reading on would give an element of another row."""


async def elements_of(snapshot: Snapshot, place: Place, expression: Expression) -> Elements | None:
    """Returns None for any other value. The expression's operands must have been rewritten already."""
    node = expression.ungrouped
    if node.calls("$matrix"):
        return await _matrix(snapshot, place, node.operands[1:])
    if node.kind in (Kind.SUBSCRIPT, Kind.CALL) and (whole := await elements_of(snapshot, place, node.operands[0])):
        return await _part(snapshot, place, whole, node)
    container = await library_objects.of(snapshot, place, node)
    read = containers.reader_for(container.type.name) if container else None
    if not (container and read):
        return None
    await device_mirror.make_readable(snapshot, place, node)
    try:
        elements = await read(container)
    except (NotUnderstood, LookupError, ValueError):  # The program has a class of its own under that name.
        return None
    if not await container.definition_of(syntax.element(elements.data, 0)):  # Before 13.2, some bases can't be named.
        return None
    is_constructed = min(elements.shape.lengths, default=-1) >= 0 and elements.shape.size <= limits.ARRAY_ELEMENTS
    return elements if is_constructed else None


async def without_operator(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    """Returns an indexed element as a plain access to memory, and any other node as it is."""
    if node.kind not in (Kind.SUBSCRIPT, Kind.CALL):
        return node
    whole = await elements_of(snapshot, place, node.operands[0])
    if not whole:
        return await _without_method(snapshot, place, node)
    indices = _indices(node)
    if len(indices) == len(whole.shape.axes) == 1 and whole.shape.is_packed and not whole.shape.start:
        return Expression(Kind.SUBSCRIPT, syntax.as_operand(whole.data), "[", indices[0], "]")
    part = await _part(snapshot, place, whole, node)
    if part.shape.axes:
        return node
    offset = Expression(Kind.THREADS_NUMBER, str(part.shape.offset(0)))
    return Expression(Kind.SUBSCRIPT, syntax.as_operand(part.data), "[", offset, "]")


async def _without_method(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    """Answers the containers' usual questions on the device, where nothing can be called."""
    method, *arguments = node.operands
    if not (node.kind is Kind.CALL and method.kind is Kind.MEMBER and isinstance(place.thread, GpuThread)):
        return node
    owner = syntax.dereference(method.operands[0]) if method.is_arrow else method.operands[0]
    elements, name = await elements_of(snapshot, place, owner), method.member_name
    if elements and name == "data" and not arguments:
        return syntax.group(syntax.binary("+", elements.data, syntax.literal(0)))
    if elements and name == "size" and not arguments:
        return Expression(Kind.THREADS_NUMBER, str(elements.shape.size))
    if elements and name in ("size", "extent") and len(arguments) == 1:
        axis = await integer(snapshot, place, arguments[0])
        if 0 <= axis < len(elements.shape.axes):
            return Expression(Kind.THREADS_NUMBER, str(elements.shape.lengths[axis]))
    return node


def _indices(node: Expression) -> tuple[Expression, ...]:
    indices = node.operands[1:]
    return indices[0].operands if len(indices) == 1 and indices[0].kind is Kind.COMMA else indices


async def _part(snapshot: Snapshot, place: Place, whole: Elements, node: Expression) -> Elements:
    name, lengths = node.operands[0], whole.shape.lengths
    indices = [None if each.text == _WHOLE_AXIS else await integer(snapshot, place, each) for each in _indices(node)]
    if whole.takes_one_index and len(indices) == 1 and indices[0] is not None:
        _check_index(name, indices[0], whole.shape.size)
        indices = indices_of(indices[0], lengths[::-1])[::-1]
    if len(indices) > len(lengths) or (node.kind is Kind.CALL and len(indices) < len(lengths)):
        raise CudaDapError(f"`{name}` takes an index for each of its {len(lengths)} dimensions, not {len(indices)}.")
    for index, length in zip(indices, lengths, strict=False):
        if index is not None:
            _check_index(name, index, length)
    return replace(whole, shape=whole.shape.part(indices), layout="")


def _check_index(array: Expression, index: int, length: int) -> None:
    if not 0 <= index < length:
        raise IndexOutside(f"Index {index} is outside `{array}`, whose size there is {length}.")


async def integer(snapshot: Snapshot, place: Place, expression: Expression) -> int:
    """Returns the value of an index or a length."""
    if expression.text.isdecimal() and not expression.text.startswith("0"):
        return int(expression.text)
    if expression.has_effects:
        raise CudaDapError(f"`{expression}` assigns or calls, which this index or length may not.")
    if constant := await library_objects.of(snapshot, place, expression):
        if constant.type.name != "C" or not constant.type.integers:  # CuTe keeps its static integers in their types.
            raise CudaDapError(f"`{expression}` is no integer.")
        return constant.type.integers[0]
    await device_mirror.make_readable(snapshot, place, expression)
    return int((await snapshot.ask(place, evaluate(syntax.cast("long", expression).text))).value)


async def _matrix(snapshot: Snapshot, place: Place, arguments: tuple[Expression, ...]) -> Elements:
    if len(arguments) not in (3, 4):
        raise CudaDapError(_MATRIX_USAGE)
    rows, columns, *stride = [await integer(snapshot, place, argument) for argument in arguments[1:]]
    if min(rows, columns) < 1 or rows * columns > limits.ARRAY_ELEMENTS:
        raise CudaDapError(f"A matrix has 1 to {limits.ARRAY_ELEMENTS:,} elements, not {rows:,} x {columns:,}.")
    if arguments[0].has_effects:
        raise CudaDapError(f"`$matrix` can't run `{arguments[0]}`. It takes a vector or a smart pointer as it is.")
    data = await first_element_at(snapshot, place, arguments[0])
    return Elements(data, Shape.strided([rows, columns], [stride[0] if stride else columns, 1]))


async def first_element_at(snapshot: Snapshot, place: Place, buffer: Expression) -> Expression:
    """Returns a pointer or a flat array for a buffer, which may also be a container or an array of arrays."""
    if container := await elements_of(snapshot, place, buffer):
        if not container.shape.is_packed:
            raise CudaDapError(f"The elements of `{buffer}` don't follow one another in memory.")
        buffer = syntax.binary("+", container.data, syntax.literal(container.shape.start))
    data = await pointer_classes.pointer_in(snapshot, place, buffer)
    await snapshot.ask(place, evaluate(syntax.size_of(syntax.element(data, 0)).text))  # It raises for other values.
    while type_names.is_array(await type_names.definition_of(snapshot, place, syntax.element(data, 0))):
        data = syntax.binary("+", syntax.element(data, 0), syntax.literal(0))
    return data
