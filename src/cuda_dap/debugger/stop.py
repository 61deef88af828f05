"""A halt that the user sees, and why it happened."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum

from cuda_dap.debugger.coords import Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import thread_groups
from cuda_dap.debugger.diagnosis.fault_model import Fault
from cuda_dap.debugger.diagnosis.groups import Group
from cuda_dap.debugger.state import frames
from cuda_dap.debugger.state.frame_model import Corrections, Frame


class StopReason(str, Enum):
    """Why the program stopped. The values are the words that editors know."""

    BREAKPOINT = "breakpoint"
    FUNCTION_BREAKPOINT = "function breakpoint"
    INSTRUCTION_BREAKPOINT = "instruction breakpoint"
    DATA_BREAKPOINT = "data breakpoint"
    ENTRY = "entry"
    EXCEPTION = "exception"
    PAUSE = "pause"
    STEP = "step"


@dataclass
class Stop:
    """What the user is shown when the program stops."""

    snapshot: Snapshot
    thread: Thread  # It follows the user's focus.
    reason: StopReason
    description: str | None = None  # A few words.
    text: str | None = None  # The whole explanation.
    breakpoints: list[int] = field(default_factory=list)
    fault: Fault | None = None
    groups: list[Group] = field(default_factory=list)  # Filled after a pause, attach or fault, and in a dump.
    corrections: Corrections = field(default_factory=Corrections)
    hidden_frames: int = 0  # The frames above the user's own, such as the runtime's, which the stack leaves out.
    calls_not_begun: int = 0  # Those of the hidden frames that are inlined calls. Steps start from their caller.
    returned: str | None = None  # The cuda-gdb variable that holds what a step out returned.
    may_hang: bool = False  # Whether the GPU was stopped from outside, wherever its threads happened to be.
    on_continue: Callable[[], None] | None = None  # For a finding, which has no program to resume.
    origin: Thread = field(init=False)  # The thread that stopped.

    def __post_init__(self) -> None:
        self.origin = self.thread

    async def stack(self, thread: Thread, depth: int = 1) -> list[Frame]:
        """Returns at least the innermost `depth` frames of any thread, on the lines where they really stand."""
        return await frames.stack(self.snapshot, thread, self.corrections, depth)

    async def group_threads(self) -> list[Group]:
        """Groups all GPU threads by line. From then on, the stacks of those that wait show their barrier."""
        grouping = await self.snapshot.remember(
            (thread_groups.group_threads, self.may_hang),
            lambda: thread_groups.group_threads(self.snapshot, self.corrections, self.may_hang),
        )
        self.corrections = grouping.corrections
        return grouping.groups

    async def hide_runtime_frames(self) -> None:
        self.hidden_frames = frames.first_users_frame(await self.stack(self.thread))
