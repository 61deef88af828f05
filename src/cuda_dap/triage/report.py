"""The JSON that `cuda-dap triage --json` prints. Coordinates are [x, y, z]."""

from typing import Literal

from pydantic import BaseModel, Field

Coordinates = tuple[int, int, int]


class SourceLine(BaseModel):
    """A line of source code near the fault."""

    line: int
    text: str


class FrameReport(BaseModel):
    """One call on the stack of the thread or warp that faulted."""

    function: str
    file: str | None
    line: int | None
    inlined: bool = False


class Suspect(BaseModel):
    """A thread that may have caused the fault, and what makes it stand out in its warp."""

    thread: Coordinates
    reason: str


class FaultReport(BaseModel):
    """A GPU fault: what it was, where in the code it happened, and in which thread."""

    name: str
    kernel: str
    file: str | None
    line: int | None
    block: Coordinates | None = Field(description="Null if the faulting warp had exited, which leaves no trace of it.")
    thread: Coordinates | None = Field(description="Null unless it is known for certain.")
    address: int | None = Field(description="Null unless it is known for certain.")
    size: int | None = Field(default=None, description="The width of the access, in bytes.")
    instruction: str | None = None
    suspects: list[Suspect] = Field(
        default=[], description="Lanes that stand out, when only the warp is known. No proof."
    )
    details: list[str] = []
    stack: list[FrameReport] = []
    source: list[SourceLine] = []
    locals: dict[str, str] = Field(default={}, description="Of the faulting thread; empty when only the warp is known.")
    registers: dict[str, str] = Field(
        default={}, description="Those that the SASS uses, if there is no line information."
    )
    sass: list[str] = Field(default=[], description="The code around the fault, if there is no line information.")


class GroupReport(BaseModel):
    """The GPU threads of one kernel that are on the same source line."""

    kernel: str
    file: str | None
    line: int | None
    count: int
    blocks: int = 1
    barrier: bool = Field(default=False, description="Whether these threads wait at a barrier.")
    waiting: str | None = Field(default=None, description="What they wait at or for, in words.")
    inside: str | None = Field(default=None, description="The helper that the line has called, and the line in it.")
    members: str | None = Field(default=None, description="Which threads they are, if the same in each block.")
    block: Coordinates | None = Field(default=None, description="With `thread`, the group's first member.")
    thread: Coordinates | None = None
    text: str | None = Field(default=None, description="The source line.")


class ProcessReport(BaseModel):
    """What was found in one core dump or one running process."""

    source: str = Field(default="", description="The dump's path, or `pid N`.")
    host: str = Field(default="", description="The machine that made this report.")
    error: str | None = Field(default=None, description="Why nothing could be learnt.")
    fault: FaultReport | None
    groups: list[GroupReport] = Field(description="All GPU threads by source line, smallest group first.")
    verdict: str | None = None

    @property
    def label(self) -> str:
        return f"{self.host}:{self.source}" if self.host else self.source


class State(BaseModel):
    """Processes that have the same fault, or are in the same kernels and at the same barriers."""

    summary: str
    processes: list[int] = Field(description="Indices into `processes`.")


class Report(BaseModel):
    """The output of `cuda-dap triage --json`: every dump or process examined, grouped by state."""

    version: Literal[1] = 1
    processes: list[ProcessReport] = Field(description="Those in the rarest state come first.")
    states: list[State] = Field(default=[], description="Processes that are in the same state, the rarest state first.")
