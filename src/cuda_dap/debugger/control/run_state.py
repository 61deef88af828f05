"""The states of run control, and the intents that the program runs for.

    NotStarted -> Resuming -> Running -> Halted -> Stopped        any state -> Ended
                     ^                     |          |
                     +---------------------+----------+           Halted or Stopped <-> Calling

`execution.py` makes every transition. States are compared by identity, so that a task which has waited can tell
whether the state that it was working on is still the current one.
"""

from dataclasses import dataclass

from cuda_dap.debugger.control.halt import Halt
from cuda_dap.debugger.control.stepping import Step
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.stop import Stop


@dataclass(frozen=True)
class Continue:
    """The intent to run until something stops the program."""


@dataclass(frozen=True)
class Connect:
    """The intent to connect to a remote program, and to run on from the halt that this causes."""


@dataclass(frozen=True)
class ConsoleCommand:
    """A command that continues in a way of its own, such as `jump` or `signal`. It is sent once, as typed."""

    text: str
    place: Place


@dataclass(frozen=True)
class Untracked:
    """The program runs for a script or a function call. We don't know its goal, so we can't carry it on."""


Intent = Continue | Connect | Step | ConsoleCommand | Untracked


@dataclass(frozen=True, eq=False)
class NotStarted:
    """There is no process yet, or no open dump."""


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
