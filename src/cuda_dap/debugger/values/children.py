"""Reads what a value opens into: members, elements, what it points to, or what its pretty printer lists."""

import re
from collections.abc import Callable
from dataclasses import replace

from cuda_dap.debugger.values import arrays, classes, contents, library_types, numba_arrays, syntax
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item, Row
from cuda_dap.debugger.values.model import Array, MoreChildren, NumbaArray, Pointer, Struct, Variable, Vector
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
        case NumbaArray(shape=shape):
            return shape[0] if min(shape) > 0 else 0
    return None


async def read(frame: FrameQueries, variable: Variable, page: Page) -> list[Variable]:
    indices = range(element_count(variable) or 0)[page.as_slice]
    match variable.content:
        case Array():
            return await contents.read(frame, await arrays.elements(frame, variable.item, indices))
        case Vector(data=data):
            return await contents.read(frame, await arrays.elements(frame, data, indices))
        case NumbaArray() as array:
            return await numba_arrays.children(frame, array, indices)
        case Pointer():
            return await _pointee(frame, variable.item)
        case MoreChildren(start=start):
            return await _printers_children(frame, variable.item, start)
        case Struct(actual=actual):
            return await (_members(frame, actual) if actual.printer is None else _printers_children(frame, actual, 0))
    return await _members(frame, variable.item)


async def _pointee(frame: FrameQueries, pointer: Item) -> list[Variable]:
    """Returns the members of a struct, to save the user a click, and anything else as one child."""
    assert pointer.source
    name, path = f"*{pointer.name}", _apply(syntax.dereference, pointer.path)
    try:
        source = await frame.resolve(syntax.dereference(pointer.source))
        target = await frame.create(name, path, source)
        if not _is_plain_struct(target):
            return await contents.read(frame, [target])
        # Without this probe, a bad pointer would give a list of members that each fail.
        (await frame.evaluate(source if "@" in target.type else f"*(char*)&{source}")).checked()
        if derived := await contents.as_derived(frame, target):
            return await _members(frame, derived)
        if source.contains(Kind.COPY):
            return await _members(frame, target)
        return await contents.read(frame, await _list_members(frame, target, pointer, arrow=True))
    except RequestAborted:
        raise
    except CudaDapError as error:
        return [Variable(Item(name, "", None, path, None), frame.missing(error))]


def _is_plain_struct(item: Item) -> bool:
    return item.is_aggregate and item.length is None and item.printer is None and not library_types.layout_of(item.type)


async def _members(frame: FrameQueries, struct: Item) -> list[Variable]:
    if struct.source:  # An object that was made earlier keeps the values that it had then.
        await frame.resolve(struct.source)
        struct = await frame.create(struct.name, struct.path, struct.source)
    return await contents.read(frame, await _list_members(frame, struct, struct, arrow=False))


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
            path, source = (
                syntax.member(whole, name, arrow) if whole else None for whole in (owner.path, owner.source)
            )
            items.append(Item.of(row, re.sub(r"^__b_\d+", "", name), path, source))  # nvcc adds this prefix.
    return items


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
