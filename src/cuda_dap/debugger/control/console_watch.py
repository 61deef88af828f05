"""The console's `watch` on device memory, which cuda-gdb would accept and never stop for."""

import re

from cuda_dap.debugger.breakpoints.model import Kind, Spec
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import device_mirror
from cuda_dap.debugger.values.parser import parse
from cuda_dap.system.errors import CudaDapError

_WATCH = re.compile(
    r"(?:(?P<read>rw|rwa|rwat|rwatc|rwatch)|(?P<any>aw|awa|awat|awatc|awatch)|wa|wat|watc|watch)\s+"
    r"(?:-l(?:ocation)?\s+)?(?P<watched>.+?)(?:\s+if\s+(?P<condition>.+))?"
)


async def watch_device_memory(breakpoints: Breakpoints, snapshot: Snapshot, place: Place, text: str) -> str | None:
    """Sets the watchpoint and returns what to print, or returns None if the command is for cuda-gdb."""
    command = _WATCH.fullmatch(text)
    if not command or not device_mirror.applies(snapshot):
        return None
    expression, watchpoints = parse(command["watched"]), breakpoints.watchpoints
    if not await watchpoints.is_on_device(snapshot, place, expression):
        for part in expression.objects_read():
            if await watchpoints.is_on_device(snapshot, place, part):
                raise CudaDapError(
                    f"`{part}` is in device memory, and can be watched only by itself: `watch {part} if ...`."
                )
        return None
    id, description = await watchpoints.expression_for(snapshot, place, expression, expression.text)
    access = "read" if command["read"] else "readWrite" if command["any"] else "write"
    breakpoint = await breakpoints.add_from_console(Spec(Kind.DATA, id, 0, command["condition"], access=access))
    return f"Watchpoint {breakpoint.binding.number}: {description}. {breakpoint.status.message}"
