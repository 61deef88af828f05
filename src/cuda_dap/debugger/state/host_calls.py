"""Runs an expression that may call the host's functions, without letting it reach a breakpoint or last for ever."""

import anyio

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.mi.quoting import console, evaluate
from cuda_dap.mi.records import MiError, Reply
from cuda_dap.system.errors import CudaDapError

_CALL_SECONDS = 10
_RESUME_IN_CALLS = "device_resume_on_cpu_dynamic_function_call"


async def settings(snapshot: Snapshot, runs_gpu: bool = False) -> tuple[list[str], list[str]]:
    """Returns the commands that go before a statement that may call a function, and those that undo them."""
    before: list[str] = []
    after: list[str] = []
    # Editors evaluate watches at every stop, so a call that stopped at a breakpoint would never end.
    if numbers := " ".join(snapshot.control.enabled_breakpoints()):
        before.append(f"-break-disable {numbers}")
        after.append(f"-break-enable {numbers}")
    if snapshot.debuggee.uses_cuda and not runs_gpu:  # By default a host call lets the kernels run on, unseen.
        (usual,) = await snapshot.read(None, f"-gdb-show cuda {_RESUME_IN_CALLS}")
        if usual.ok and usual.value == "on":
            before.append(console(f"set cuda {_RESUME_IN_CALLS} off"))
            after.append(console(f"set cuda {_RESUME_IN_CALLS} on"))
    return before, after


async def run(snapshot: Snapshot, place: Place, expression: str, runs_gpu: bool = False) -> str:
    """Returns the expression's value. The caller must be inside `snapshot.control.calling`."""
    before, after = await settings(snapshot, runs_gpu) if isinstance(place.thread, HostThread) else ([], [])
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_interrupt_later, snapshot)
        try:
            reply = (await snapshot.act(place, *before, evaluate(expression), *after))[len(before)]
        except CudaDapError as refusal:  # It is raised again below, outside the task group's ExceptionGroup.
            reply = Reply.refusal(str(refusal))
        tasks.cancel_scope.cancel()
    if "was signaled" in reply.error or "received signal" in reply.error:  # The words differ between versions.
        raise CudaDapError(f"The call crashed, was paused, or took over {_CALL_SECONDS} s, and was abandoned.")
    if reply.error:
        raise MiError(reply.error)
    return reply.value


async def _interrupt_later(snapshot: Snapshot) -> None:
    await anyio.sleep(_CALL_SECONDS)
    snapshot.control.interrupt_call()
