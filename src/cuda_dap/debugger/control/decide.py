"""Decides what follows a halt: the user sees it, or the program goes on. Nothing here talks to cuda-gdb."""

from dataclasses import dataclass, replace

from cuda_dap.debugger.control import stepping
from cuda_dap.debugger.control.halt import Halt
from cuda_dap.debugger.control.intents import Connect, Continue, Intent, Untracked
from cuda_dap.debugger.control.stepping import Move, Position, Step
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.stop import Stop, StopReason

_OWN_SIGINT = "cuda-gdb caught a SIGINT. Type `signal SIGINT` to let the program have it."
_CUT_SHORT = (
    "A logpoint, a breakpoint's filter or a change of breakpoints halted the program in the middle of a script or "
    "a function call from the console. That can't be carried on, so the program has stopped here."
)


@dataclass(frozen=True)
class ExaminedHalt:
    """A halt, with all that must be read from the program before deciding on it."""

    snapshot: Snapshot
    halt: Halt
    cause: Stop | None = None  # The stop that it calls for in itself: a fault, a breakpoint's hit, and so on.
    is_ours: bool = False  # Whether we brought it about, by an interrupt or by a breakpoint that only we filter.
    position: Position | None = None  # Where the stepping thread stands, if that is needed and it has not exited.
    long_move: Move | None = None  # How a step of `long_steps.py` goes on, unless it is over.


@dataclass(frozen=True)
class Show:
    """The decision to show a stop to the user."""

    stop: Stop


@dataclass(frozen=True)
class Resume:
    """The decision to send a command that resumes the program."""

    place: Place
    command: str
    intent: Intent
    only_warp_of: GpuThread | None = None  # Set if the command moves that thread's warp and no other.

    @classmethod
    def continuing(cls, halt: Halt) -> "Resume":
        """Whichever thread the user looked at last, the one that halted is the one to take off its breakpoint."""
        return cls(Place(halt.thread), "-exec-continue", Continue())

    @classmethod
    def stepping(cls, move: Move) -> "Resume":
        thread = move.place.thread
        only_warp_of = thread if isinstance(thread, GpuThread) and not move.runs_every_warp else None
        return cls(move.place, move.command, move.step, only_warp_of)


def decide(examined: ExaminedHalt, intent: Intent, pause_requested: bool) -> Show | Resume:
    halt = examined.halt
    if examined.cause:
        return Show(examined.cause)
    if isinstance(intent, Step) and (examined.is_ours or halt.may_end_step):
        return _decide_in_step(examined, intent, pause_requested)
    if halt.ends_step:
        return _end_of_step(examined, halt.thread)
    if pause_requested:
        return _pause(examined)
    if not (examined.is_ours or isinstance(intent, Connect)):
        return _pause(examined, _OWN_SIGINT if halt.record.get("signal-name") == "SIGINT" else None)
    if isinstance(intent, Untracked):
        return _pause(examined, _CUT_SHORT)
    return Resume.continuing(halt)


def needs_position(halt: Halt, step: Step) -> bool:
    """Whether deciding takes the stepping thread's position. A single step that simply ends doesn't."""
    return bool(step.line) or step.request.count > 1 or not _gdb_completed(halt, step)


def _gdb_completed(halt: Halt, step: Step) -> bool:
    return halt.may_end_step and step.is_ended_by(halt.thread)


def _decide_in_step(examined: ExaminedHalt, step: Step, pause_requested: bool) -> Show | Resume:
    halt, position, request = examined.halt, examined.position, step.request
    if not needs_position(halt, step):
        return _end_of_step(examined, halt.thread)
    if position is None:
        return _thread_has_exited(examined, request.thread)
    if step.line:
        move = examined.long_move
    else:
        move = None if _gdb_completed(halt, step) else stepping.next_move(step, position)
    if not move and request.count > 1:
        move = stepping.first_move(replace(request, count=request.count - 1), position)
    if not move:
        return Show(Stop(examined.snapshot, request.thread, StopReason.STEP))
    return _pause(examined) if pause_requested else Resume.stepping(move)


def _end_of_step(examined: ExaminedHalt, thread: Thread) -> Show:
    returned = examined.halt.record.get("gdb-result-var")
    return Show(Stop(examined.snapshot, thread, StopReason.STEP, returned=returned))


def _thread_has_exited(examined: ExaminedHalt, stepped: Thread) -> Show:
    stop = Stop(examined.snapshot, examined.halt.thread, StopReason.STEP)
    if isinstance(stepped, GpuThread):
        stop.description = "Stepped into another thread"
        stop.text = f"The step ended in {stop.thread}, because {stepped} has exited the kernel."
    return Show(stop)


def _pause(examined: ExaminedHalt, text: str | None = None) -> Show:
    return Show(Stop(examined.snapshot, examined.halt.thread, StopReason.PAUSE, text=text))
