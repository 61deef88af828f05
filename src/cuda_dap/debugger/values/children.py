"""Reads what a value opens into: members, elements, what it points to, or what its pretty printer lists."""

import re
from collections.abc import Callable
from dataclasses import replace

from cuda_dap.debugger.values import (
    arrays,
    classes,
    contents,
    device_mirror,
    inherited_members,
    library_types,
    library_values,
    number_types,
    pointer_classes,
    syntax,
    tensor_rows,
)
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item, Row
from cuda_dap.debugger.values.model import (
    Array,
    Collection,
    MoreChildren,
    Optional,
    Pointer,
    Struct,
    Tensor,
    Variable,
    Vector,
)
from cuda_dap.debugger.values.page import Page
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import quote
from cuda_dap.system.errors import CudaDapError, RequestAborted

_PRINTER_PAGE = 100
_ELEMENTS_OF_UNSIZED_ARRAY = 32
_ACCESS_GROUPS = ("public", "private", "protected")


def element_count(variable: Variable) -> int | None:
    """Returns how many children it has if they are numbered, and then `read` honours the range of a page."""
    match variable.content:
        case Array(is_sized_at_launch=True):
            return _ELEMENTS_OF_UNSIZED_ARRAY
        case Array(length=length) | Vector(length=length):
            return length
        case Tensor(elements=elements):
            return elements.shape.lengths[0] if elements.shape.size else 0
        case Collection(nodes=nodes):
            return nodes.size
    return None


async def read(frame: FrameQueries, variable: Variable, page: Page) -> list[Variable]:
    indices = range(element_count(variable) or 0)[page.as_slice]
    match variable.content:
        case Array():
            return await contents.read(frame, await arrays.elements(frame, variable.item, indices))
        case Vector(data=data):
            return await contents.read(frame, await arrays.elements(frame, data, indices))
        case Tensor() as tensor:
            return await _parts_of_tensor(frame, tensor, indices)
        case Collection(nodes=nodes):
            return await contents.read(frame, await library_values.entries(frame, nodes, indices))
        case Optional(value=value):
            return await contents.read(frame, [value] if value else [])
        case Pointer():
            return await _pointee(frame, variable.item)
        case MoreChildren(start=start):
            return await _printers_children(frame, variable.item, start)
        case Struct(actual=actual):
            return await (_members(frame, actual) if actual.printer is None else _printers_children(frame, actual, 0))
    return await _members(frame, variable.item)


async def _parts_of_tensor(frame: FrameQueries, tensor: Tensor, indices: range) -> list[Variable]:
    if len(tensor.elements.shape.axes) > 1:
        return await tensor_rows.rows(frame, tensor, indices)
    return await contents.read(frame, await tensor_rows.items(frame, tensor, indices))


async def _pointee(frame: FrameQueries, pointer: Item) -> list[Variable]:
    """Returns the members of a struct, to save the user a click, and anything else as one child."""
    assert pointer.source
    name, path = f"*{pointer.name}", _apply(syntax.dereference, pointer.path)
    try:
        source = await frame.resolve(syntax.dereference(pointer.source))
        target = await frame.create(name, path, source)
        if not _is_plain_struct(target) or await _is_librarys(frame, target):
            return await contents.read(frame, [target])
        # Without this probe, a bad pointer would give a list of members that each fail.
        (await frame.evaluate(source if "@" in target.type else f"*(char*)&{source}")).checked()
        if derived := await contents.as_derived(frame, target):
            return await _members(frame, derived)
        if source.contains(Kind.COPY):
            return await _members(frame, target)
        plain = await pointer_classes.smart_pointers_own(frame.snapshot, frame.place, pointer.source)
        owner = replace(pointer, source=plain or pointer.source)
        return await _read_members(frame, source, await _list_members(frame, target, owner, arrow=True))
    except RequestAborted:
        raise
    except CudaDapError as error:
        return [Variable(Item(name, "", None, path, None), frame.missing(error))]


def _is_plain_struct(item: Item) -> bool:
    return item.is_aggregate and item.length is None and item.printer is None and not library_types.layout_of(item.type)


