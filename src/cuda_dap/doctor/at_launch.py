"""The checks that run with every launch of a CUDA program. They print only when something is wrong."""

from collections.abc import Callable

import anyio.to_thread

from cuda_dap.debugger.debugger import Debugger
from cuda_dap.doctor.machine import Machine, cheap_checks
from cuda_dap.doctor.tools import check_gpus
from cuda_dap.system.gpus import list_gpus_once


async def warn(debugger: Debugger, say: Callable[[str], None]) -> None:
    debuggee, environment = debugger.debuggee, debugger.plan.environment
    if not debugger.target.starts_program or not (debuggee.has_device_code or debuggee.runs_python):
        return
    checks = cheap_checks(Machine(environment), debugger.gdb.path)
    # nvidia-smi slows the program's own start, so it is asked only where there is a desktop to freeze.
    if environment.get("DISPLAY") or environment.get("WAYLAND_DISPLAY"):
        checks += await anyio.to_thread.run_sync(check_gpus, await list_gpus_once(), abandon_on_cancel=True)
    for check in checks:
        if check.status == "blocker" or (check.status == "warning" and check.name != "ptrace"):
            say(f"{check.name}: {check.detail} {check.fix}\n")
