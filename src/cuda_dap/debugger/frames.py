"""Call stacks, with inlined calls as frames and each thread on the line where it really stands."""

import os
import re
from dataclasses import dataclass, replace

from cuda_dap.binary.inlining import Chain, inline_chains
from cuda_dap.debugger import code, grid, symbols
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.snapshot import Snapshot, per_stop

_SHALLOW = 64
_TOOLKIT = re.compile(r"/(cuda[^/]*|targets/[^/]+)/include/|^/usr/(include|lib)/|tmpxft_|\.cudafe1\.")


@dataclass(frozen=True)
class Frame:
    place: Place
    function: str
    pc: int
    file: str | None
    line: int
    library: str | None = None
    inlined: bool = False
    note: str = ""
    has_variables: bool = True

    @property
    def is_users(self) -> bool:
        return is_users_file(self.file)


def is_users_file(path: str | None) -> bool:
    return bool(path and not _TOOLKIT.search(path))


async def stack(snapshot: Snapshot, thread: Thread, depth: int = _SHALLOW) -> list[Frame]:
    """At least the innermost `depth` frames."""
    return await _stack(snapshot, thread, -(-depth // _SHALLOW) * _SHALLOW)


@per_stop
async def rows(snapshot: Snapshot, thread: Thread, depth: int = _SHALLOW) -> list[dict[str, str]]:
    """The frames as cuda-gdb has them."""
    return (await snapshot.ask(Place(thread), f"-stack-list-frames 0 {depth - 1}")).records()


@per_stop
async def _stack(snapshot: Snapshot, thread: Thread, depth: int) -> list[Frame]:
    frames = []
    for row in await rows(snapshot, thread, depth):
        frame = Frame(
            place=Place(thread, int(row["level"])),
            function=symbols.tidy_name(row.get("func", "??")),
            pc=int(row["addr"], 16) if row.get("addr", "").startswith("0x") else 0,
            file=row.get("fullname") or row.get("file"),
            line=int(row.get("line", 0)),
            library=row.get("from"),
        )
        frames += await _device_frames(snapshot, thread, frame, row) if isinstance(thread, GpuThread) else [frame]
    return frames


async def _device_frames(snapshot: Snapshot, thread: GpuThread, frame: Frame, row: dict[str, str]) -> list[Frame]:
    if frame.function == "??":
        frame = replace(frame, function=f"?? in {(await grid.kernel(snapshot, thread.kernel)).name}")
    places = snapshot.true_positions
    moved = None
    if frame.place.level == 0 and places:
        warp = (await grid.kernel(snapshot, thread.kernel)).warp_of(thread)[0]
        moved = places.get((warp, frame.pc)) or places.get((thread.kernel, frame.pc))
    if not moved:
        return await _with_inlined_calls(snapshot, frame) if "inline_function" in row else [frame]
    address, note = moved
    frames = await frames_at(snapshot, frame, address)
    frames[0] = replace(frames[0], note=note)
    # The warp may have returned from the function since, and then only the instruction is left of that frame.
    return frames if frames[0].has_variables else [*frames, frame]


async def frames_at(snapshot: Snapshot, frame: Frame, address: int) -> list[Frame]:
    """The frame as it would look at another instruction."""
    here, there = [await symbols.symbol_at(snapshot.gdb, at) for at in (frame.pc, address)]
    if there and here != there:
        frame = replace(frame, function=symbols.tidy_name(there.name), has_variables=False)
    position = await code.position_of(snapshot, Place(frame.place.thread), address)
    source = await symbols.line_at(snapshot.gdb, address)
    file = position.file if position and position.file else source.file if source else None
    frame = replace(frame, pc=address, file=file, line=source.line if source else 0)
    return await _with_inlined_calls(snapshot, frame) if source and source.inlined_function else [frame]


async def _with_inlined_calls(snapshot: Snapshot, frame: Frame) -> list[Frame]:
    address = frame.pc - (16 if frame.place.level else 0)  # A caller's pc is the instruction after its call.
    symbol = await symbols.symbol_at(snapshot.gdb, address)
    chains = await _chains(snapshot, symbol) if symbol else {}
    chain = chains.get(address, ())
    if len(chain) < 2:
        return [replace(frame, note="in an inlined call; nvdisasm can't name its callers")]
    inlined = [
        replace(
            frame, function=await _inlined_name(snapshot, chains, chain[depth:]), file=file, line=line, inlined=True
        )
        for depth, (file, line) in enumerate(chain[:-1])
    ]
    return [*inlined, replace(frame, file=chain[-1][0], line=chain[-1][1])]


async def _chains(snapshot: Snapshot, function: symbols.Symbol) -> dict[int, Chain]:
    known, nvdisasm = snapshot.debuggee.inline_chains, snapshot.debuggee.nvdisasm
    if not (nvdisasm and function.module and os.path.exists(function.module)):
        return {}
    if (key := (function.module, function.start)) not in known:
        known[key] = await inline_chains(nvdisasm, *key)
    return known[key]


async def _inlined_name(snapshot: Snapshot, chains: dict[int, Chain], chain: Chain) -> str:
    """nvdisasm gives no names, and cuda-gdb only the innermost: ask it about an instruction of the function itself."""
    address = next((at for at, other in chains.items() if other[1:] == chain[1:] and other[0][0] == chain[0][0]), None)
    source = await symbols.line_at(snapshot.gdb, address) if address else None
    if source and source.inlined_function:
        return (await symbols.demangled(snapshot.gdb, source.inlined_function)).partition("(")[0]
    return f"function at {os.path.basename(chain[0][0])}:{chain[0][1]}"


async def first_users_frame(snapshot: Snapshot, thread: Thread) -> int:
    """How many frames of the runtime lie above the user's own code."""
    frames = await stack(snapshot, thread)
    # A failed launch has the kernel's host stub, in the user's file, between the runtime and the caller.
    stubs = [index for index, frame in enumerate(frames) if "__device_stub_" in frame.function]
    start = stubs[-1] + 2 if stubs else 0
    return next((index for index, frame in enumerate(frames) if index >= start and frame.is_users), 0)