async def _is_librarys(frame: FrameQueries, item: Item) -> bool:
    """Whether a struct stands for something else than its members."""
    assert item.source
    is_float = number_types.library_float(await frame.definition_of(item.source))
    return bool(is_float or await library_values.recognise(frame, item))


async def _members(frame: FrameQueries, struct: Item) -> list[Variable]:
    if struct.source:  # An object that was made earlier keeps the values that it had then.
        await frame.resolve(struct.source)
        struct = await frame.create(struct.name, struct.path, struct.source)
    return await _read_members(frame, struct.source, await _list_members(frame, struct, struct, arrow=False))


async def _read_members(frame: FrameQueries, struct: Expression | None, members: list[Item]) -> list[Variable]:
    """A host frame has a copy of only the start of a large struct on the device, so each member is copied itself."""
    if struct and frame.is_on_host and await device_mirror.is_copied_in_part(frame.snapshot, frame.place, struct):
        members = [
            await frame.create(each.name, each.path, await frame.resolve(each.source)) if each.source else each
            for each in members
        ]
    return await contents.read(frame, members)


async def _list_members(frame: FrameQueries, group: Item, owner: Item, arrow: bool) -> list[Item]:
    """Lists the children of `group` as members of `owner`, with those of access groups and anonymous unions."""
    items = []
    for row in await frame.children(group):
        name = row["exp"]
        if name.startswith("_vptr"):
            continue
        if (name in _ACCESS_GROUPS and "type" not in row) or name.startswith("<anonymous"):
            items += await _list_members(frame, Item.of(row, name, None, None), owner, arrow)
        elif name == row.get("type") or not re.fullmatch(r"[\w$]+", name):
            items.append(await _base_class(frame, row, owner, arrow))
        else:
            source = syntax.member(owner.source, name, arrow) if owner.source else None
            path = await _path_to_member(frame, owner, name, arrow)
            is_base = name.startswith(inherited_members.BASE_PREFIX)
            item = Item.of(row, inherited_members.base_name(name) if is_base else name, path, source)
            items.append(replace(item, is_base=is_base))
    return items


async def _path_to_member(frame: FrameQueries, owner: Item, name: str, arrow: bool) -> Expression | None:
    if not owner.path:
        return None
    if frame.is_on_host or not owner.source:
        return syntax.member(owner.path, name, arrow)
    return await inherited_members.path_to(frame.snapshot, frame.place, owner.path, owner.source, name, arrow)


async def _base_class(frame: FrameQueries, row: Row, owner: Item, arrow: bool) -> Item:
    def as_base(whole: Expression) -> Expression:
        return classes.as_class(syntax.dereference(whole) if arrow else whole, row["exp"])

    if owner.source and frame.is_on_host and (await frame.evaluate(f"&{as_base(owner.source)}")).ok:
        return replace(Item.of(row, row["exp"], _apply(as_base, owner.path), as_base(owner.source)), is_base=True)
    (reply,) = await frame.ask(f"-var-info-path-expression {quote(row['name'])}")
    cast = reply.fields.get("path_expr", "")
    source = parse(cast) if (await frame.evaluate(f"sizeof({cast})")).ok else None
    return replace(Item.of(row, row["exp"], source, source), is_base=True)


async def _printers_children(frame: FrameQueries, item: Item, start: int) -> list[Variable]:
    """Reads one more child than it returns, to find out whether there are more. A map lists keys and values in turn."""
    is_map = item.printer == "map"
    width = 2 if is_map else 1
    rows = await frame.children(item, range(start * width, (start + _PRINTER_PAGE + 1) * width))
    names = [f"[{row.get('value')}]" if is_map else row["exp"] for row in rows[::width]]
    values = rows[width - 1 :: width]
    items = [Item.of(row, name, None, None) for name, row in zip(names[:_PRINTER_PAGE], values, strict=False)]
    variables = await contents.read(frame, items)
    if len(names) > _PRINTER_PAGE:
        variables.append(Variable(item, MoreChildren(start + _PRINTER_PAGE)))
    return variables


def _apply(build: Callable[[Expression], Expression], path: Expression | None) -> Expression | None:
    return build(path) if path else None
