"""The states of run control.

    NotStarted -> Resuming -> Running -> Halted -> Stopped        any state -> Ended
                     ^                     |          |
                     +---------------------+----------+           Halted or Stopped <-> Calling

There are two shortcuts. A continue goes from Stopped straight to Halted if other warps may wait at a breakpoint. And
when a script of the user's resumes the program, it goes to Running without Resuming.

`execution.py` makes every transition. States are compared by identity, so that a task which has waited can tell
whether the state that it was working on is still the current one.
"""

from dataclasses import dataclass

from cuda_dap.debugger.control.halt import Halt
from cuda_dap.debugger.control.intents import Intent
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.stop import Stop
from cuda_dap.system.errors import CudaDapError


class NotStopped(CudaDapError):
    """A request needs a stop, and there is none."""


@dataclass(frozen=True, eq=False)
class NotStarted:
    """cuda-gdb has no process and no dump to show yet. That is also so between compute-sanitizer's findings."""


@dataclass(frozen=True, eq=False)
class Running:
    """The program runs."""

    intent: Intent


@dataclass(frozen=True, eq=False)
class Halted:
    """The program stands still, and we have yet to decide whether the user sees that."""

    snapshot: Snapshot
    halt: Halt
    intent: Intent


@dataclass(frozen=True, eq=False)
class Stopped:
    """The user is looking at a stop."""

    stop: Stop
    halt: Halt

    @property
    def snapshot(self) -> Snapshot:
        return self.stop.snapshot


@dataclass(frozen=True, eq=False)
class Resuming:
    """A command to resume is on its way. If cuda-gdb refuses it, the previous state holds again."""

    intent: Intent
    previous: NotStarted | Halted | Stopped
    from_console: bool = False


@dataclass(frozen=True, eq=False)
class Calling:
    """A command may be running one of the program's functions. cuda-gdb counts that as stopped, and says nothing."""

    previous: Halted | Stopped


@dataclass(frozen=True, eq=False)
class Ended:
    """Nothing more will run or stop."""


State = NotStarted | Resuming | Running | Halted | Stopped | Calling | Ended


def outside_call(state: State) -> State:
    """Returns the state as the user sees it, to whom a call is part of the stop."""
    return state.previous if isinstance(state, Calling) else state


def standing_still(state: State) -> Halted | Stopped | None:
    """Returns the state that holds the current snapshot, if there is one."""
    if isinstance(state, Resuming | Calling):
        state = state.previous
    return state if isinstance(state, Halted | Stopped) else None
