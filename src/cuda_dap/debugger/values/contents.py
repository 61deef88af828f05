"""Finds out what kind of value each item is, and reads as much of it as a summary needs."""

import re
from collections.abc import Sequence
from dataclasses import replace

from cuda_dap.debugger.core.reading import Reading
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import (
    arrays,
    classes,
    library_types,
    library_values,
    small_floats,
    strings,
    syntax,
    type_names,
)
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item
from cuda_dap.debugger.values.model import Content, Pointer, PointsTo, Scalar, Struct, Variable
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import Reply
from cuda_dap.system.errors import CudaDapError, RequestAborted

_POINTER = re.compile(r"(?:\(.*\) )?(0x[0-9a-f]+)(?: .*)?", re.DOTALL)
_EMPTY_STRING = re.compile(r'(0x[0-9a-f]+) ""')
_REFERENCE = re.compile(r"(?:\(.*\) )?@(0x[0-9a-f]+)(?:: (.*))?", re.DOTALL)


async def read(frame: FrameQueries, items: Sequence[Item]) -> list[Variable]:
    """The first questions about all the items go in one batch, which is enough for most of them."""
    items = [await _without_reference(frame, item) for item in items]
    questions = [_first_questions(item) for item in items]
    answers = iter(await frame.ask(*(evaluate(question.text) for asked in questions for question in asked)))
    variables = []
    for item, asked in zip(items, questions, strict=True):
        replies = [next(answers) for _ in asked]
        try:
            variables.append(Variable(item, await _content(frame, item, replies), _can_assign(frame, item)))
        except RequestAborted:
            raise
        except CudaDapError as error:  # One value that can't be had must not spoil its neighbours.
            variables.append(Variable(item, frame.missing(error)))
    return variables


async def as_derived(frame: FrameQueries, item: Item) -> Item | None:
    """Returns a host object as the class that it really is, or None if that is its declared class."""
    if item.is_base or not (item.source and frame.is_on_host):
        return None
    name = await classes.derived_class(frame.snapshot, frame.place, item.source)
    if not name:
        return None
    path = classes.as_class(item.path, name) if item.path else None
    return await frame.create(item.name, path, classes.as_class(item.source, name))


async def _without_reference(frame: FrameQueries, item: Item) -> Item:
    """cuda-gdb lists a reference as `@address: value`. This keeps the value, and gets it from the device if need be."""
    if item.source and frame.is_on_host and await _refers_to_device(frame, item):
        try:
            item = await frame.create(item.name, item.path, await frame.resolve(item.source))
        except CudaDapError as error:
            return replace(item, value=f"<error: {error}>")
    match = _REFERENCE.fullmatch(item.value or "")
    if not match:
        return item
    is_scalar = match[2] and not match[2].startswith("{")
    if not (is_scalar or frame.is_on_host) and item.source and item.type.endswith("@local"):
        # cuda-gdb can't follow a reference that is itself on a GPU thread's stack, except to list it.
        target = syntax.cast(f"typeof({syntax.address_of(item.source)})", syntax.literal(match[1]))
        return await frame.create(item.name, item.path, syntax.group(Expression(Kind.DEREFERENCE, "*", target)))
    return replace(item, value=match[2] if is_scalar else None)


async def _refers_to_device(frame: FrameQueries, item: Item) -> bool:
    is_reference = type_names.is_reference(item.type) or _REFERENCE.fullmatch(item.value or "")
    if not (item.source and is_reference and frame.snapshot.debuggee.uses_cuda):
        return False
    where = await frame.evaluate(syntax.cast("unsigned long", syntax.address_of(item.source)))
    return where.ok and await frame.is_device_memory(int(where.value, 0))


def _first_questions(item: Item) -> list[Expression]:
    """Returns the expressions whose values `_content` gets as its `replies`."""
    if not item.source or not item.is_aggregate:
        return []
    if layout := library_types.layout_of(item.type):
        return arrays.vector_questions(item.source, layout)
    whole = item.source
    if type_names.is_reference(item.type):
        whole = Expression(Kind.DEREFERENCE, "*", syntax.address_of(item.source))
    return [whole] if item.length is None else arrays.array_questions(item, item.source, whole)


