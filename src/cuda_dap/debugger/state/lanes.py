"""Finds the same frame in other threads of a warp or block, without moving the user's focus."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.coords import WARP_SIZE, GpuThread, Place
from cuda_dap.debugger.core import reading
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.reading import Cause, Missing, Reading
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import eight_bit_floats, frames, grid, lost_variables, memory_guard, misplaced_variables
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import Reply


@dataclass(frozen=True)
class Peer:
    """One thread of a warp or block, with its frame that matches the user's."""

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


async def same_frame_in(snapshot: Snapshot, frame: Place, threads: list[GpuThread]) -> list[Place | None]:
    """Returns each thread's frame of the same function as this one, or None for a thread that has none."""
    own, stacks = await frames.rows(snapshot, frame.thread), await _stacks(snapshot, threads)
    levels = [_matching_level(own, frame.level, stacks[thread]) for thread in threads]
    return [None if level is None else Place(thread, level) for thread, level in zip(threads, levels, strict=True)]


async def _stacks(snapshot: Snapshot, threads: list[GpuThread]) -> dict[GpuThread, list[dict[str, str]]]:
    listed = await snapshot.sweep([(Place(thread), ["-stack-list-frames"]) for thread in threads])
    return {
        thread: [] if isinstance(outcome, Unreachable) or not outcome[0].ok else outcome[0].records()
        for thread, outcome in zip(threads, listed, strict=True)
    }


async def _peers(snapshot: Snapshot, thread: GpuThread, level: int, member: GpuThread, first: int) -> list[Peer]:
    own = await frames.rows(snapshot, thread)
    lanes = {lane.thread: lane for lane in await grid.lanes(snapshot, member)}
    # At the same pc the innermost frame is the same. Otherwise each lane's own stack decides.
    elsewhere = [peer for peer, lane in lanes.items() if level or lane.pc != int(own[0]["addr"], 16)]
    stacks = await _stacks(snapshot, elsewhere)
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
    """Finds a frame of the same function: the one as far from the kernel as ours, or else the innermost."""
    function = own[level].get("func")
    matches = [index for index, row in enumerate(other) if row.get("func") == function]
    same_depth = len(other) - (len(own) - level)
    return same_depth if same_depth in matches else next(iter(matches), None)


async def local_values(
    snapshot: Snapshot, peers: list[Peer], radix: int = 10
) -> dict[tuple[str, int], dict[int, Reading]]:
    """Returns each scalar local in each position. Its key is its name, and how many outer variables it hides."""
    present = [peer for peer in peers if peer.place]
    if present and present[0].place:
        await memory_guard.install(snapshot, present[0].place)  # cuda-gdb follows the references that it lists.
    command = in_radix(radix, "-stack-list-variables --simple-values")
    outcomes = await snapshot.sweep([(peer.place, command) for peer in present])
    values: dict[tuple[str, int], dict[int, Reading]] = {}
    for peer, outcome in zip(present, outcomes, strict=True):
        if isinstance(outcome, Unreachable) or not (reply := without_radix(radix, outcome)[0]).ok:
            continue
        assert peer.place
        rows = await with_true_values(snapshot, peer.place, reply.records(), radix)
        lost = await lost_variables.lost_variables(snapshot, peer.place)
        for index, row in enumerate(rows):
            if "value" not in row:
                continue
            name = row["name"]
            hides = sum(outer["name"] == name for outer in rows[index + 1 :])
            value = Missing(Cause.OTHER, lost[name]) if name in lost else device_reading(snapshot, row["value"])
            values.setdefault((name, hides), {})[peer.position] = value
    return values


async def with_true_values(
    snapshot: Snapshot, place: Place, rows: list[dict[str, str]], radix: int
) -> list[dict[str, str]]:
    """Returns cuda-gdb's list of a frame's variables, with the values that it gets wrong put right."""
    rows = list(rows)
    for name, expression in (await misplaced_variables.find(snapshot, place)).items():
        index = next((index for index, row in enumerate(rows) if row["name"] == name), None)
        if expression and index is not None and "value" in rows[index]:
            (reply,) = without_radix(radix, await snapshot.read(place, *in_radix(radix, evaluate(expression))))
            rows[index] = {**rows[index], "value": reply.value if reply.ok else f"<error: {reply.error}>"}
    for index, row in enumerate(rows):
        is_suspect = eight_bit_floats.may_be_misread(row.get("value", ""))
        if is_suspect and await eight_bit_floats.is_one(snapshot, place, row["name"], row.get("type", "")):
            rows[index] = {**row, "value": eight_bit_floats.corrected(row["value"])}
    return rows


def device_reading(snapshot: Snapshot, text: str) -> Reading:
    """Leaves out the string after a pointer if there is none. cuda-gdb has looked for its characters on the host."""
    return reading.from_text(re.sub(r'^(0x[0-9a-f]+) (<error.*|"")', r"\1", text), snapshot.debuggee.dump)


def in_radix(radix: int, *commands: str) -> list[str]:
    """Adds one command at each end, unless the radix is 10."""
    return list(commands) if radix == 10 else [f"-gdb-set output-radix {radix}", *commands, "-gdb-set output-radix 10"]


def without_radix(radix: int, replies: list[Reply]) -> list[Reply]:
    """Drops the replies to the commands that `in_radix` has added."""
    return replies if radix == 10 else replies[1:-1]
