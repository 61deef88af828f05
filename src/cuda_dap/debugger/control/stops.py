"""Builds each kind of stop: its wording, and the thread and frame to show."""

import os
import re

from cuda_dap.debugger.breakpoints.hit_test import Hit
from cuda_dap.debugger.breakpoints.model import Kind
from cuda_dap.debugger.control import return_value, stepping
from cuda_dap.debugger.control.halt import Halt, thread_of
from cuda_dap.debugger.control.intents import Intent
from cuda_dap.debugger.control.stepping import Kind as StepKind
from cuda_dap.debugger.control.stepping import Step
from cuda_dap.debugger.coords import GpuThread, Thread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import exceptions, exited_warp, fault_model, faults, host_stops, verdict
from cuda_dap.debugger.diagnosis.fault_model import Fault
from cuda_dap.debugger.state import grid, launch_stack
from cuda_dap.debugger.state.users_code import is_users_file
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.mi.records import Fields

_HOLD_ACCESSES = 'Or set `"instrument": "always"`, which holds each warp at its access to global memory.'
_BREAKPOINT_REASONS = {
    Kind.FUNCTION: StopReason.FUNCTION_BREAKPOINT,
    Kind.INSTRUCTION: StopReason.INSTRUCTION_BREAKPOINT,
    Kind.DATA: StopReason.DATA_BREAKPOINT,
}


def for_hits(snapshot: Snapshot, hits: list[Hit], record: Fields) -> Stop:
    """Returns the stop for the first hit, which names all breakpoints that its thread has hit."""
    hit = hits[0]
    stop = Stop(snapshot, hit.thread, _BREAKPOINT_REASONS.get(hit.breakpoint.spec.kind, StopReason.BREAKPOINT))
    stop.text = hit.problem
    stop.breakpoints = [other.breakpoint.id for other in hits if other.thread == hit.thread]
    change = record.get("value")
    if isinstance(change, dict) and "new" in change:
        stop.reason = StopReason.DATA_BREAKPOINT
        stop.text = f"The watched value changed from {change.get('old')} to {change['new']}."
    return stop


async def add_details(stop: Stop, halt: Halt, intent: Intent) -> None:
    """Adds what is read only once it is decided that the user will see a stop."""
    if stop.reason is StopReason.PAUSE:
        stop.may_hang = True
        await _explain_pause(stop)
    if stop.reason is StopReason.DATA_BREAKPOINT and "value" in halt.record and not isinstance(stop.thread, GpuThread):
        stop.text = "\n".join(filter(None, (stop.text, await host_stops.about_write(stop.snapshot, halt.pc))))
    if stop.reason in (StopReason.BREAKPOINT, StopReason.STEP) and isinstance(stop.thread, GpuThread):
        await _hide_calls_not_begun(stop, intent)
    stepped_out = stop.reason is StopReason.STEP and isinstance(intent, Step) and intent.request.kind is StepKind.OUT
    if stepped_out and isinstance(stop.thread, GpuThread) and stop.thread != halt.thread:
        stop.returned = await return_value.of_thread(stop.snapshot, stop.thread, halt)


async def _hide_calls_not_begun(stop: Stop, intent: Intent) -> None:
    """The code that works out an inlined call's arguments often lies in the callee, which would show them as null."""
    step = intent if isinstance(intent, Step) and stop.reason is StopReason.STEP else None
    if stop.hidden_frames or (step and step.request.kind is not StepKind.OVER):
        return
    position = await stepping.read_position(stop.snapshot, stop.thread)
    if step and step.line and position.pc in step.line.exits:
        stop.hidden_frames = max(position.inlined_depth - step.line.inlined_depth, 0)
    else:
        stop.hidden_frames = position.calls_not_begun()
    stop.calls_not_begun = stop.hidden_frames


async def _explain_pause(stop: Stop) -> None:
    """Moves the stop to the GPU if anything runs there, and to the threads that the others wait for."""
    stop.groups = await stop.group_threads()
    stop.text = "\n".join(filter(None, (stop.text, verdict.verdict(stop.groups)))) or None
    if telling := verdict.group_to_show(stop.groups):
        stop.thread = stop.origin = telling.first
    elif stop.groups and not isinstance(stop.thread, GpuThread):
        stop.thread = stop.origin = stop.groups[0].first


