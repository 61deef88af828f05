"""Says why the program stopped, and chooses the thread and frame to show."""

import re

from cuda_dap.debugger.breakpoints.hit_test import Hit
from cuda_dap.debugger.breakpoints.model import Kind
from cuda_dap.debugger.control.stepping import Step
from cuda_dap.debugger.coords import GpuThread, HostThread, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import faults, thread_groups
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.mi.records import Fields

_BREAKPOINT_REASONS = {
    Kind.FUNCTION: StopReason.FUNCTION_BREAKPOINT,
    Kind.INSTRUCTION: StopReason.INSTRUCTION_BREAKPOINT,
    Kind.DATA: StopReason.DATA_BREAKPOINT,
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
    reason = _BREAKPOINT_REASONS.get(hit.breakpoint.spec.kind, StopReason.BREAKPOINT)
    text = hit.problem
    if isinstance(change := record.get("value"), dict) and "new" in change:
        reason = StopReason.DATA_BREAKPOINT
        text = f"The watched value changed from {change.get('old')} to {change['new']}."
    return Stop(snapshot, hit.thread, reason, text=text, breakpoints=ids)


def for_step(snapshot: Snapshot, thread: Thread, step: Step | None, record: Fields) -> Stop:
    stop = Stop(snapshot, thread, StopReason.STEP, returned=record.get("gdb-result-var"))
    if step and isinstance(step.thread, GpuThread) and thread != step.thread:
        stop.description = "Stepped into another thread"
        stop.text = f"The step ended in {thread}, because {step.thread} has exited the kernel."
    return stop


async def for_pause(snapshot: Snapshot, thread: Thread) -> Stop:
    """Shows the GPU if anything runs there, at the threads that the others wait for."""
    stop = Stop(snapshot, thread, StopReason.PAUSE)
    stop.groups = await stop.group_threads()
    stop.text = thread_groups.verdict(stop.groups)
    if awaited := thread_groups.awaited_groups(stop.groups):
        stop.thread = stop.origin = awaited[0].first
    elif stop.groups and not isinstance(thread, GpuThread):
        stop.thread = stop.origin = stop.groups[0].first
    return stop


async def for_signal(snapshot: Snapshot, thread: Thread, record: Fields) -> Stop:
    name, meaning = record.get("signal-name", ""), record.get("signal-meaning", "")
    if isinstance(thread, GpuThread):
        exception = record.get("exception_name") or (meaning if name.startswith("CUDA_EXCEPTION") else None)
        if stop := await for_fault(snapshot, thread, exception, trapped=name == "SIGTRAP"):
            return stop
    if name == "CUDA API ERROR":
        error = re.sub(r"^Cuda (Runtime )?API error detected: ", "", meaning)
        stop = Stop(snapshot, thread, StopReason.EXCEPTION, "CUDA API error", error)
        await stop.hide_runtime_frames()
        return stop
    return Stop(snapshot, thread, StopReason.EXCEPTION, name, f"The program received {name}: {meaning}.")


async def for_fault(snapshot: Snapshot, thread: GpuThread, exception: str | None, trapped: bool) -> Stop | None:
    fault = await faults.diagnose(snapshot, thread, exception, trapped)
    if not fault:
        return None
    stop = Stop(snapshot, fault.focus, StopReason.EXCEPTION, fault.name, fault.explanation)
    stop.fault, stop.corrections = fault, fault.corrections
    stop.groups = await stop.group_threads()
    if fault.name in (faults.ASSERT, faults.TRAP):
        await stop.hide_runtime_frames()
    return stop


async def for_dump(snapshot: Snapshot, record: Fields, printed: str) -> Stop | None:
    """Returns a dump's one stop, or None if it holds no GPU thread. Opening a dump emits no `*stopped`."""
    thread = thread_of(record) or await grid.any_thread(snapshot)
    if not isinstance(thread, GpuThread):
        return None
    named = re.search(r"CUDA Exception: (.+)", printed)
    exception = record.get("exception_name") or (named[1] if named else None)
    trapped = "SIGTRAP" in printed
    if stop := await for_fault(snapshot, thread, exception, trapped):
        return stop
    stop = await for_pause(snapshot, thread)
    stop.description = "Core dump"
    if trapped:  # The dump was made at a breakpoint, so its own thread is the one of interest.
        stop.thread = stop.origin = thread
    return stop