async def _content(frame: FrameQueries, item: Item, replies: list[Reply]) -> Content:
    if not item.is_aggregate:
        return await _scalar_or_pointer(frame, item)
    if replies and (layout := library_types.layout_of(item.type)):
        return await arrays.read_vector(frame, item, layout, replies)
    if item.length is not None:
        return await arrays.read_array(frame, item, replies)
    if known := await library_values.recognise(frame, item):
        return await _scalar_or_pointer(frame, known) if isinstance(known, Item) else known
    if not replies or "max-value-size" in replies[0].error:
        return Struct(frame.reading(item.value or "{...}"), item)
    return await _object(frame, item, replies[0].value)


def _can_assign(frame: FrameQueries, item: Item) -> bool:
    if item.is_aggregate or not item.source or not frame.snapshot.debuggee.can_write:
        return False
    # Changing a part of a result that cuda-gdb keeps would change nothing in the program.
    root = item.source.ungrouped
    while root.kind is Kind.SUBSCRIPT or (root.kind is Kind.MEMBER and not root.is_arrow):
        root = root.operands[0].ungrouped
    return root.kind not in (Kind.COPY, Kind.LITERAL) and not re.fullmatch(r"\$(cuda_dap_)?\d+", root.text)


async def _scalar_or_pointer(frame: FrameQueries, item: Item) -> Scalar | Pointer:
    text = item.value or ""
    if not text and item.source:  # A variable object doesn't say why it has no value, but an evaluation does.
        return Scalar(frame.reading((await frame.evaluate(item.source)).value))
    match = _POINTER.fullmatch(text)
    if not match or not await _is_pointer(frame, item):
        return Scalar(await _with_true_floats(frame, item, text))
    number = int(match[1], 16)
    address = arrays.address_in(frame, number, item.type, item.source)
    pointer = Pointer(
        value=frame.reading(text),
        address=address,
        points_to=await _target_of(frame, address),
        can_be_followed=bool(number and item.source and type_names.points_to_data(item.type)),
        is_c_string=type_names.is_char_pointer(item.type),
    )
    if pointer.is_c_string and number and not frame.is_on_host:
        # cuda-gdb looks for a device string's characters on the host.
        return replace(pointer, device_text=await memory.read(frame.snapshot, address, strings.SHOWN_BYTES))
    return pointer


async def _is_pointer(frame: FrameQueries, item: Item) -> bool:
    """Whether a value that prints in hex is a pointer. In radix 16 every integer prints so."""
    if frame.radix == 10 or type_names.is_pointer(item.type):
        return True
    return item.source is not None and "*" in await frame.definition_of(item.source)


async def _target_of(frame: FrameQueries, address: Address) -> PointsTo:
    if not await frame.is_device_memory(address.value):
        return PointsTo.OWN_MEMORY
    return PointsTo.DEVICE_MEMORY if await memory.read(frame.snapshot, address, 1) else PointsTo.NOTHING_ALLOCATED


async def _object(frame: FrameQueries, item: Item, printed: str) -> Content:
    """Tells library types from plain structs by their printed members, since an alias hides a type's name."""
    if string := await strings.recognise_std_string(frame.snapshot, printed):
        return string
    if (base := library_types.vector_base_in(printed)) and library_types.layout_of(base):
        return (await read(frame, [replace(item, type=base)]))[0].content
    if "_vptr" in printed and (derived := await as_derived(frame, item)) and derived.source:
        item, printed = derived, (await frame.evaluate(derived.source)).value
    for address in set(_EMPTY_STRING.findall(printed)):
        if await frame.is_device_memory(int(address, 16)):  # cuda-gdb has read the host's zeros there.
            printed = printed.replace(f'{address} ""', address)
    return Struct(await _with_true_floats(frame, item, printed), item)


async def _with_true_floats(frame: FrameQueries, item: Item, printed: str) -> Reading:
    if item.source:
        printed = await small_floats.in_printed(frame.snapshot, frame.place, item.source, printed)
    return frame.reading(printed)
