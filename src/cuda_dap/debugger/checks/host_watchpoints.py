"""Removes the host's watchpoints while the driver loads a module.

cuda-gdb sets all breakpoints afresh for each module, which fails for a watchpoint since the thread is running, even for
a disabled one. It then never answers the driver, and the program hangs. The runtime loads the module some time within
the same call of the user's, so the watchpoints are set again when that returns.
"""

from cuda_dap.debugger.breakpoints.internal import AtAddress, InternalBreakpoint
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.coords import Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.debugger.state.frames import Corrections


async def suspend_until_return(snapshot: Snapshot, thread: Thread, breakpoints: Breakpoints) -> None:
    watchpoints = [point for point in breakpoints if _is_active_watchpoint(point)]
    if not watchpoints:
        return
    stack = await frames.stack(snapshot, thread, Corrections())
    caller = stack[frames.first_users_frame(stack) or 1]

    async def restore(snapshot: Snapshot, thread: Thread) -> None:
        for point in watchpoints:
            point.binding.is_suspended = False
            if breakpoints.get(point.id):
                await breakpoints.inserter.insert(point)

    await breakpoints.internal.add(InternalBreakpoint(AtAddress(caller.pc), restore))
    for point in watchpoints:
        point.binding.is_suspended = True
        await breakpoints.inserter.delete(point)


def _is_active_watchpoint(breakpoint: Breakpoint) -> bool:
    binding, watch = breakpoint.binding, breakpoint.binding.device_watch
    is_on_host = breakpoint.spec.kind is Kind.DATA and (not watch or bool(watch.on_host))
    return is_on_host and bool(binding.number) and not binding.disabled
