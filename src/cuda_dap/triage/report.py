"""The JSON that `cuda-dap triage` and `cuda-dap run` write. Coordinates are [x, y, z]."""

import json
from typing import Literal

from pydantic import BaseModel, Field

Coordinates = tuple[int, int, int]
StopKind = Literal["crash", "finding", "timeout", "interrupt", "breakpoint"]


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


class ThreadReport(BaseModel):
    """Another thread that has a part in a stop, such as the second of a race, or Python's."""

    thread: str
    stack: list[FrameReport]


class StopReport(BaseModel):
    """A stop of `cuda-dap run`. A `crash` is the host's, and a `finding` is a GPU fault or a check's."""

    kind: StopKind
    name: str = Field(description="A few words, such as `SIGSEGV` or `NaN`; for a breakpoint, its place as given.")
    text: list[str] = Field(description="The explanation, in lines.")
    thread: str = ""
    file: str | None = Field(default=None, description="With `line`, the innermost place in the user's own code.")
    line: int | None = None
    source: list[SourceLine] = Field(default=[], description="The lines around it; without a file, SASS.")
    stack: list[FrameReport] = []
    locals: dict[str, str] = Field(default={}, description="Of `thread`. After a fault, see if `fault.thread` is null.")
    lanes: dict[str, str] = Field(default={}, description="The locals that differ between the lanes of its warp.")
    prints: dict[str, str] = Field(default={}, description="The values of `--print`, or errors in angle brackets.")
    others: list[ThreadReport] = []
    next: str | None = Field(default=None, description="A command that would tell more.")


class BreakpointReport(BaseModel):
    """A `--break` or a `--watch`."""

    place: str
    condition: str | None = None
    hits: int = 0
    message: str | None = Field(default=None, description="What is known of it, such as why it has not bound.")


class RunReport(BaseModel):
    """How a program's run under `cuda-dap run` went."""

    command: list[str]
    rank: int | None = Field(default=None, description="Set if a launcher has started several.")
    status: int = Field(description="The exit status of `cuda-dap run`.")
    exit_code: int | None = Field(default=None, description="The program's own. Null if it was ended at `stop`.")
    stop: StopReport | None = Field(default=None, description="The first crash or finding, or where it was at the end.")
    later_stops: list[StopReport] = Field(default=[], description="More of them, if the program outlived the first.")
    breakpoints: list[BreakpointReport] = []
    hits: list[StopReport] = []
    dump: str | None = Field(default=None, description="The file that `--dump` has kept.")
    notes: list[str] = Field(default=[], description="What else the debugger has said, such as what was not checked.")


class ProcessReport(BaseModel):
    """What was found in one core dump or one running process."""

    source: str = Field(default="", description="The dump's path, `pid N`, or a program or rank that was run.")
    host: str = Field(default="", description="The machine that made this report.")
    error: str | None = Field(default=None, description="Why nothing could be learnt.")
    fault: FaultReport | None
    groups: list[GroupReport] = Field(description="All GPU threads by source line, smallest group first.")
    verdict: str | None = None
    run: RunReport | None = Field(default=None, description="Only in the reports of `cuda-dap run`.")

    @property
    def label(self) -> str:
        return f"{self.host}:{self.source}" if self.host else self.source


class State(BaseModel):
    """Processes that have the same fault, or are in the same kernels and at the same barriers."""

    summary: str
    processes: list[int] = Field(description="Indices into `processes`.")


class Report(BaseModel):
    """The output of `cuda-dap triage --json` and `cuda-dap run --json`: every dump or process, grouped by state."""

    version: Literal[1] = 1
    processes: list[ProcessReport] = Field(description="Those in the rarest state come first.")
    states: list[State] = Field(default=[], description="Processes that are in the same state, the rarest state first.")

    def as_json(self, indent: int | None) -> str:
        """A file's name need not be UTF-8. Its odd bytes become `?`, where pydantic would refuse them."""
        fields = self.model_dump()
        for process in fields["processes"]:
            if not process["run"]:
                del process["run"]
        text = json.dumps(fields, indent=indent, ensure_ascii=False, separators=None if indent else (",", ":"))
        return text.encode(errors="replace").decode()
