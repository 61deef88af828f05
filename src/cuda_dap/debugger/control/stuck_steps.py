"""Interrupts a step on the GPU that doesn't end, since its warp may be waiting at a trap of ours.

cuda-gdb reports no trap that it has single-stepped over, and would go round the warp's waiting loop for ever.
"""

from collections.abc import Callable

import anyio

from cuda_dap.debugger.control.run_state import Running, State
from cuda_dap.debugger.control.stepping import Step
from cuda_dap.debugger.coords import GpuThread

_SECONDS = 0.4


async def watch(state: Callable[[], State], has_traps: Callable[[], bool], interrupt: Callable[[], None]) -> None:
    before = None
    while True:
        await anyio.sleep(_SECONDS)
        now = state()
        if now is before and _is_step_on_gpu(now) and has_traps():
            interrupt()
        before = now


def _is_step_on_gpu(state: State) -> bool:
    intent = state.intent if isinstance(state, Running) else None
    return isinstance(intent, Step) and isinstance(intent.request.thread, GpuThread)
