"""Looks at the running program now and then, for what cuda-gdb would never report by itself."""

from collections.abc import Callable
from dataclasses import dataclass

import anyio

from cuda_dap.debugger.breakpoints.hit_filter import HitFilter
from cuda_dap.debugger.checks.kernel_checks import KernelChecks
from cuda_dap.debugger.control.gpu_lock import GpuLock
from cuda_dap.debugger.control.run_state import Running, State
from cuda_dap.debugger.control.stepping import Step
from cuda_dap.debugger.coords import GpuThread
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.system import procfs

_TICK_SECONDS = 1.0
_STEP_SECONDS = 0.4


@dataclass
class RunWatch:
    """Three loops that last as long as the debugger."""

    state: Callable[[], State]
    is_halt_wanted: Callable[[], bool]
    interrupt: Callable[[], None]
    gpu_lock: GpuLock
    hit_filter: HitFilter
    checks: KernelChecks

    async def tick(self) -> None:
        while True:
            await anyio.sleep(_TICK_SECONDS)
            self.gpu_lock.end_if_overdue()
            state = self.state()
            if self.is_halt_wanted():
                # cuda-gdb drops an interrupt that coincides with a GPU breakpoint whose condition is false.
                self.interrupt()
            elif isinstance(state, Running) and not isinstance(state.intent, Step):
                self.hit_filter.report_conditions_in_gdb()

    async def interrupt_stuck_steps(self) -> None:
        """cuda-gdb reports no trap that it has stepped over, and would go round the warp's waiting loop for ever."""
        before = None
        while True:
            await anyio.sleep(_STEP_SECONDS)
            now = self.state()
            if now is before and _is_step_on_gpu(now) and self.checks.has_traps:
                self.interrupt()
            before = now

    async def notice_lost_exit(self, debuggee: Debuggee, on_gone: Callable[[], None]) -> None:
        """cuda-gdb 12.9 can fail while it handles the death of a killed program, and then doesn't report it."""
        # A cuda-gdb in a container may name a process that we can't see, so only one that we have seen can be gone.
        seen_pid, was_gone = None, False
        while True:
            await anyio.sleep(_TICK_SECONDS)
            pid = debuggee.local_pid
            if pid and procfs.exists(pid):
                seen_pid, was_gone = pid, False
                continue
            is_gone = pid is not None and pid == seen_pid
            # Waiting for a second look leaves time for a report that is on its way.
            if is_gone and was_gone and isinstance(self.state(), Running):
                on_gone()
            was_gone = is_gone


def _is_step_on_gpu(state: State) -> bool:
    intent = state.intent if isinstance(state, Running) else None
    return isinstance(intent, Step) and isinstance(intent.request.thread, GpuThread) and not intent.line
