"""cuda-gdb's report that the program stands still. A halt becomes a stop only if the user should see it."""

import signal
from dataclasses import dataclass

from cuda_dap.debugger.breakpoints.internal import InternalBreakpoint
from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.coords import GpuThread, HostThread, Thread
from cuda_dap.mi.records import Fields, as_list

_STEP_ENDS = {"end-stepping-range", "function-finished", "location-reached"}
_INTERRUPTS = ("SIGINT", "SIGSTOP", "0")


@dataclass(frozen=True)
class Halt:
    """One `*stopped` record, with the breakpoint that it names."""

    thread: Thread
    record: Fields
    breakpoint: Breakpoint | None = None
    internal: InternalBreakpoint | None = None

    @classmethod
    def from_record(cls, record: Fields, thread: Thread, breakpoints: Breakpoints) -> "Halt":
        """Looks the breakpoint up at once, because cuda-gdb deletes a temporary one right after this record."""
        number = _breakpoint_number(record)
        return cls(thread, record, breakpoints.numbered(number), breakpoints.internal.by_number.get(number or ""))

    @property
    def pc(self) -> int:
        """The address of the halt, or 0 if cuda-gdb gave none."""
        return int(self.record.get("frame", {}).get("addr", "0"), 16)

    @property
    def reasons(self) -> set[str]:
        """cuda-gdb gives two reasons when a command such as `advance` ends on a breakpoint."""
        return set(as_list(self.record.get("reason")))

    @property
    def ends_step(self) -> bool:
        return bool(self.reasons & _STEP_ENDS)

    @property
    def may_end_step(self) -> bool:
        """cuda-gdb gives no reason at all when `finish` leaves a function that has no debug information."""
        return self.ends_step or not self.reasons

    @property
    def is_interrupt(self) -> bool:
        return self.record.get("signal-name") in _INTERRUPTS

    @property
    def is_signal(self) -> bool:
        """Whether it is a signal other than an interrupt. Device faults and CUDA API errors come as signals too."""
        return "signal-received" in self.reasons and not self.is_interrupt

    @property
    def is_trap(self) -> bool:
        return self.record.get("signal-name") == "SIGTRAP"

    @property
    def names_breakpoint(self) -> bool:
        """Whether a breakpoint caused it, even one that we have deleted since."""
        return _breakpoint_number(self.record) is not None

    @property
    def is_temporary(self) -> bool:
        """Whether its breakpoint is one that cuda-gdb deletes at the first hit."""
        return self.names_breakpoint and self.record.get("disp") == "del"

    @property
    def is_kernel_launch(self) -> bool:
        return "breakpoint-hit" in self.reasons and not self.names_breakpoint


def thread_of(record: Fields) -> Thread | None:
    """Returns the thread that a record is about. On the GPU, its `thread-id` is some host thread and means nothing."""
    if "CudaFocus" in record:
        return GpuThread.from_focus(record["CudaFocus"])
    return HostThread(int(record["thread-id"])) if "thread-id" in record else None


def _breakpoint_number(record: Fields) -> str | None:
    watchpoint = next((record[key] for key in ("wpt", "hw-rwpt", "hw-awpt") if key in record), None)
    number: str | None = watchpoint["number"] if isinstance(watchpoint, dict) else record.get("bkptno")
    return number


def exit_status(record: Fields) -> tuple[int, str]:
    """Returns the status as a shell would give it, and a line for the user if a signal has ended the program."""
    if name := record.get("signal-name"):
        return 128 + getattr(signal, name, 0), f"The program was ended by {name} ({record.get('signal-meaning')}).\n"
    return int(record.get("exit-code", "0"), 8), ""
