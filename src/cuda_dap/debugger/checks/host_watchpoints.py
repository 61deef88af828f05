"""Disables the host's watchpoints while the driver loads a module.

cuda-gdb sets all breakpoints afresh for each module, which fails for a watchpoint since the thread is running. It then
never answers the driver, and the program hangs. The runtime loads the module some time within the same call of the
user's, so the watchpoints are enabled again when that returns.
"""

from cuda_dap.debugger.breakpoints.internal import AtAddress, InternalBreakpoint
from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.coords import Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames


async def suspend_until_return(snapshot: Snapshot, thread: Thread, breakpoints: Breakpoints) -> None:
    watchpoints = [point for point in breakpoints if _is_active_watchpoint(point)]
    if not watchpoints:
        return
    callers = (await frames.rows(snapshot, thread))[1:]
    caller = next((row for row in callers if frames.is_users_file(row.get("fullname"))), callers[0])

    async def restore(snapshot: Snapshot, thread: Thread) -> None:
        for point in watchpoints:
            await breakpoints.inserter.set_suspended(point, False)

    await breakpoints.internal.add(InternalBreakpoint(AtAddress(int(caller["addr"], 16)), restore))
    for point in watchpoints:
        await breakpoints.inserter.set_suspended(point, True)


def _is_active_watchpoint(breakpoint: Breakpoint) -> bool:
    binding = breakpoint.binding
    return binding.is_host_watchpoint and bool(binding.number) and not (binding.disabled or binding.is_suspended)
