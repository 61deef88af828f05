"""Call stacks, with inlined calls as frames and each thread on the line where it really stands."""

import math
import os
import re
from dataclasses import dataclass, field, replace

from cuda_dap.binary.inlining import Inlining, read_inlining
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_session, per_stop
from cuda_dap.debugger.state import disassembly, grid

_FRAMES_PER_PAGE = 64
_NOT_USERS_FILE = re.compile(r"/(cuda[^/]*|targets/[^/]+)/include/|^/usr/(include|lib)/|tmpxft_|\.cudafe1\.")


@dataclass(frozen=True)
class Frame:
    """One call on a thread's stack. Inlined calls share the `place` of the real frame around them."""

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


def at_line_of(frame: Frame | None) -> str:
    """Returns text such as " at add.cu:12" for the middle of a sentence, or nothing if the line is unknown."""
    return f" at {os.path.basename(frame.file)}:{frame.line}" if frame and frame.file and frame.line else ""


@dataclass(frozen=True)
class SourceCall:
    """A line, and the inlined function that it lies in, if any."""

    file: str
    line: int
    inlined_function: str | None


@dataclass(frozen=True, eq=False)
class Corrections:
    """Where GPU threads really stand, when their pc has moved past that instruction. Diagnosis finds these out."""

    faults: dict[tuple[GpuThread, int], int] = field(default_factory=dict)  # By a warp's first thread and its pc.
    barriers: dict[tuple[int, int], int] = field(default_factory=dict)  # By a kernel and a pc.
    # The calls to show, innermost first, for a thread that has run on from the line where it made a bad float.
    lines: dict[GpuThread, list[SourceCall]] = field(default_factory=dict)


def is_users_file(path: str | None) -> bool:
    return bool(path and not _NOT_USERS_FILE.search(path))


async def stack(snapshot: Snapshot, thread: Thread, corrections: Corrections, depth: int = 1) -> list[Frame]:
    """Returns at least the innermost `depth` frames. They are read in pages, so that a huge stack stays cheap."""
    is_shallow = len(await rows(snapshot, thread)) < _FRAMES_PER_PAGE
    pages = 1 if is_shallow else math.ceil(depth / _FRAMES_PER_PAGE)
    return await _stack(snapshot, thread, corrections, pages * _FRAMES_PER_PAGE)


async def depth_of(snapshot: Snapshot, thread: Thread) -> int:
    if (count := len(await rows(snapshot, thread))) < _FRAMES_PER_PAGE:
        return count
    return int((await snapshot.ask(Place(thread), "-stack-info-depth")).fields["depth"])


@per_stop
async def variables(snapshot: Snapshot, place: Place) -> list[dict[str, str]]:
    """Returns a frame's arguments and locals, inner blocks first. Structs and arrays come without a value."""
    return (await snapshot.ask(place, "-stack-list-variables --simple-values")).records()


async def rows(snapshot: Snapshot, thread: Thread) -> list[dict[str, str]]:
    """Returns the first page of a thread's frames, as cuda-gdb reports them."""
    return await _rows(snapshot, thread, _FRAMES_PER_PAGE)


@per_stop
async def _rows(snapshot: Snapshot, thread: Thread, depth: int) -> list[dict[str, str]]:
    return (await snapshot.ask(Place(thread), f"-stack-list-frames 0 {depth - 1}")).records()


@per_stop
async def _stack(snapshot: Snapshot, thread: Thread, corrections: Corrections, depth: int) -> list[Frame]:
    frames = []
    for row in await _rows(snapshot, thread, depth):
        frame = Frame(
            place=Place(thread, int(row["level"])),
            function=symbols.tidy_name(row.get("func", "??")),
            pc=int(row["addr"], 16) if row.get("addr", "").startswith("0x") else 0,
            file=row.get("fullname") or row.get("file"),
            line=int(row.get("line", 0)),
            library=row.get("from"),
        )
        if isinstance(thread, GpuThread):
            frames += await _device_frames(snapshot, thread, frame, row, corrections)
        else:
            frames.append(frame)
    return frames


