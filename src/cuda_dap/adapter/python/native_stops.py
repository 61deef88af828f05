"""What Python adds to a native stop: a step out of native code ends in Python, and a fault gets its launching line."""

from contextlib import suppress

from cuda_dap.debugger.control.intents import Intent
from cuda_dap.debugger.control.stepping import Step
from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.state import host_calls
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.python import launching_line
from cuda_dap.python.stacks import read_stacks
from cuda_dap.system import procfs
from cuda_dap.system.errors import CudaDapError

_MAIN_THREAD = HostThread(1)  # Python runs pending calls in no other.
_ADD_PENDING_CALL = "((int(*)(long, long))Py_AddPendingCall)"


async def end_step_in_python(stop: Stop, intent: Intent, pending_call: int) -> bool:
    """Has Python stop as soon as it runs, if a step has left the last of the user's native code. Returns if it has."""
    if not (isinstance(intent, Step) and stop.reason is StopReason.STEP and stop.thread == _MAIN_THREAD):
        return False
    if intent.request.by_instruction or not intent.start.frames[0].line:
        return False
    snapshot, stack = stop.snapshot, await stop.stack(stop.thread)
    if any(frame.is_users and snapshot.debuggee.sources.readable(frame.file or "") for frame in stack):
        return False
    with suppress(CudaDapError):
        async with snapshot.control.calling():
            return await host_calls.run(snapshot, Place(stop.thread), f"{_ADD_PENDING_CALL}({pending_call}, 0)") == "0"
    return False


async def add_launching_line(stop: Stop) -> None:
    snapshot, pid = stop.snapshot, stop.snapshot.debuggee.pid or 0
    if stop.reason is not StopReason.EXCEPTION or isinstance(stop.thread, HostThread) or not stop.text:
        return
    sentence: str | None = launching_line.OFFER
    if launching_line.launches_block(procfs.read(pid, "environ")):
        try:
            sentence = launching_line.explain(await snapshot.remember(read_stacks, lambda: read_stacks(pid)))
        except CudaDapError as error:
            sentence = f"The launching line can't be read: {error}."
    stop.text = "\n".join(filter(None, (stop.text, sentence)))
