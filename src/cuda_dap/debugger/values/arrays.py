"""Arrays and vectors: their length, their first elements, and any page of the others."""

from dataclasses import replace

from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import device_mirror, small_floats, strings, syntax, type_names
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item, Row
from cuda_dap.debugger.values.library_types import Layout
from cuda_dap.debugger.values.model import Array, DamagedVector, Preview, Variable, Vector
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.records import Reply
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

PREVIEW_ELEMENTS = 8
_LARGEST_READ_WHOLE = 256


def address_in(frame: FrameQueries, number: int, type_name: str, value: Expression | None) -> Address:
    """Returns the address in the memory that the type names. Shared and local addresses hold for one thread only."""
    space = type_names.space_of_value(type_name, value)
    return Address(number) if space in (None, "global", "constant") else Address(number, space, frame.place)


def array_questions(item: Item, source: Expression, whole: Expression) -> list[Expression]:
    """Returns the expressions for an array's preview and its address."""
    most = _previewed(item)
    # An array without a length is previewed all the same, unless the user has asked for no elements, as in `p@0`.
    is_short = item.length <= most if item.length else source.ungrouped.kind is Kind.REPEAT
    preview = whole if is_short else syntax.elements(source, 0, most)
    return [preview, syntax.cast("unsigned long", syntax.address_of(source))]


def vector_questions(source: Expression, layout: Layout) -> list[Expression]:
    """Returns the expressions for a vector's length and the address of its elements."""
    return [layout.length_of(source), syntax.cast("unsigned long", layout.data_of(source))]


async def read_array(frame: FrameQueries, item: Item, replies: list[Reply]) -> Array:
    length = item.length or 0
    if not (replies and item.source):
        return Array(length, None, None)
    elements, where = replies
    return Array(
        length=length,
        preview=await _preview(frame, item, item.source, elements, length),
        address=address_in(frame, int(where.value, 0), item.type, item.source) if where.ok else None,
        is_text=type_names.is_text_array(item.type),
        is_sized_at_launch=not length and type_names.space_of(item.type) == "shared",
    )


async def read_vector(frame: FrameQueries, item: Item, layout: Layout, replies: list[Reply]) -> Vector | DamagedVector:
    if not (item.source and all(reply.ok for reply in replies)):
        return DamagedVector()
    length, address = (int(reply.value, 0) for reply in replies)
    if not 0 <= length < limits.ARRAY_ELEMENTS:
        return DamagedVector()
    pointer = layout.data_of(item.source)
    data = replace(item, source=pointer, object=None)
    if not length:
        return Vector(0, None, Address(address), False, data)
    first = await frame.resolve(syntax.elements(pointer, 0, min(length, PREVIEW_ELEMENTS)))
    preview = await _preview(frame, data, pointer, await frame.evaluate(first), length)
    return Vector(length, preview, Address(address), await frame.is_device_memory(address), data)


async def read_long_array(frame: FrameQueries, name: str, path: Expression, source: Expression) -> Variable | None:
    """Reads `p[0]@N` if it is larger than cuda-gdb lets a value be, and returns None for anything else."""
    if source.ungrouped.kind is not Kind.REPEAT:
        return None
    first, count = source.ungrouped.operands
    size, number = [await frame.evaluate(each) for each in (syntax.size_of(first), syntax.cast("long", count))]
    if not (size.ok and number.ok) or int(size.value, 0) * int(number.value, 0) <= device_mirror.PREVIEW_BYTES:
        return None
    length, pointer = int(number.value, 0), syntax.pointer_to(first)
    if length > limits.ARRAY_ELEMENTS:
        raise CudaDapError(f"An array has at most {limits.ARRAY_ELEMENTS:,} elements, not {length:,}.")
    element = await type_names.type_of(frame.snapshot, frame.place, first)
    item = Item(name, f"{element} [{length}]", f"[{length}]", path, syntax.elements(pointer, 0, length))
    most = max(min(_previewed(item), device_mirror.PREVIEW_BYTES // int(size.value, 0)), 1)
    start = await frame.resolve(syntax.elements(pointer, 0, most))
    replies = [await frame.evaluate(each) for each in (start, syntax.cast("unsigned long", pointer))]
    return Variable(item, await read_array(frame, item, replies))


async def elements(frame: FrameQueries, array: Item, indices: range) -> list[Item]:
    """cuda-gdb makes an object for every element of what it lists, so a large array is sliced first."""
    if not indices:
        return []
    if not array.source:
        rows = await frame.children(array, indices)
    elif 0 < (array.length or 0) <= _LARGEST_READ_WHOLE and array.source.kind is not Kind.REPEAT:
        # A small array is not sliced, because it may be in registers, and then it can't be.
        rows = await frame.children(await frame.create(array.name, None, await frame.resolve(array.source)), indices)
    else:
        rows = await _rows_in_slices(frame, array.source, indices)
    return [
        Item.of(row, f"[{index}]", _element(array.path, index), _element(array.source, index))
        for index, row in zip(indices, rows, strict=False)
    ]


async def _rows_in_slices(frame: FrameQueries, array: Expression, indices: range) -> list[Row]:
    """Each slice stays within the size that cuda-gdb lets a value have."""
    size = int((await frame.evaluate(syntax.size_of(syntax.element(array, 0)))).value, 0)
    step, rows = max(device_mirror.PREVIEW_BYTES // max(size, 1), 1), []
    for start in indices[::step]:
        count = min(step, indices.stop - start)
        listed = await frame.create("", None, await frame.resolve(syntax.elements(array, start, count)))
        rows += await frame.children(listed, range(count))
    return rows


def _element(array: Expression | None, index: int) -> Expression | None:
    return syntax.element(array, index) if array else None


def _previewed(item: Item) -> int:
    """Returns how many elements a preview has at most."""
    return strings.SHOWN_BYTES if item.length and type_names.is_char_array(item.type) else PREVIEW_ELEMENTS


async def _preview(frame: FrameQueries, item: Item, array: Expression, reply: Reply, length: int) -> Preview:
    most = _previewed(item)
    if reply.ok and length and await _is_bytes_printed_as_text(frame, array, reply.value):
        most = PREVIEW_ELEMENTS
        numbers = [f"+{syntax.element(array, index)}" for index in range(min(length, most))]  # `+` makes it an int.
        reply = await frame.evaluate("{" + ", ".join(numbers) + "}")
    if not reply.ok:
        return Preview(frame.missing(reply.error), is_whole=0 < length <= most, is_unsized=not length)
    first = frame.reading(await small_floats.in_printed(frame.snapshot, frame.place, array, reply.value))
    return Preview(first, is_whole=0 < length <= most, is_unsized=not length)


async def _is_bytes_printed_as_text(frame: FrameQueries, array: Expression, printed: str) -> bool:
    if not printed.startswith(('"', "'", "<incomplete")):
        return False
    return frame.radix == 16 or "signed char" in await frame.definition_of(array)
