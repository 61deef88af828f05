"""Warns when a kernel may have stalled because another debugger has the same GPU.

The driver can then miss a breakpoint hit. cuda-gdb never hears of it, and the kernel stands still for good: an
interrupt doesn't free it. From outside that looks like any long kernel, so this only names the risk.
`gpu_lock.py` makes it rarer.
"""

from collections.abc import Callable

import anyio

from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.system.gpus import debugged_beside

_LOOK_SECONDS = 2.0
_QUIET_LOOKS = 5


async def watch(debuggee: Debuggee, awaited_run: Callable[[], object], say: Callable[[str], None]) -> None:
    """Warns at most once. `awaited_run` identifies the current run if a GPU breakpoint could end it, or gives None."""
    others: list[int] = []
    last, quiet = None, 0
    while not (others and quiet >= _QUIET_LOOKS):
        await anyio.sleep(_LOOK_SECONDS)
        # A stall outlasts the debugger that caused it, so one that has left still counts.
        if not others and awaited_run() is not None and (pid := debuggee.local_pid):
            others = await debugged_beside(pid)
        run = awaited_run()
        quiet = quiet + 1 if run is not None and run == last else 0
        last = run
    debuggee.may_have_lost_hits = True
    say(
        f"Nothing has stopped for {_LOOK_SECONDS * _QUIET_LOOKS:.0f} s, and another debugger has been using this GPU "
        f"(for process {', '.join(map(str, others))}). The NVIDIA driver can then lose a breakpoint hit, and the "
        "kernel never goes on. If the program should have stopped or ended by now, end the other session or choose "
        "another GPU with CUDA_VISIBLE_DEVICES, and restart.\n"
    )
