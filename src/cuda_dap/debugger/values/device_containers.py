"""Indexes libcu++'s containers on the device, where cuda-gdb can call no operator."""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.type_names import definition_of
from cuda_dap.mi.quoting import evaluate

# The member with the elements, by the container's name. The debug information has no namespaces for them.
_ELEMENTS = {"array": "__elems_", "span": "__data_"}
_NAME = re.compile(r"(?:@\w+ |const )*(?:struct|class) (?:\w+::)*(\w+)<(.*)")
_DYNAMIC_EXTENT = 2**64 - 1


async def without_operator(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    """Returns `a[i]` or `md(i, j)` as an access to the container's members, and any other node as it is."""
    if node.kind not in (Kind.SUBSCRIPT, Kind.CALL):
        return node
    container, *indices = node.operands
    definition = await definition_of(snapshot, place, container)
    if not (name := _NAME.match(definition)) or not definition.rstrip(" &").endswith("}"):
        return node
    if node.kind is Kind.SUBSCRIPT and (member := _ELEMENTS.get(name[1])) and member in definition:
        return node.with_operands([syntax.member(container, member), *indices])
    if name[1] == "mdspan" and (layout := re.search(r"\blayout_(right|left)\b", name[2])):
        if len(indices) == 1 and indices[0].kind is Kind.COMMA:
            indices = list(indices[0].operands)
        return await _mdspan_element(snapshot, place, container, indices, layout[1] == "right") or node
    return node


async def _mdspan_element(
    snapshot: Snapshot, place: Place, span: Expression, indices: list[Expression], is_row_major: bool
) -> Expression | None:
    """The pointer and the extents lie deep in base classes. Their mangled names also have the static extents."""
    (reply,) = await snapshot.read(place, evaluate(span.text))
    printed = reply.value if reply.ok else ""
    pointer, sizes = _path_to(printed, "__elem_"), _path_to(printed, "__vals_")
    declared = re.search(r"7extentsI\wJ((?:Lm\d+E)+)", printed)
    statics = [int(extent) for extent in re.findall(r"\d+", declared[1])] if declared else []
    if not pointer or len(statics) != len(indices) or (_DYNAMIC_EXTENT in statics and not sizes):
        return None
    extents = [
        syntax.element(syntax.member(span, sizes), statics[:rank].count(_DYNAMIC_EXTENT))
        if extent == _DYNAMIC_EXTENT
        else syntax.literal(extent)
        for rank, extent in enumerate(statics)
    ]
    pairs = list(zip(indices, extents, strict=True))[:: 1 if is_row_major else -1]
    offset = syntax.cast("long", pairs[0][0])
    for index, extent in pairs[1:]:
        offset = syntax.binary("+", syntax.binary("*", offset, extent), index)
    return Expression(Kind.SUBSCRIPT, syntax.member(span, pointer), "[", offset, "]")


def _path_to(printed: str, member: str) -> str:
    """Returns the path to the first member of that name in a printed struct, or nothing if it has none."""
    path: list[str] = []
    for name, brace in re.findall(r"(?:(\w+) = )?([{}])", printed.partition(f"{member} = ")[0]):
        if brace == "{":
            path.append(name)
        else:
            path.pop()
    return ".".join([*filter(None, path), member]) if f"{member} = " in printed else ""
