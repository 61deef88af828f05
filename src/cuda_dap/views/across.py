"""One value across a warp or a block: the Warp scope, `$lanes` and `$block`."""

import re
from collections import Counter

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import value_patterns
from cuda_dap.debugger.state import frames, lanes
from cuda_dap.debugger.state.lanes import Peer
from cuda_dap.debugger.values import evaluation
from cuda_dap.debugger.values.syntax import analyse
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import Reply
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import wording
from cuda_dap.views.tree import Children, Node, Page
from cuda_dap.views.values import Reader


def selector(thread: GpuThread, level: int = 0) -> str:
    """Leads a watch to another thread."""
    return f"@kernel({thread.kernel}) @block{thread.block} @thread{thread.thread} " + (
        f"@frame({level}) " if level else ""
    )


async def warp_scope(snapshot: Snapshot, thread: GpuThread, level: int, page: Page) -> list[Node]:
    peers = await lanes.warp_peers(snapshot, thread, level)
    own = next(peer for peer in peers if peer.thread == thread)
    values = await lanes.local_values(snapshot, peers, page.radix)
    assert own.place
    rows = await frames.variables(snapshot, own.place)
    total, inner, nodes = Counter(row["name"] for row in rows), Counter[str](), []
    for row in rows:
        name, depth = row["name"], inner[row["name"]]
        inner[name] += 1
        if "value" in row:
            label = wording.shadowed(name, depth)
            found = values.get((name, total[name] - 1 - depth), {})
            node = _across(snapshot, label, None if depth else name, peers, found, "lane")
        elif depth:
            continue
        elif "@shared" in row["type"]:
            node = await Reader(snapshot, own.place).evaluate(name, page)
            node.value = f"shared by the block: {node.value}"
        else:
            node = Node(name, "{…} in each lane", expression=f"$lanes({name})")
            node.children = _later(snapshot, name, peers)
        node.type = wording.tidy_type(row["type"])
        nodes.append((0 if "arg" in row else 1, node))
    return [node for _, node in sorted(nodes, key=lambda pair: pair[0])]


def _later(snapshot: Snapshot, expression: str, peers: list[Peer]) -> Children:
    async def fetch(page: Page) -> list[Node]:
        node = await in_each(snapshot, expression, peers, "lane", page)
        return await node.children.fetch(page) if node.children else []

    return Children(fetch)


async def values_at(snapshot: Snapshot, places: list[Place], expression: str, radix: int = 10) -> list[str]:
    """A value that can't be had is its reason in angle brackets. Raises if that goes for all of them."""
    if analyse(expression).has_effects:
        raise CudaDapError(f"`{expression}` assigns or calls; across threads only reading is possible.")
    commands = lanes.in_radix(radix, evaluate(await evaluation.prepare(snapshot, places[0], expression)))
    values, errors = [], []
    for outcome in await snapshot.sweep([(place, commands) for place in places]):
        reply = Reply.refusal(str(outcome)) if isinstance(outcome, Unreachable) else outcome[len(outcome) // 2]
        errors += [] if reply.ok else [wording.reason(reply.error)]
        values.append(_plain(reply.value) if reply.ok else f"<{errors[-1]}>")
    if len(errors) == len(places):
        raise CudaDapError(errors[0])
    return values


async def in_each(snapshot: Snapshot, expression: str, peers: list[Peer], unit: str, page: Page) -> Node:
    places = {peer.position: peer.place for peer in peers if peer.place}
    values = await values_at(snapshot, list(places.values()), expression, page.radix)
    return _across(snapshot, expression, expression, peers, dict(zip(places, values, strict=True)), unit)


def _across(
    snapshot: Snapshot, name: str, expression: str | None, peers: list[Peer], values: dict[int, str], unit: str
) -> Node:
    values = {position: _plain(text) for position, text in values.items()}
    known = [(position, text) for position, text in values.items() if not text.startswith("<")]
    parts = [value_patterns.summarise(known, unit)] if known else [next(iter(values.values()), "<not in scope>")]
    absent = Counter(_absence(peer, values) for peer in peers if known and values.get(peer.position, "<")[0] == "<")
    absent["divergent"] = sum(bool(peer.place) and "divergent" in peer.state for peer in peers)
    if notes := [f"{count} {state}" for state, count in absent.items() if count]:
        parts.append(f"({', '.join(notes)})")

    async def fetch(page: Page) -> list[Node]:
        shown = page.of(peers) if len(peers) > 32 else peers
        return [_child(snapshot, peer, expression, values.get(peer.position), unit) for peer in shown]

    function = "$lanes" if unit == "lane" else "$block"
    children = Children(fetch, len(peers) if len(peers) > 32 else None)
    return Node(name, wording.summary(" ".join(parts)), None, expression and f"{function}({expression})", children)


def _plain(text: str) -> str:
    return wording.tidy_value(re.sub(r"^(0x[0-9a-f]+) (<error.*|\"\")", r"\1", text))


def _absence(peer: Peer, values: dict[int, str]) -> str:
    if not peer.place:
        return "exited" if peer.state == "exited" else "without this frame"
    return "unavailable" if peer.position in values else "out of scope"


def _child(snapshot: Snapshot, peer: Peer, expression: str | None, value: str | None, unit: str) -> Node:
    name = f"[{peer.position}]" if unit == "lane" else str(peer.thread.thread)
    if not peer.place:
        return Node(name, f"<{peer.state}>")
    text = "<not in scope>" if value is None else wording.summary(value)
    node = Node(name, f"{text} ({peer.state})" if peer.state else text)
    if expression and value is not None:
        reader = Reader(snapshot, peer.place, selector(peer.thread, peer.place.level))
        node.expression = reader.prefix + expression
        if value.startswith("{"):
            node.children = Children(lambda page: _members(reader, expression, page))
        elif snapshot.debuggee.can_write:
            node.assign = lambda new, hex: reader.assign(expression, new, hex, name)
    return node


async def _members(reader: Reader, expression: str, page: Page) -> list[Node]:
    node = await reader.evaluate(expression, page)
    if node.children and (node.children.length or 0) <= 100:
        return await node.children.fetch(Page(hex=page.hex))
    return [node]
