"""Finds the plain pointer inside a vector or a smart pointer, so that `v[3]` and `p->x` need no operator.

An operator is often inlined away, a hover may call none, and device code can't.
"""

from contextlib import suppress

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import classes, library_objects, library_types, syntax, type_names
from cuda_dap.debugger.values.library_objects import LibraryObject, NotUnderstood
from cuda_dap.debugger.values.syntax import Expression, Kind

_POINTER_MEMBERS = {"device_ptr": "m_iterator", "shared_ptr": "_M_ptr"}


async def without_operator(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    if not (node.kind in (Kind.SUBSCRIPT, Kind.DEREFERENCE) or node.is_arrow):
        return node
    owner, *others = node.operands
    find = pointer_in if node.kind is Kind.SUBSCRIPT else smart_pointers_own
    pointer = await find(snapshot, place, owner)
    return node.with_operands([syntax.as_operand(pointer), *others]) if pointer and pointer is not owner else node


async def pointer_in(snapshot: Snapshot, place: Place, value: Expression) -> Expression:
    """Returns the pointer to the first element, or the value itself if it is of no such class."""
    is_on_host = isinstance(place.thread, HostThread)
    if is_on_host and (layout := library_types.layout_of(await type_names.type_of(snapshot, place, value))):
        return layout.data_of(value)
    return await smart_pointers_own(snapshot, place, value) or value


async def smart_pointers_own(snapshot: Snapshot, place: Place, value: Expression) -> Expression | None:
    owner = await library_objects.of(snapshot, place, value)
    with suppress(NotUnderstood):
        if owner and owner.type.name in _POINTER_MEMBERS:
            return await owner.member(_POINTER_MEMBERS[owner.type.name])
        if owner and owner.type.name == "unique_ptr":
            return await _unique_pointers_own(owner)
    return None


async def _unique_pointers_own(owner: LibraryObject) -> Expression:
    """libstdc++ keeps it in a tuple with the deleter, where both have one name. It is the tuple's item 0."""
    pair = await owner.member("_M_t._M_t")
    head = next((part.name[1:-1] for part, _ in (await owner.printed(pair)).walk() if "_Head_base<0," in part.name), "")
    pointer = syntax.member(classes.as_class(pair, head), "_M_head_impl")
    if not await owner.definition_of(pointer):
        raise NotUnderstood()
    return pointer
