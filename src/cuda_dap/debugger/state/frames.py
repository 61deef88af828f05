"""Call stacks, with inlined calls as frames and each thread on the line where it really stands."""

import math
from dataclasses import replace
from itertools import takewhile

from cuda_dap.debugger.coords import GpuThread, Place, RecordedThread, Thread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import disassembly, grid, memory_guard, stack_rows
from cuda_dap.debugger.state.frame_model import Corrections, Frame, SourceCall
from cuda_dap.debugger.state.inlined_frames import calls_inlined_at, has_only_lines, with_inlined_calls

_FRAMES_PER_PAGE = 64
_LIST_VARIABLES = "-stack-list-variables --simple-values"


async def stack(snapshot: Snapshot, thread: Thread, corrections: Corrections, depth: int = 1) -> list[Frame]:
    """Returns at least the innermost `depth` frames. They are read in pages, so that a huge stack stays cheap."""
    if isinstance(thread, RecordedThread) and thread in corrections.recorded:
        return corrections.recorded[thread]
    is_shallow = len(await rows(snapshot, thread)) < _FRAMES_PER_PAGE
    pages = 1 if is_shallow else math.ceil(depth / _FRAMES_PER_PAGE)
    return await _stack(snapshot, thread, corrections, pages * _FRAMES_PER_PAGE)


async def depth_of(snapshot: Snapshot, thread: Thread) -> int:
    if (count := len(await rows(snapshot, thread))) < _FRAMES_PER_PAGE:
        return count
    # Past a library whose symbols are unread, cuda-gdb guesses at frames, and its own count would include them.
    if not snapshot.debuggee.unread_libraries:
        (reply,) = await snapshot.read(Place(thread), "-stack-info-depth")
        if reply.ok:
            return int(reply.fields["depth"])
    most = 2 * _FRAMES_PER_PAGE
    while (count := len(await stack_rows.innermost(snapshot, thread, most))) == most:
        most *= 2
    return count


@per_stop
async def variables(snapshot: Snapshot, place: Place) -> list[dict[str, str]]:
    """Returns a frame's arguments and locals, inner blocks first. Structs and arrays come without a value."""
    reply = await snapshot.ask(place, _LIST_VARIABLES)
    if 'value="@0x' in reply.body and isinstance(place.thread, GpuThread):  # cuda-gdb has followed a reference.
        await memory_guard.install(snapshot, place)
        reply = await snapshot.ask(place, _LIST_VARIABLES)
    return reply.records()


async def rows(snapshot: Snapshot, thread: Thread) -> list[dict[str, str]]:
    """Returns the first page of a thread's frames, as cuda-gdb reports them."""
    return await stack_rows.innermost(snapshot, thread, _FRAMES_PER_PAGE)


@per_stop
async def _stack(snapshot: Snapshot, thread: Thread, corrections: Corrections, depth: int) -> list[Frame]:
    listed = await stack_rows.innermost(snapshot, thread, depth)
    plain = [_frame_of(thread, row) for row in listed]
    if not isinstance(thread, GpuThread):
        return plain
    if not plain:
        return []
    if plain[-1].function.startswith("_Z"):  # cuda-gdb leaves the name of a SYCL kernel mangled.
        plain[-1] = replace(plain[-1], function=await symbols.demangled(snapshot.gdb, plain[-1].function))
    if plain[0].function == "??":
        plain[0] = replace(plain[0], function=f"?? in {(await grid.kernel(snapshot, thread.kernel)).name}")
    frames, replaced = await _corrected_top(snapshot, thread, plain, corrections)
    for frame, row in zip(plain[replaced:], listed[replaced:], strict=True):
        # For some instructions of inlined code, cuda-gdb finds no line, or doesn't notice that they are inlined.
        is_inlined = "inline_function" in row
        may_be_inlined = is_inlined or (not frame.is_users and await has_only_lines(snapshot, frame.pc))
        frames += await with_inlined_calls(snapshot, frame, is_inlined) if may_be_inlined else [frame]
    return await _with_kept_sources(snapshot, thread, frames) if snapshot.debuggee.sources.copies else frames


async def _with_kept_sources(snapshot: Snapshot, thread: GpuThread, frames: list[Frame]) -> list[Frame]:
    """Gives each frame the right one of the sources that were compiled at run time under the same name."""
    kernel, sources = (await grid.kernel(snapshot, thread.kernel)).name, snapshot.debuggee.sources
    return [replace(frame, file=frame.file and sources.among_namesakes(frame.file, kernel)) for frame in frames]


