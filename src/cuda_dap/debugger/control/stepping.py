"""Steps, and how to carry one on after a halt that the user never sees, such as a logpoint's.

cuda-gdb forgets a step at any halt. So a step remembers where it began, and its next command follows from where its
thread stands now.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import takewhile

from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.mi.quoting import console
from cuda_dap.system.errors import CudaDapError

CONTINUE = "-exec-continue"
_FINISH = "-exec-finish"


class Kind(Enum):
    """How far a step goes."""

    OVER = auto()
    INTO = auto()
    OUT = auto()
    UNTIL_LATER_LINE = (
        auto()
    )  # The console's `until`: like OVER, but it doesn't end on a line that a loop goes back to.
    UNTIL_LOCATION = auto()  # The console's `until LOCATION`.
    ADVANCE = auto()  # The console's `advance LOCATION`, which may also end inside a call.


# These end in a chosen frame, or when it returns. On the GPU they run every warp, and the other kinds only one.
_FRAME_KINDS = (Kind.OUT, Kind.UNTIL_LOCATION, Kind.ADVANCE)


@dataclass(frozen=True)
class StepRequest:
    """A step as the user asked for it."""

    kind: Kind
    thread: Thread
    by_instruction: bool = False
    level: int = 0  # The chosen frame, for the kinds that have one.
    location: str = ""
    count: int = 1

    @property
    def command(self) -> str:
        if self.kind is Kind.OVER:
            return "-exec-next-instruction" if self.by_instruction else "-exec-next"
        if self.kind is Kind.INTO:
            return "-exec-step-instruction" if self.by_instruction else "-exec-step"
        if self.kind is Kind.OUT:
            return _FINISH
        if self.kind is Kind.UNTIL_LATER_LINE:
            return "-exec-until"
        return console(f"{'advance' if self.kind is Kind.ADVANCE else 'until'} {self.location} &")


@dataclass(frozen=True)
class FramePosition:
    """Where one frame stands."""

    function: str | None
    line: tuple[str, str] | None  # The file and the line's number.
    pc: str


@dataclass(frozen=True)
class Position:
    """Where a thread stands: the depth of its stack, and its innermost frames."""

    depth: int
    frames: tuple[FramePosition, ...]
    in_prologue: bool = False  # The innermost call has not stored its arguments yet.

    @property
    def pc(self) -> int:
        return int(self.frames[0].pc, 16)

    @property
    def inlined_depth(self) -> int:
        """How many of its innermost frames are inlined calls. They have the pc of the frame that they are in."""
        return len(list(takewhile(lambda frame: frame.pc == self.frames[0].pc, self.frames))) - 1

    def calls_not_begun(self) -> int:
        """Returns how many inlined calls it is in by address alone, while it is still on the line of the call."""
        same = [level for level in range(self.inlined_depth + 1) if self.frames[level].line == self.frames[0].line]
        return same[-1]

    def caller(self, levels: int = 1) -> "Position":
        return Position(self.depth - levels, self.frames[levels:])


@dataclass(frozen=True)
class SteppedLine:
    """The line that a step of `long_steps.py` goes over."""

    file: str
    number: int
    inlined_depth: int  # How many inlined calls the line's own function is inside.
    exits: tuple[int, ...]  # The addresses by which the thread can leave the stretch of code that it is in.


@dataclass(frozen=True)
class Step:
    """The intent to finish a step that is under way."""

    request: StepRequest
    start: Position
    on_detour: bool = False  # The command under way only leads back to the step, so its end is not the step's.
    line: SteppedLine | None = None

    def is_ended_by(self, thread: Thread) -> bool:
        """Whether the step is complete when cuda-gdb's command for it ends in this thread."""
        any_thread_counts = self.request.kind in (Kind.UNTIL_LOCATION, Kind.ADVANCE)
        return not self.on_detour and (any_thread_counts or thread == self.request.thread)


