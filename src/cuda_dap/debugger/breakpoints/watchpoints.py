"""What a data breakpoint can watch. cuda-gdb accepts one on device memory, and it never fires."""

import re
from contextlib import suppress

from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.debuggee import WatchedLocal
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Resumed, Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.debugger.values import bitfields, device_mirror, evaluation
from cuda_dap.debugger.values.syntax import analyse
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import DebuggerDied
from cuda_dap.system.errors import CudaDapError

_NO_DEVICE = "Data breakpoints can't watch device memory: GPUs have no watchpoints. Try a conditional breakpoint."
_RED_ZONE = 128  # A function that calls none keeps its locals below the stack pointer.
_WIDEST = 32  # Four debug registers of eight bytes.


async def target_of(snapshot: Snapshot, place: Place, expression: str) -> tuple[str | None, str]:
    """An expression that holds in any frame, and its description; or None and the reason."""
    if isinstance(place.thread, GpuThread):
        return None, _NO_DEVICE
    if analyse(expression).has_effects:
        return None, f"`{expression}` is not a variable."
    try:
        source = await evaluation.prepare(snapshot, place, expression)
        where, size = await snapshot.read(place, evaluate(f"(unsigned long)&({source})"), evaluate(f"sizeof({source})"))
        if not where.ok:
            return None, f"`{expression}` is not in memory: {where.error}"
        address, length = int(where.value, 0), int(size.value, 0)
        if device_mirror.applies(snapshot) and await device_mirror.device_address(snapshot, address) is not None:
            return None, _NO_DEVICE
    except (DebuggerDied, Resumed):
        raise
    except CudaDapError as error:
        return None, _NO_DEVICE if "placeholder" in str(error) else str(error)
    if length > _WIDEST:
        return None, f"`{expression}` has {length} bytes, and the processor can watch at most {_WIDEST}."
    kind = (await snapshot.text(place, f"ptype *&({source})")).removeprefix("type = ").strip()
    watched = (f"*({kind}*)" if re.fullmatch(r"[a-z ]+", kind) else f"*(unsigned char(*)[{length}])") + f"{address:#x}"
    description = f"{expression} ({length} bytes at {address:#x})"
    if field := await bitfields.by_address(snapshot, place, source, address, length):
        watched, description = field, f"{expression} (bits at {address:#x})"
    snapshot.debuggee.watched_locals.pop(watched, None)
    if owner := await _owner(snapshot, place, address, expression):
        snapshot.debuggee.watched_locals[watched] = owner
    return watched, description


async def has_ended(snapshot: Snapshot, watched: str) -> str | None:
    """Says so if the watched bytes were a local of a call that has returned, and so are another variable's now."""
    if not (local := snapshot.debuggee.watched_locals.get(watched)):
        return None
    with suppress(Unreachable):
        depth = await frames.depth_of(snapshot, local.thread)
        # On a coroutine's stack, or a smashed one, the call is out of sight but may be alive.
        if await _function(snapshot, local.thread, depth - 1) != local.outermost:
            return None
        if depth >= local.depth and await _function(snapshot, local.thread, depth - local.depth) == local.function:
            return None
    return f"`{local.name}` is gone: the call of {local.function} that it belonged to has returned."


async def _function(snapshot: Snapshot, thread: Thread, level: int) -> str | None:
    (reply,) = await snapshot.read(Place(thread), f"-stack-list-frames {level} {level}")
    return reply.records()[0].get("func") if reply.ok else None


async def _owner(snapshot: Snapshot, place: Place, address: int, name: str) -> WatchedLocal | None:
    """The call that has the address in its part of the stack. The outermost lasts as long as its thread."""
    rows = await frames.rows(snapshot, place.thread)
    visits = [(Place(place.thread, level), [evaluate("(unsigned long)$sp")]) for level in range(len(rows))]
    tops = [int(got[0].value, 0) if isinstance(got, list) and got[0].ok else 0 for got in await snapshot.sweep(visits)]
    level = next((level for level, end in enumerate(tops[1:]) if tops[0] - _RED_ZONE <= address < end), None)
    if level is None:
        return None
    depth = await frames.depth_of(snapshot, place.thread)
    outermost = await _function(snapshot, place.thread, depth - 1)
    return WatchedLocal(name, place.thread, depth - level, rows[level].get("func"), outermost)
