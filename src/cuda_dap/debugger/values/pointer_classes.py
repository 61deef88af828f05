"""Finds the plain pointer inside a vector or a smart pointer, so that `v[3]` and `p->x` need no operator.

An operator is often inlined away, a hover may call none, and device code can't.
"""

from contextlib import suppress

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import library_objects, library_types, syntax, template_names, type_names
from cuda_dap.debugger.values.library_objects import LibraryObject, NotUnderstood
from cuda_dap.debugger.values.syntax import Expression, Kind

_POINTER_MEMBERS = {"device_ptr": "m_iterator", "shared_ptr": "_M_ptr"}


async def without_operator(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    if node.kind in (Kind.BINARY, Kind.CALL) and not isinstance(place.thread, HostThread):
        return await _on_device(snapshot, place, node)
    if not (node.kind in (Kind.SUBSCRIPT, Kind.DEREFERENCE) or node.is_arrow):
        return node
    owner, *others = node.operands
    find = pointer_in if node.kind is Kind.SUBSCRIPT else smart_pointers_own
    pointer = await find(snapshot, place, owner)
    return node.with_operands([syntax.as_operand(pointer), *others]) if pointer and pointer is not owner else node


async def _on_device(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    """Does `p + 3` and `p.get()` too."""
    if node.kind is Kind.BINARY:
        return node.with_operands([await smart_pointers_own(snapshot, place, each) or each for each in node.operands])
    method = node.operands[0]
    if len(node.operands) == 1 and method.kind is Kind.MEMBER and method.member_name == "get":
        return await smart_pointers_own(snapshot, place, method.operands[0]) or node
    return node


async def pointer_in(snapshot: Snapshot, place: Place, value: Expression) -> Expression:
    """Returns the pointer to the first element, or the value itself if it is of no such class."""
    if layout := await vector_layout(snapshot, place, value):
        return layout.data_of(value)
    return await smart_pointers_own(snapshot, place, value) or value


async def vector_layout(snapshot: Snapshot, place: Place, value: Expression) -> library_types.Layout | None:
    """Looks through aliases. Vectors exist only on the host."""
    if not isinstance(place.thread, HostThread):
        return None
    return library_types.layout_of(template_names.of_class(await type_names.definition_of(snapshot, place, value)))


async def smart_pointers_own(snapshot: Snapshot, place: Place, value: Expression) -> Expression | None:
    owner = await library_objects.of(snapshot, place, value)
    with suppress(NotUnderstood, LookupError):
        if owner and owner.type.name in _POINTER_MEMBERS:
            return await owner.member(_POINTER_MEMBERS[owner.type.name])
        if owner and owner.type.name == "unique_ptr":
            return await _unique_pointers_own(owner)
    return None


async def _unique_pointers_own(owner: LibraryObject) -> Expression:
    """libstdc++ keeps it in a tuple with the deleter, where both have one name. It is the tuple's item 0."""
    printed = await owner.printed(owner.source)
    pointer = owner.at((*printed.first(lambda part: "_Head_base<0," in part.name)[1], "_M_head_impl"))
    if not await owner.definition_of(pointer):
        raise NotUnderstood()
    return pointer
