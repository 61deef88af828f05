"""One value across a warp or a block: the Warp scope, `$lanes` and `$block`."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

from cuda_dap.debugger.coords import WARP_SIZE, GpuThread, Place
from cuda_dap.debugger.core.reading import Printed, Reading, Unreadable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis.value_patterns import find_pattern
from cuda_dap.debugger.state import frames, lanes
from cuda_dap.debugger.state.lanes import Peer
from cuda_dap.debugger.values import syntax, type_names
from cuda_dap.debugger.values.across import read_across
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import wording
from cuda_dap.views.patterns import describe_pattern
from cuda_dap.views.tree import Children, Node, Page
from cuda_dap.views.values import FrameValues

_MOST_ELEMENTS_IN_A_LANE = 100


def selector(thread: GpuThread, level: int = 0) -> str:
    """Returns the prefix that leads a watch to another thread."""
    text = f"@kernel({thread.kernel}) @block{thread.block} @thread{thread.thread} "
    return f"{text}@frame({level}) " if level else text


async def warp_scope(snapshot: Snapshot, thread: GpuThread, level: int, page: Page) -> list[Node]:
    peers = await lanes.warp_peers(snapshot, thread, level)
    own = next(peer for peer in peers if peer.thread == thread)
    assert own.place
    values = await lanes.local_values(snapshot, peers, page.radix)
    rows = await frames.variables(snapshot, own.place)
    total, seen = Counter(row["name"] for row in rows), Counter[str]()
    arguments: list[Node] = []
    others: list[Node] = []
    for row in rows:
        name, hidden_by = row["name"], seen[row["name"]]
        seen[name] += 1
        if "value" in row:
            found = values.get((name, total[name] - 1 - hidden_by), {})
            path = None if hidden_by else syntax.name(name)
            node = _across(snapshot, wording.shadowed(name, hidden_by), path, peers, found, "lane")
        elif hidden_by:
            continue
        elif type_names.space_of(row["type"]) == "shared":
            node = await FrameValues(snapshot, own.place).evaluate(syntax.name(name), page)
            node.value = f"shared by the block: {node.value}"
        else:
            node = Node(name, "{…} in each lane", expression=f"$lanes({name})")
            node.children = Children(partial(_aggregate_in_lanes, snapshot, syntax.name(name), peers))
        node.type = wording.tidy_type(row["type"])
        (arguments if "arg" in row else others).append(node)
    return arguments + others


async def values_at(
    snapshot: Snapshot, places: Sequence[Place], expression: Expression, radix: int = 10
) -> list[Reading]:
    """Returns the value in each place. Raises, in our words, if it can be had in none."""
    try:
        return await read_across(snapshot, places, expression, radix)
    except Unreadable as error:
        raise CudaDapError(wording.why_missing(error.missing)) from None


async def in_each(snapshot: Snapshot, expression: Expression, peers: list[Peer], unit: str, page: Page) -> Node:
    places = {peer.position: peer.place for peer in peers if peer.place}
    values = await values_at(snapshot, list(places.values()), expression, page.radix)
    return _across(snapshot, expression.text, expression, peers, dict(zip(places, values, strict=True)), unit)


async def _aggregate_in_lanes(snapshot: Snapshot, expression: Expression, peers: list[Peer], page: Page) -> list[Node]:
    node = await in_each(snapshot, expression, peers, "lane", page)
    return await node.children.fetch(page) if node.children else []


def _across(
    snapshot: Snapshot, name: str, path: Expression | None, peers: list[Peer], values: dict[int, Reading], unit: str
) -> Node:
    is_paged = len(peers) > WARP_SIZE

    async def fetch(page: Page) -> list[Node]:
        shown = page.of(peers) if is_paged else peers
        return [_child(snapshot, peer, path, values.get(peer.position), unit) for peer in shown]

    function = "$lanes" if unit == "lane" else "$block"
    return Node(
        name=name,
        value=wording.summary(_summarise(peers, values, unit)),
        expression=f"{function}({path})" if path else None,
        children=Children(fetch, len(peers) if is_paged else None),
    )


def _summarise(peers: list[Peer], values: dict[int, Reading], unit: str) -> str:
    """Returns the pattern of the known values, and how many threads have none or stand elsewhere."""
    known = {position: value for position, value in values.items() if isinstance(value, Printed)}
    notes: Counter[str] = Counter()
    if known:
        text = describe_pattern(find_pattern(list(known.items())), unit)
        notes.update(_why_absent(peer, values) for peer in peers if peer.position not in known)
    else:
        text = next(map(wording.describe, values.values()), "<not in scope>")
    notes.update("divergent" for peer in peers if peer.place and "divergent" in peer.state)
    counts = ", ".join(f"{count} {state}" for state, count in notes.items())
    return f"{text} ({counts})" if counts else text


def _why_absent(peer: Peer, values: dict[int, Reading]) -> str:
    if not peer.place:
        return "exited" if peer.state == "exited" else "without this frame"
    return "unavailable" if peer.position in values else "out of scope"


def _child(snapshot: Snapshot, peer: Peer, path: Expression | None, value: Reading | None, unit: str) -> Node:
    name = f"[{peer.position}]" if unit == "lane" else str(peer.thread.thread)
    if not peer.place:
        return Node(name, f"<{peer.state}>")
    text = wording.summary(wording.describe(value)) if value else "<not in scope>"
    node = Node(name, f"{text} ({peer.state})" if peer.state else text)
    if path and value:
        frame = FrameValues(snapshot, peer.place, selector(peer.thread, peer.place.level))
        node.expression = frame.prefix + path.text
        if isinstance(value, Printed) and value.is_aggregate:
            node.children = Children(partial(_members, frame, path))
        elif snapshot.debuggee.can_write:
            node.assign = partial(frame.assign, path, name=name)
    return node


async def _members(frame: FrameValues, expression: Expression, page: Page) -> list[Node]:
    node = await frame.evaluate(expression, page)
    if node.children and (node.children.length or 0) <= _MOST_ELEMENTS_IN_A_LANE:
        return await node.children.fetch(Page(hex=page.hex))
    return [node]