@dataclass(frozen=True)
class Move:
    """One command of a step, and the step as it stands once that is sent."""

    place: Place
    command: str
    step: Step

    @property
    def runs_every_warp(self) -> bool:
        return self.command in (_FINISH, CONTINUE) or self.step.request.kind in _FRAME_KINDS


async def read_position(snapshot: Snapshot, thread: Thread) -> Position:
    """Raises Unreachable if the thread has exited."""
    positions = [
        FramePosition(row.get("func"), (row.get("file", ""), row["line"]) if "line" in row else None, row["addr"])
        for row in await frames.rows(snapshot, thread)
    ]
    return Position(await frames.depth_of(snapshot, thread), tuple(positions))


async def is_in_prologue(snapshot: Snapshot, pc: int) -> bool:
    """Whether the address lies in a function's first entry of the line table."""
    function, line = await symbols.symbol_at(snapshot.gdb, pc), await symbols.line_at(snapshot.gdb, pc)
    return bool(function and line and line.start == function.start)


def first_move(request: StepRequest, now: Position) -> Move:
    on_gpu = isinstance(request.thread, GpuThread)
    if request.kind not in _FRAME_KINDS:
        if on_gpu and now.depth == 1 and not now.frames[0].line:
            # Without lines, a step would run the kernel to its end.
            request = replace(request, by_instruction=True)
        return Move(Place(request.thread), request.command, Step(request, now))
    start = now.caller(request.level)
    if request.kind is Kind.OUT and start.depth == 1:
        what = "the kernel itself, which has no caller on the GPU" if on_gpu else "outermost"
        raise CudaDapError(f"Cannot step out: this frame is {what}. Continue instead.")
    return Move(Place(request.thread, request.level), request.command, Step(request, start))


def next_move(step: Step, now: Position) -> Move | None:
    """Returns the move that carries on a step which a halt has cut short, or None if it is complete."""
    request = step.request
    if request.kind in _FRAME_KINDS:
        deeper = now.depth - step.start.depth
        return Move(Place(request.thread, deeper), request.command, step) if deeper >= 0 else None
    start = step.start
    # When the function returns, a step by lines goes on to the end of its caller's line.
    while _has_returned(start, now):
        if request.by_instruction or len(start.frames) < 2:
            return None
        start = start.caller()
    if now.depth > start.depth:
        return _move_inside_call(Step(request, start), now)
    return _move_in_own_frame(Step(request, start), now.frames[0])


def _has_returned(start: Position, now: Position) -> bool:
    """Whether the call that the step began in is over, even if another call is now as deep as it was."""
    deeper = now.depth - start.depth
    return deeper < 0 or (deeper < len(now.frames) and now.frames[deeper].function != start.frames[0].function)


def _move_inside_call(step: Step, now: Position) -> Move | None:
    request = step.request
    if request.kind is Kind.INTO and request.by_instruction:
        return None
    if request.kind is Kind.INTO and now.frames[0].line:
        return Move(Place(request.thread), request.command, Step(request, now)) if now.in_prologue else None
    outermost_call = Place(request.thread, now.depth - step.start.depth - 1)
    return Move(outermost_call, _FINISH, replace(step, on_detour=True))


def _move_in_own_frame(step: Step, frame: FramePosition) -> Move | None:
    request, began = step.request, step.start.frames[0]
    place = Place(request.thread)
    has_moved = frame.pc != began.pc if request.by_instruction else frame.line != began.line
    if request.kind is not Kind.UNTIL_LATER_LINE or frame.pc == began.pc:
        return None if has_moved else Move(place, request.command, step)
    if int(frame.pc, 16) < int(began.pc, 16):
        return Move(place, request.command, replace(step, on_detour=True))
    # `until` skips all code at lower addresses, which from here would be more than the step began with.
    return None if has_moved else Move(place, "-exec-next", replace(step, on_detour=True))
