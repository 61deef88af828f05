"""Says why the program stopped, and chooses the thread and frame to show."""

import re
from dataclasses import replace

from cuda_dap.debugger.breakpoints.hit_filter import Hit
from cuda_dap.debugger.control.stepping import Step
from cuda_dap.debugger.coords import GpuThread, HostThread, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import faults, thread_groups
from cuda_dap.debugger.events import Stop
from cuda_dap.debugger.state import frames, grid
from cuda_dap.mi.records import Fields

_BREAKPOINT_REASONS = {
    "function": "function breakpoint",
    "instruction": "instruction breakpoint",
    "data": "data breakpoint",
}


def thread_of(record: Fields) -> Thread | None:
    """A GPU stop's `thread-id` is some host thread, and means nothing."""
    if "CudaFocus" in record:
        return GpuThread.from_focus(record["CudaFocus"])
    return HostThread(int(record["thread-id"])) if "thread-id" in record else None


def breakpoint_number(record: Fields) -> str | None:
    watched = next((record[key] for key in ("wpt", "hw-rwpt", "hw-awpt") if key in record), None)
    number: str | None = watched["number"] if isinstance(watched, dict) else record.get("bkptno")
    return number


def for_hit(snapshot: Snapshot, hits: list[Hit], record: Fields) -> Stop:
    hit = hits[0]
    ids = [other.breakpoint.id for other in hits if other.thread == hit.thread]
    reason = _BREAKPOINT_REASONS.get(hit.breakpoint.spec.kind, "breakpoint")
    text = hit.problem
    if isinstance(change := record.get("value"), dict) and "new" in change:
        reason, text = "data breakpoint", f"The watched value changed from {change.get('old')} to {change['new']}."
    return Stop(snapshot, hit.thread, reason, text=text, breakpoints=ids)


def for_step(snapshot: Snapshot, thread: Thread, step: Step | None, record: Fields) -> Stop:
    stop = Stop(snapshot, thread, "step", returned=record.get("gdb-result-var"))
    if step and isinstance(step.thread, GpuThread) and thread != step.thread:
        stop.description = "Stepped into another thread"
        stop.text = f"The step ended in {thread}, because {step.thread} has exited the kernel."
    return stop


async def for_pause(snapshot: Snapshot, thread: Thread, reason: str = "pause") -> Stop:
    """Shows the GPU if anything runs there, at the threads that the others wait for."""
    groups = await thread_groups.groups(snapshot)
    if late := thread_groups.stragglers(groups):
        thread = late[0].first
    elif groups and not isinstance(thread, GpuThread):
        thread = groups[0].first
    return Stop(snapshot, thread, reason, text=thread_groups.verdict(groups), groups=groups)


async def for_signal(snapshot: Snapshot, thread: Thread, record: Fields) -> Stop:
    name, meaning = record.get("signal-name", ""), record.get("signal-meaning", "")
    if isinstance(thread, GpuThread):
        exception = record.get("exception_name") or (meaning if name.startswith("CUDA_EXCEPTION") else None)
        if stop := await for_fault(snapshot, thread, exception, trapped=name == "SIGTRAP"):
            return stop
    if name == "CUDA API ERROR":
        return await in_users_frame(Stop(snapshot, thread, "exception", "CUDA API error", _without_preamble(meaning)))
    return Stop(snapshot, thread, "exception", name, f"The program received {name}: {meaning}.")


async def for_fault(snapshot: Snapshot, thread: GpuThread, exception: str | None, trapped: bool) -> Stop | None:
    if not (fault := await faults.diagnose(snapshot, thread, exception, trapped)):
        return None
    stop = Stop(snapshot, fault.focus, "exception", fault.name, fault.explanation, fault=fault)
    stop.groups = await thread_groups.groups(snapshot)
    return await in_users_frame(stop) if fault.name in (faults.ASSERT, faults.TRAP) else stop


async def for_dump(snapshot: Snapshot, record: Fields, printed: str) -> Stop | None:
    """Opening a dump emits no `*stopped`. None if the dump holds no GPU thread."""
    thread = thread_of(record)
    for number in () if isinstance(thread, GpuThread) else await grid.kernels(snapshot):
        thread = thread or await grid.first_thread(snapshot, number)
    if not isinstance(thread, GpuThread):
        return None
    named = re.search(r"CUDA Exception: (.+)", printed)
    exception = record.get("exception_name") or (named[1] if named else None)
    if stop := await for_fault(snapshot, thread, exception, trapped="SIGTRAP" in printed):
        return stop
    stop = await for_pause(snapshot, thread)
    at_breakpoint = "SIGTRAP" in printed
    return replace(stop, thread=thread if at_breakpoint else stop.thread, description="Core dump")


async def in_users_frame(stop: Stop) -> Stop:
    stop.hidden_frames = await frames.first_users_frame(stop.snapshot, stop.thread)
    return stop


def _without_preamble(message: str) -> str:
    return re.sub(r"^Cuda (Runtime )?API error detected: ", "", message)
