"""What the program is running for. After a halt that the user doesn't see, it carries on with the same intent."""

from dataclasses import dataclass

from cuda_dap.debugger.control.stepping import Step, StepRequest
from cuda_dap.debugger.coords import Place


@dataclass(frozen=True)
class Continue:
    """The intent to run until something stops the program."""


@dataclass(frozen=True)
class Connect:
    """The intent to connect to a remote program or a child process, and to run on from the halt that this causes."""


@dataclass(frozen=True)
class ConsoleCommand:
    """A command that continues in a way of its own, such as `jump` or `signal`. It is sent once, as typed."""

    text: str
    place: Place


@dataclass(frozen=True)
class Untracked:
    """The program runs for a script or a function call. We don't know its goal, so we can't carry it on."""


Intent = Continue | Connect | Step | ConsoleCommand | Untracked
ResumeRequest = Continue | StepRequest | ConsoleCommand  # What a user can ask for.