async def for_signal(snapshot: Snapshot, thread: Thread, record: Fields) -> Stop:
    name, meaning = record.get("signal-name", ""), record.get("signal-meaning", "")
    if isinstance(thread, GpuThread):
        exception = record.get("exception_name") or (meaning if name.startswith("CUDA_EXCEPTION") else None)
        if exception and "pc" in record and await faults.read_error_pc(snapshot, thread) is None:
            # cuda-gdb has the pc from the SM, and has put its focus on a warp that had no part in the fault.
            return await _stop_at(snapshot, await exited_warp.explain(snapshot, exception, int(record["pc"], 16)))
        if stop := await for_fault(snapshot, thread, exception, trapped=name == "SIGTRAP"):
            return stop
    elif name.startswith("CUDA_EXCEPTION") and "pc" in record:
        return await _stop_at(snapshot, await exited_warp.explain(snapshot, meaning, int(record["pc"], 16)))
    if name == "CUDA API ERROR":
        error = re.sub(r"^Cuda (Runtime )?API error detected: ", "", meaning)
        stop = Stop(snapshot, thread, StopReason.EXCEPTION, "CUDA API error", error)
        await stop.hide_runtime_frames()
        return stop
    text = f"The program received {name}: {meaning}."
    if name == "SIGSEGV" and (cause := await host_stops.about_segfault(snapshot, thread)):
        text += f"\n{cause}"
    return Stop(snapshot, thread, StopReason.EXCEPTION, name, text)


async def for_fault(snapshot: Snapshot, thread: GpuThread, exception: str | None, trapped: bool) -> Stop | None:
    fault = await faults.diagnose(snapshot, thread, exception, trapped)
    return await _stop_at(snapshot, fault) if fault else None


async def _stop_at(snapshot: Snapshot, fault: Fault) -> Stop:
    stop = Stop(snapshot, fault.focus, StopReason.EXCEPTION, fault.name, fault.explanation)
    is_in_global_memory = exceptions.is_about_address(fault.name) and not exceptions.is_out_of_range(fault.name)
    has_lines = fault.frame and fault.frame.file
    if is_in_global_memory and has_lines and not fault.guilty and snapshot.debuggee.could_hold_accesses:
        stop.text = f"{stop.text}\n{_HOLD_ACCESSES}"
    calls = await launch_stack.read(snapshot, fault.focus) if isinstance(fault.focus, GpuThread) else []
    if call := next((each for each in calls if _may_be_launch(each, fault.kernel)), None):
        stop.text = f"{stop.text}\nLaunched from {os.path.basename(call.file or '')}:{call.line}."
    stop.fault, stop.corrections = fault, fault.corrections
    stop.groups = await stop.group_threads()
    if fault.name in (exceptions.ASSERT, fault_model.TRAP):
        await stop.hide_runtime_frames()
    return stop


def _may_be_launch(call: launch_stack.LaunchCall, kernel: str) -> bool:
    """The innermost of the user's lines are in the stubs that nvcc has made for the kernel."""
    is_stub = "__device_stub_" in call.function or symbols.without_parameters(call.function).endswith(kernel)
    return is_users_file(call.file) and not is_stub


async def for_dump(snapshot: Snapshot, record: Fields, printed: str) -> Stop | None:
    """Returns a dump's one stop, or None if it holds no GPU thread and no fault. Opening a dump emits no `*stopped`."""
    thread = thread_of(record) or await grid.any_thread(snapshot)
    named = re.search(r"CUDA Exception: (.+)", printed)
    exception = record.get("exception_name") or (named[1] if named else None)
    trapped = "SIGTRAP" in printed
    if isinstance(thread, GpuThread) and (stop := await for_fault(snapshot, thread, exception, trapped)):
        return stop
    if snapshot.debuggee.dump and snapshot.debuggee.dump.exited_faults:
        exited = snapshot.debuggee.dump.exited_faults[0]
        return await _stop_at(snapshot, await exited_warp.explain(snapshot, exceptions.name_of(exited.code), exited.pc))
    if not isinstance(thread, GpuThread):
        return None
    stop = Stop(snapshot, thread, StopReason.PAUSE, "Core dump", may_hang=not trapped)
    await _explain_pause(stop)
    if trapped:  # The dump was made at a breakpoint, so its own thread is the one of interest.
        stop.thread = stop.origin = thread
        stop.hidden_frames = (await stepping.read_position(snapshot, thread)).calls_not_begun()
    return stop
