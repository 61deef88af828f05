"""Reads libstdc++'s maps, sets and lists, for a cuda-gdb that has no Python and so no pretty printers."""

from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass

from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import classes, syntax, template_names
from cuda_dap.debugger.values.library_objects import LibraryObject, NotUnderstood
from cuda_dap.debugger.values.syntax import Expression, Kind

_WORD = 8
_PARENT, _LEFT, _RIGHT = _WORD, 2 * _WORD, 3 * _WORD  # Where the node of a tree has its links.
_DEEPEST_TREE = 128


async def _link(snapshot: Snapshot, address: int) -> int:
    data = await memory.read(snapshot, Address(address), _WORD)
    if len(data) < _WORD:
        raise NotUnderstood("The container is damaged, or not constructed yet.")
    return int.from_bytes(data, "little")


async def _walk_tree(snapshot: Snapshot, header: int) -> AsyncIterator[int]:
    above: list[int] = []
    node = await _link(snapshot, header + _PARENT)
    while (node or above) and len(above) < _DEEPEST_TREE:
        if node:
            above.append(node)
            node = await _link(snapshot, node + _LEFT)
        else:
            yield above[-1]
            node = await _link(snapshot, above.pop() + _RIGHT)


async def _walk_chain(snapshot: Snapshot, header: int) -> AsyncIterator[int]:
    node = await _link(snapshot, header)
    while node and node != header:
        yield node
        node = await _link(snapshot, node)


@dataclass(frozen=True)
class _Build:
    """How one kind of container is built: two of its members, and its nodes."""

    header: str
    size: str
    walk: Callable[[Snapshot, int], AsyncIterator[int]]
    links: int  # How many words of a node come before its element.


_TREE = _Build("_M_t._M_impl._M_header", "_M_t._M_impl._M_node_count", _walk_tree, 4)
_HASH_TABLE = _Build("_M_h._M_before_begin", "_M_h._M_element_count", _walk_chain, 1)
_LIST = _Build("_M_impl._M_node", "_M_impl._M_node._M_size", _walk_chain, 2)
_BUILDS = {
    **dict.fromkeys(("map", "multimap", "set", "multiset"), _TREE),
    **dict.fromkeys(("unordered_map", "unordered_multimap", "unordered_set", "unordered_multiset"), _HASH_TABLE),
    "list": _LIST,
}


@dataclass(frozen=True)
class Nodes:
    """A container that keeps each element in a node of its own."""

    size: int
    is_map: bool
    _build: _Build
    _header: int
    _element_type: str
    _element_offset: int

    async def elements(self, snapshot: Snapshot, indices: range) -> list[Expression]:
        found: list[Expression] = []
        nodes = self._build.walk(snapshot, self._header)
        for index in range(min(indices.stop, self.size)):
            if (node := await anext(nodes, None)) is None:
                raise NotUnderstood("The container is damaged, or in the middle of a change.")
            if index >= indices.start:
                address = syntax.literal(hex(node + self._element_offset))
                found.append(Expression(Kind.DEREFERENCE, "*", syntax.cast(f"{self._element_type}*", address)))
        return found


async def nodes_of(container: LibraryObject, definition: str) -> Nodes | None:
    """Raises NotUnderstood if it has the name of such a container and not its members."""
    build = _BUILDS.get(container.type.name)
    if not build:
        return None
    # Its last argument is its allocator, whose own is the type of its elements.
    element = template_names.arguments_of(template_names.arguments_of(template_names.of_class(definition))[-1])[0]
    element = classes.spelled(element) if "<" in element and element.endswith(">") else element
    alignment = await container.integer(syntax.literal(f"alignof({element})"))
    return Nodes(
        await container.integer(await container.member(build.size)),
        container.type.name.endswith("map"),
        build,
        await container.integer(syntax.cast("unsigned long", syntax.address_of(await container.member(build.header)))),
        element,
        -(-build.links * _WORD // alignment) * alignment,
    )
