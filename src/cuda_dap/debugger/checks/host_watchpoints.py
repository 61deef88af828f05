"""Removes the host's watchpoints while the driver loads device code.

cuda-gdb sets all breakpoints afresh for each module and each kernel that loads. That fails for a watchpoint, even a
disabled one, since the thread is running. cuda-gdb then never answers the driver, and the program hangs. The runtime
loads a kernel within the call of the user's that first needs it, so the watchpoints are set again when that returns.
"""

from cuda_dap.debugger.breakpoints.internal import AtAddress, AtFunction, InternalBreakpoint
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.coords import Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.debugger.state.frame_model import Corrections

_KERNEL_LOOKUPS = ("cuLibraryGetKernel", "cuKernelGetFunction", "cuModuleGetFunction")


class HostWatchpoints:
    """Watches for the first use of each kernel, once there is a watchpoint."""

    def __init__(self, breakpoints: Breakpoints) -> None:
        self._breakpoints = breakpoints
        self._hooks = [
            InternalBreakpoint(AtFunction(name), self.suspend_until_return, stays_enabled=True)
            for name in _KERNEL_LOOKUPS
        ]

    async def set_hooks(self) -> None:
        if any(map(_is_active_watchpoint, self._breakpoints)):
            for hook in self._hooks:
                await self._breakpoints.internal.add(hook)

    async def suspend_until_return(self, snapshot: Snapshot, thread: Thread) -> None:
        breakpoints = self._breakpoints
        watchpoints = list(filter(_is_active_watchpoint, breakpoints))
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
