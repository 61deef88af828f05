"""Shows the libraries' classes as what they stand for: an array, a pointer, a list of elements or an optional value."""

from collections import Counter
from contextlib import suppress
from dataclasses import replace

from cuda_dap.debugger.values import (
    library_objects,
    pointer_classes,
    small_floats,
    standard_containers,
    syntax,
    tensor_rows,
    tensors,
)
from cuda_dap.debugger.values.arrays import PREVIEW_ELEMENTS
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item
from cuda_dap.debugger.values.library_objects import LibraryObject, NotUnderstood
from cuda_dap.debugger.values.model import Collection, Optional, Tensor
from cuda_dap.debugger.values.printed_structs import without_internals
from cuda_dap.debugger.values.standard_containers import Nodes
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.system import limits


async def recognise(frame: FrameQueries, item: Item) -> Tensor | Collection | Optional | Item | None:
    """Returns None for any other struct. For a smart pointer it returns the item of the plain one inside."""
    if not item.source or item.printer is not None or item.is_base:
        return None
    owner = await library_objects.of(frame.snapshot, frame.place, item.source)
    if not owner:
        return None
    if elements := await tensors.elements_of(frame.snapshot, frame.place, item.source):
        return await tensor_rows.read(frame, elements, item.path)
    if pointer := await pointer_classes.smart_pointers_own(frame.snapshot, frame.place, item.source):
        return await frame.create(item.name, item.path, pointer)
    with suppress(NotUnderstood, LookupError):
        if owner.type.name == "optional":
            return await _optional(frame, item, owner)
        nodes = await standard_containers.nodes_of(owner, await frame.definition_of(item.source))
        if nodes and nodes.size <= limits.ARRAY_ELEMENTS:
            first = await nodes.elements(frame.snapshot, range(PREVIEW_ELEMENTS))
            return Collection(nodes, tuple([await _entry_text(frame, nodes, element) for element in first]))
    return None


async def _optional(frame: FrameQueries, item: Item, owner: LibraryObject) -> Optional:
    has_value = await owner.integer(syntax.cast("int", await owner.member("_M_payload._M_engaged")))
    if not has_value:
        return Optional(None, "")
    source = await owner.member("_M_payload._M_payload._M_value")
    return Optional(await frame.create("value", source, source), await _text(frame, source))


async def _entry_text(frame: FrameQueries, nodes: Nodes, element: Expression) -> str:
    if not nodes.is_map:
        return await _text(frame, element)
    key, value = [await _text(frame, syntax.member(element, part)) for part in ("first", "second")]
    return f"[{key}] = {value}"


async def _text(frame: FrameQueries, source: Expression) -> str:
    reply = await frame.evaluate(source)
    return await small_floats.in_printed(frame.snapshot, frame.place, source, reply.value) if reply.ok else "…"


async def entries(frame: FrameQueries, nodes: Nodes, indices: range) -> list[Item]:
    """Returns a page of children. Those of a map are its values, named by their keys."""
    items = []
    for index, element in zip(indices, await nodes.elements(frame.snapshot, indices), strict=False):
        name, source = str(index), element
        if nodes.is_map:
            name, source = await _text(frame, syntax.member(element, "first")), syntax.member(element, "second")
        items.append(await frame.create(f"[{without_internals(name)}]", source, source))
    # Editors tell children apart by their names, and a multimap repeats its keys.
    uses = Counter(item.name for item in items)
    return [
        replace(item, name=f"{item.name} (entry {index})") if uses[item.name] > 1 else item
        for index, item in zip(indices, items, strict=False)
    ]
