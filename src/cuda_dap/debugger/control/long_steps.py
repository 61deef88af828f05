"""Steps over a line that has long inlined calls, by breakpoints on the ways out of it.

cuda-gdb goes through inlined code a few instructions at a time, which takes seconds for one `cg::reduce`, and it often
ends inside the callee. Running to a breakpoint takes under a second, but runs every warp.
"""

import os
from contextlib import suppress
from dataclasses import replace

from cuda_dap.binary.sass import INSTRUCTION_BYTES
from cuda_dap.debugger.breakpoints.internal import AtAddress, InternalBreakpoint, InternalBreakpoints
from cuda_dap.debugger.control import stepping
from cuda_dap.debugger.control.intents import Intent
from cuda_dap.debugger.control.stepping import CONTINUE, Kind, Move, Position, Step, SteppedLine, StepRequest
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import disassembly, inlined_frames, large_functions
from cuda_dap.debugger.stop import Stop
from cuda_dap.system.errors import CudaDapError

_LONG_CALL_BYTES = 48 * INSTRUCTION_BYTES  # cuda-gdb takes about a second for this much.
_UNKNOWN_WAYS_OUT = ("RET", "EXIT", "BRX", "BRXU", "JMX", "JMXU")


async def prefetch(snapshot: Snapshot, address: int) -> None:
    """Reads a module's inlined calls while the user looks at a stop. A step would meet any failure again."""
    with suppress(CudaDapError, OSError):
        await inlined_frames.calls_of_module(snapshot, address)


async def first_move(stop: Stop, request: StepRequest) -> Move:
    """Returns the first move of any step: one of ours where that is needed, and otherwise cuda-gdb's own."""
    now = await stepping.read_position(stop.snapshot, request.thread)
    hidden = stop.calls_not_begun if request.thread == stop.origin else 0
    if move := await _first_long_move(stop.snapshot, request, now, hidden):
        return move
    goes_over_line = request.kind in (Kind.OVER, Kind.UNTIL_LATER_LINE) and not request.by_instruction
    if hidden and goes_over_line and (leaving := stepping.next_move(Step(request, now.caller(hidden)), now)):
        return leaving
    return stepping.first_move(replace(request, level=max(request.level, hidden)), now)


async def _first_long_move(snapshot: Snapshot, request: StepRequest, now: Position, hidden: int) -> Move | None:
    """`hidden` counts the innermost frames that the user isn't shown."""
    is_over_line = request.kind is Kind.OVER and not request.by_instruction and request.count == 1
    own = now.frames[hidden].line if is_over_line else None
    if not (isinstance(request.thread, GpuThread) and own):
        return None
    calls = await inlined_frames.calls_of_module(snapshot, now.pc)
    line = SteppedLine(os.path.basename(own[0]), int(own[1]), now.inlined_depth - hidden, ())
    on_line = [call for call in calls if (os.path.basename(call.file), call.line) == (line.file, line.number)]
    if not (on_line or (calls and await large_functions.around(snapshot, now.pc))):
        return None
    end = await _end_of_line(snapshot, line, now.pc)
    ahead = sum(len(call.addresses) for call in on_line if now.pc < call.addresses.stop <= end)
    # In a large function cuda-gdb would first disassemble all of it.
    if ahead < _LONG_CALL_BYTES and not hidden and not await large_functions.around(snapshot, now.pc):
        return None
    return await _move(snapshot, Step(request, now, line=line), now.pc, end)


async def next_move(snapshot: Snapshot, step: Step, now: Position, breakpoints: set[int]) -> Move | None:
    """Returns None once the thread has left the line, or has come to one of the user's `breakpoints`."""
    assert step.line
    if now.pc in breakpoints and now.pc != step.start.pc:
        return None
    if now.pc not in step.line.exits or now.depth - now.inlined_depth != step.start.depth - step.start.inlined_depth:
        return Move(Place(step.request.thread), CONTINUE, step)  # Another warp has caused this halt.
    end = await _end_of_line(snapshot, step.line, now.pc)
    return await _move(snapshot, step, now.pc, end) if end > now.pc else None


async def _move(snapshot: Snapshot, step: Step, start: int, end: int) -> Move | None:
    assert step.line
    place, stretch = Place(step.request.thread), range(start, end)
    function = await disassembly.sass(snapshot, place, start)
    code = [instruction for address, instruction in function.items() if address in stretch]
    if not code or any(instruction.opcode in _UNKNOWN_WAYS_OUT for instruction in code):
        return None
    targets = {each.branch_target for each in code if each.branch_target and each.branch_target not in stretch}
    return Move(place, CONTINUE, replace(step, line=replace(step.line, exits=tuple(sorted({end, *targets})))))


async def _end_of_line(snapshot: Snapshot, line: SteppedLine, address: int) -> int:
    """Returns the first address from here on that belongs to another line, or to the caller.

    The line table and the ranges of inlined calls overlap by a few instructions at both ends, and the ranges decide.
    """
    calls = await inlined_frames.calls_of_module(snapshot, address)
    around = (await inlined_frames.calls_inlined_at(snapshot, address))[: line.inlined_depth]
    while len(around) == line.inlined_depth and (not around or address in around[-1].addresses):
        inside = (await inlined_frames.calls_inlined_at(snapshot, address))[line.inlined_depth :]
        if inside:
            if (os.path.basename(inside[0].file), inside[0].line) != (line.file, line.number):
                break
            address = inside[0].addresses.stop
            continue
        row = await symbols.line_at(snapshot.gdb, address)
        if not (row and row.end and row.end > address):
            break
        # The jump into an inlined call often has a line of the callee's.
        jumps_in = row.end == address + INSTRUCTION_BYTES and any(
            call.addresses.start == row.end and call.line != row.line for call in calls
        )
        is_other_line = os.path.basename(row.file) == line.file and row.line != line.number
        if row.start == address and is_other_line and not jumps_in:
            break
        edges = [call.addresses.start for call in calls] + [call.addresses.stop for call in around]
        address = min([row.end, *(edge for edge in edges if edge > address)])
    return address


class Exits:
    """The breakpoints of the move that is under way."""

    def __init__(self, internal: InternalBreakpoints) -> None:
        self._internal = internal
        self._set: list[InternalBreakpoint] = []

    async def set_for(self, intent: Intent) -> None:
        for address in intent.line.exits if isinstance(intent, Step) and intent.line else ():
            self._set.append(InternalBreakpoint(AtAddress(address), _no_stop))
            await self._internal.add(self._set[-1])

    async def remove(self) -> None:
        while self._set:
            await self._internal.remove(self._set.pop())


async def _no_stop(snapshot: Snapshot, thread: Thread) -> None:
    """Whether the step is over depends on its own thread, and not on the one that has hit the breakpoint."""
