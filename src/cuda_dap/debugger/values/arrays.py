"""Arrays and vectors: their length, their first elements, and any page of the others."""

from dataclasses import replace

from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import strings, syntax, type_names
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item
from cuda_dap.debugger.values.library_types import Layout
from cuda_dap.debugger.values.model import Array, DamagedVector, Preview, Vector
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.records import Reply

PREVIEW_ELEMENTS = 8
_LARGEST_READ_WHOLE = 256
_LONGEST_VECTOR = 1 << 40


def address_in(frame: FrameQueries, number: int, type_name: str) -> Address:
    """Returns the address in the memory that the type names. Shared and local addresses hold for one thread only."""
    space = type_names.space_of(type_name)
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
        address=address_in(frame, int(where.value, 0), item.type) if where.ok else None,
        is_text=type_names.is_text_array(item.type),
        is_sized_at_launch=not length and type_names.space_of(item.type) == "shared",
    )


async def read_vector(frame: FrameQueries, item: Item, layout: Layout, replies: list[Reply]) -> Vector | DamagedVector:
    if not (item.source and all(reply.ok for reply in replies)):
        return DamagedVector()
    length, address = (int(reply.value, 0) for reply in replies)
    if not 0 <= length < _LONGEST_VECTOR:
        return DamagedVector()
    pointer = layout.data_of(item.source)
    data = replace(item, source=pointer, object=None)
    if not length:
        return Vector(0, None, Address(address), False, data)
    first = await frame.resolve(syntax.elements(pointer, 0, min(length, PREVIEW_ELEMENTS)))
    preview = await _preview(frame, data, pointer, await frame.evaluate(first), length)
    return Vector(length, preview, Address(address), await frame.is_device_memory(address), data)


async def elements(frame: FrameQueries, array: Item, indices: range) -> list[Item]:
    """cuda-gdb makes an object for every element of what it lists, so a large array is sliced first."""
    if not indices:
        return []
    listed, offset = array, 0
    if array.source:
        source = array.source
        # A small array is not sliced, because it may be in registers, and then it can't be.
        if not 0 < (array.length or 0) <= _LARGEST_READ_WHOLE:
            source, offset = syntax.elements(source, indices.start, len(indices)), indices.start
        listed = await frame.create(array.name, None, await frame.resolve(source))
    rows = await frame.children(listed, range(indices.start - offset, indices.stop - offset))
    return [
        Item.of(row, f"[{index}]", _element(array.path, index), _element(array.source, index))
        for index, row in zip(indices, rows, strict=False)
    ]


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
    first = frame.reading(reply.value) if reply.ok else frame.missing(reply.error)
    return Preview(first, is_whole=0 < length <= most, is_unsized=not length)


async def _is_bytes_printed_as_text(frame: FrameQueries, array: Expression, printed: str) -> bool:
    if not printed.startswith(('"', "'", "<incomplete")):
        return False
    return frame.radix == 16 or "signed char" in await frame.definition_of(array)