def _frame_of(thread: Thread, row: dict[str, str]) -> Frame:
    return Frame(
        place=Place(thread, int(row["level"])),
        function=symbols.tidy_name(row.get("func", "??")),
        pc=int(row["addr"], 16) if row.get("addr", "").startswith("0x") else 0,
        file=row.get("fullname") or row.get("file"),
        line=int(row.get("line", 0)),
        library=row.get("from"),
    )


async def _corrected_top(
    snapshot: Snapshot, thread: GpuThread, plain: list[Frame], corrections: Corrections
) -> tuple[list[Frame], int]:
    """Returns the frames where the thread really stands, and how many of cuda-gdb's innermost frames they replace."""
    if calls := corrections.lines.get(thread):
        return [await _frame_for_call(snapshot, plain[0], call) for call in calls], 1
    address, note = await _true_position(snapshot, thread, plain[0], corrections)
    if address is None:
        return [], 0
    frames, replaced = await moved_to(snapshot, plain, address)
    frames[0] = replace(frames[0], note=note)
    return frames, replaced


async def moved_to(snapshot: Snapshot, plain: list[Frame], address: int) -> tuple[list[Frame], int]:
    """Returns the frames for a thread if it stood at another instruction, and how many of its own they replace."""
    now, then = [await calls_inlined_at(snapshot, at) for at in (plain[0].pc, address)]
    common = len([call for call in now if call in then])
    # cuda-gdb has a frame for each call that is inlined under -G, except at the call's first instruction.
    shown = min(len(now), len(list(takewhile(lambda frame: frame.pc == plain[0].pc, plain))) - 1)
    left = max(shown - common, 0)
    caller = plain[left]
    frames = await frames_at(snapshot, caller, address)
    if not frames[0].has_variables:  # The warp has left the function since, for its caller or the driver's code.
        return (frames, left + 1) if caller.function.startswith("??") else (frames, left)
    for call in reversed(then[min(common, shown) :]):
        inner = frames.pop()
        frames.append(replace(inner, function=call.function, inlined=True, has_variables=False))
        frames.append(replace(inner, file=call.file, line=call.line))
    return frames, left + 1


async def _frame_for_call(snapshot: Snapshot, frame: Frame, call: SourceCall) -> Frame:
    frame = replace(frame, file=call.file, line=call.line)
    if not call.inlined_function:
        return frame
    name = symbols.without_parameters(await symbols.demangled(snapshot.gdb, call.inlined_function))
    return replace(frame, function=name, inlined=True)


async def _true_position(
    snapshot: Snapshot, thread: GpuThread, frame: Frame, corrections: Corrections
) -> tuple[int | None, str]:
    """Returns the instruction where the frame really stands and a note on it, or None if that is its pc."""
    if corrections.faults:
        first_of_warp = (await grid.kernel(snapshot, thread.kernel)).warp_of(thread)[0]
        if (first_of_warp, frame.pc) in corrections.faults:
            return corrections.faults[first_of_warp, frame.pc], ""
    return corrections.barriers.get((thread.kernel, frame.pc)), "waiting at a barrier"


async def frames_at(snapshot: Snapshot, frame: Frame, address: int) -> list[Frame]:
    """Returns the frame as it would look at another instruction, preceded by the calls that are inlined there."""
    here, there = [await symbols.device_symbol_at(snapshot, at) for at in (frame.pc, address)]
    if there and here != there:
        frame = replace(frame, function=symbols.without_parameters(symbols.tidy_name(there.name)), has_variables=False)
    position = await disassembly.position_of(snapshot, Place(frame.place.thread), address)
    source = await symbols.line_at(snapshot.gdb, address)
    file = source.file if source else None
    if position and position.file:
        file = position.file
    frame = replace(frame, pc=address, file=file, line=source.line if source else 0)
    is_inlined = bool(source and source.inlined_function)
    may_be_inlined = is_inlined or await has_only_lines(snapshot, address)
    return await with_inlined_calls(snapshot, frame, is_inlined) if may_be_inlined else [frame]


def first_users_frame(frames: list[Frame]) -> int:
    """Returns how many frames of the runtime lie above the user's own code."""
    # A failed launch has the kernel's host stub, in the user's file, between the runtime and the caller.
    stubs = [index for index, frame in enumerate(frames) if "__device_stub_" in frame.function]
    start = stubs[-1] + 2 if stubs else 0
    return next((index for index, frame in enumerate(frames) if index >= start and frame.is_users), 0)
