"""Finds the same frame in other threads of a warp or block, without moving the user's focus."""

from dataclasses import dataclass

from cuda_dap.debugger.coords import WARP_SIZE, GpuThread, Place
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import frames, grid, lost_variables


@dataclass(frozen=True)
class Peer:
    position: int  # The lane in a warp; the rank in a block.
    thread: GpuThread
    place: Place | None  # None if the thread has no such frame, and then `state` says why.
    state: str = ""


@per_stop
async def warp_peers(snapshot: Snapshot, thread: GpuThread, level: int) -> list[Peer]:
    return await _peers(snapshot, thread, level, thread, 0)


async def block_peers(snapshot: Snapshot, thread: GpuThread, level: int) -> list[Peer]:
    size = (await grid.kernel(snapshot, thread.kernel)).block
    leaders = {warp.index: warp.leader for warp in await grid.warps(snapshot, thread.kernel, thread.block)}
    peers: list[Peer] = []
    for first in range(0, size.volume, WARP_SIZE):
        if leader := leaders.get(first // WARP_SIZE):
            peers += await _peers(snapshot, thread, level, leader, first)
        else:
            ranks = range(first, min(first + WARP_SIZE, size.volume))
            peers += [Peer(rank, thread.sibling(size.at(rank)), None, "exited") for rank in ranks]
    return peers


async def _peers(snapshot: Snapshot, thread: GpuThread, level: int, member: GpuThread, first: int) -> list[Peer]:
    own = await frames.rows(snapshot, thread)
    lanes = {lane.thread: lane for lane in await grid.lanes(snapshot, member)}
    # At the same pc the innermost frame is the same. Otherwise each lane's own stack decides.
    elsewhere = [peer for peer, lane in lanes.items() if level or lane.pc != int(own[0]["addr"], 16)]
    listed = await snapshot.sweep([(Place(peer), ["-stack-list-frames"]) for peer in elsewhere])
    stacks = {
        peer: [] if isinstance(outcome, Unreachable) or not outcome[0].ok else outcome[0].records()
        for peer, outcome in zip(elsewhere, listed, strict=True)
    }
    peers = []
    for position, peer in enumerate((await grid.kernel(snapshot, thread.kernel)).warp_of(member), first):
        if peer not in lanes:
            peers.append(Peer(position, peer, None, "exited"))
            continue
        notes = [] if lanes[peer].active else ["divergent"]
        match = _matching_level(own, level, stacks[peer]) if peer in stacks else 0
        if match is None:
            notes.append(f"not in {own[level].get('func')}")
        elif peer in stacks and (line := stacks[peer][match].get("line")) != own[level].get("line"):
            notes.append(f"at line {line}")
        peers.append(Peer(position, peer, None if match is None else Place(peer, match), ", ".join(notes)))
    return peers


def _matching_level(own: list[dict[str, str]], level: int, other: list[dict[str, str]]) -> int | None:
    """The frame of the same function: at the same depth from the kernel if there is one, or else the innermost."""
    function = own[level].get("func")
    matches = [index for index, row in enumerate(other) if row.get("func") == function]
    same_depth = len(other) - (len(own) - level)
    return same_depth if same_depth in matches else next(iter(matches), None)


async def local_values(snapshot: Snapshot, peers: list[Peer], radix: int = 10) -> dict[tuple[str, int], dict[int, str]]:
    """Each scalar local by position. Keys are the name and how many outer variables it hides."""
    present = [peer for peer in peers if peer.place]
    command = in_radix(radix, "-stack-list-variables --simple-values")
    values: dict[tuple[str, int], dict[int, str]] = {}
    for peer, outcome in zip(present, await snapshot.sweep([(peer.place, command) for peer in present]), strict=True):
        if not isinstance(outcome, Unreachable) and (reply := outcome[len(outcome) // 2]).ok:
            rows, lost = reply.records(), await lost_variables.lost_variables(snapshot, peer.place)
            for index, row in enumerate(rows):
                hides = sum(outer["name"] == row["name"] for outer in rows[index + 1 :])
                if "value" in row:
                    value = f"<{lost[row['name']]}>" if row["name"] in lost else row["value"]
                    values.setdefault((row["name"], hides), {})[peer.position] = value
    return values


def in_radix(radix: int, *commands: str) -> list[str]:
    """Adds one command at each end, unless the radix is 10."""
    return list(commands) if radix == 10 else [f"-gdb-set output-radix {radix}", *commands, "-gdb-set output-radix 10"]
