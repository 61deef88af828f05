"""A call on a stack, and the corrections to what cuda-gdb says of where a thread stands."""

import os
from dataclasses import dataclass, field

from cuda_dap.debugger.coords import GpuThread, Place, RecordedThread
from cuda_dap.debugger.state.users_code import is_users_file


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
    pc_is_offset: bool = False  # compute-sanitizer records offsets, at which there is nothing to disassemble.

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
    recorded: dict[RecordedThread, list[Frame]] = field(default_factory=dict)  # The whole stacks of threads long gone.