async def _device_frames(
    snapshot: Snapshot, thread: GpuThread, frame: Frame, row: dict[str, str], corrections: Corrections
) -> list[Frame]:
    if frame.function == "??":
        frame = replace(frame, function=f"?? in {(await grid.kernel(snapshot, thread.kernel)).name}")
    if not frame.place.level and (calls := corrections.lines.get(thread)):
        return [await _frame_for_call(snapshot, frame, call) for call in calls]
    address, note = await _true_position(snapshot, thread, frame, corrections)
    if address is None:
        return await _with_inlined_calls(snapshot, frame) if "inline_function" in row else [frame]
    frames = await frames_at(snapshot, frame, address)
    frames[0] = replace(frames[0], note=note)
    # The warp may have left the function since, for its caller or for the driver's nameless code.
    return frames if frames[0].has_variables or row.get("func") == "??" else [*frames, frame]


async def _frame_for_call(snapshot: Snapshot, frame: Frame, call: SourceCall) -> Frame:
    frame = replace(frame, file=call.file, line=call.line)
    if not call.inlined_function:
        return frame
    name = _without_parameters(await symbols.demangled(snapshot.gdb, call.inlined_function))
    return replace(frame, function=name, inlined=True)


async def _true_position(
    snapshot: Snapshot, thread: GpuThread, frame: Frame, corrections: Corrections
) -> tuple[int | None, str]:
    """Returns the instruction where the frame really stands and a note on it, or None if that is its pc."""
    if frame.place.level:
        return None, ""
    if corrections.faults:
        first_of_warp = (await grid.kernel(snapshot, thread.kernel)).warp_of(thread)[0]
        if (first_of_warp, frame.pc) in corrections.faults:
            return corrections.faults[first_of_warp, frame.pc], ""
    return corrections.barriers.get((thread.kernel, frame.pc)), "waiting at a barrier"


async def frames_at(snapshot: Snapshot, frame: Frame, address: int) -> list[Frame]:
    """Returns the frame as it would look at another instruction, preceded by the calls that are inlined there."""
    here, there = [await symbols.symbol_at(snapshot.gdb, at) for at in (frame.pc, address)]
    if there and here != there:
        frame = replace(frame, function=_without_parameters(symbols.tidy_name(there.name)), has_variables=False)
    position = await disassembly.position_of(snapshot, Place(frame.place.thread), address)
    source = await symbols.line_at(snapshot.gdb, address)
    file = source.file if source else None
    if position and position.file:
        file = position.file
    frame = replace(frame, pc=address, file=file, line=source.line if source else 0)
    return await _with_inlined_calls(snapshot, frame) if source and source.inlined_function else [frame]


async def _with_inlined_calls(snapshot: Snapshot, frame: Frame) -> list[Frame]:
    address = frame.pc - (16 if frame.place.level else 0)  # A caller's pc is the instruction after its call.
    symbol = await symbols.symbol_at(snapshot.gdb, address)
    inlining = await _inlining(snapshot, symbol.module, symbol.start) if symbol else Inlining()
    *calls, own = inlining.chains.get(address) or [("", 0)]
    if not calls:
        return [replace(frame, note="in an inlined call; nvdisasm can't name its callers")]
    frames = []
    for file, line in calls:
        # cuda-gdb's `inline_function` is the outermost inlined function, although its line is the innermost's.
        names = {await symbols.demangled(snapshot.gdb, name) for name in inlining.functions_at((file, line))}
        short = {re.sub(r"<.*>", "<…>", name) if len(names) > 1 else name for name in map(_without_parameters, names)}
        name = " or ".join(sorted(short)[:3]) or f"function at {os.path.basename(file)}:{line}"
        frames.append(replace(frame, function=name, file=file, line=line, inlined=True))
    return [*frames, replace(frame, file=own[0], line=own[1])]


def _without_parameters(name: str) -> str:
    return re.sub(r"\((?:[^()]|\([^()]*\))*\)( const)?$", "", name)


@per_session
async def _inlining(snapshot: Snapshot, cubin: str | None, function_start: int) -> Inlining:
    nvdisasm = snapshot.debuggee.nvdisasm
    if not (nvdisasm and cubin and os.path.exists(cubin)):
        return Inlining()
    return await read_inlining(nvdisasm, cubin, function_start)


def first_users_frame(frames: list[Frame]) -> int:
    """Returns how many frames of the runtime lie above the user's own code."""
    # A failed launch has the kernel's host stub, in the user's file, between the runtime and the caller.
    stubs = [index for index, frame in enumerate(frames) if "__device_stub_" in frame.function]
    start = stubs[-1] + 2 if stubs else 0
    return next((index for index, frame in enumerate(frames) if index >= start and frame.is_users), 0)
