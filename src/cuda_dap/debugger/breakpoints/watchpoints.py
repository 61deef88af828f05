"""What a data breakpoint can watch. cuda-gdb accepts one on device memory, and it never fires."""

import re
from contextlib import suppress
from dataclasses import dataclass

from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.debugger.values import bitfields, device_mirror, evaluation, type_names
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system.errors import CudaDapError

_NO_DEVICE = "Data breakpoints can't watch device memory: GPUs have no watchpoints. Try a conditional breakpoint."
_RED_ZONE = 128  # A function that calls none keeps its locals below the stack pointer.
_WIDEST = 32  # The processor has four debug registers of eight bytes.


@dataclass(frozen=True)
class WatchedLocal:
    """A variable on the stack, and the call that it lives in."""

    name: str
    thread: Thread
    depth: int  # Counted from the outermost frame.
    function: str | None
    outermost: str | None


class Watchpoints:
    """Turns variables into expressions that cuda-gdb can watch, and knows which of them are locals."""

    def __init__(self) -> None:
        self._locals: dict[str, WatchedLocal] = {}  # By the watched expression.

    async def expression_for(
        self, snapshot: Snapshot, place: Place, expression: Expression, label: str
    ) -> tuple[str, str]:
        """Returns an expression that holds in any frame, and its description. Raises if it can't be watched."""
        source, address, size = await _locate(snapshot, place, expression, label)
        if bit_field := await bitfields.by_address(snapshot, place, source, address, size):
            watched, description = bit_field, f"{label} (bits at {address:#x})"
        else:
            type_name = await type_names.definition_of(snapshot, place, f"*&({source})")
            pointer = f"{type_name}*" if re.fullmatch(r"[a-z ]+", type_name) else f"unsigned char(*)[{size}]"
            watched, description = f"*({pointer}){address:#x}", f"{label} ({size} bytes at {address:#x})"
        self._locals.pop(watched, None)
        if local := await _as_local(snapshot, place, address, label):
            self._locals[watched] = local
        return watched, description

    async def has_ended(self, snapshot: Snapshot, watched: str) -> str | None:
        """Says so if the watched bytes were a local of a call that has returned, and are another variable's now."""
        local = self._locals.get(watched)
        if not local:
            return None
        with suppress(Unreachable):
            depth = await frames.depth_of(snapshot, local.thread)
            # On a coroutine's stack, or a smashed one, the call is out of sight but may be alive.
            if await _function(snapshot, local.thread, depth - 1) != local.outermost:
                return None
            if depth >= local.depth and await _function(snapshot, local.thread, depth - local.depth) == local.function:
                return None
        return f"`{local.name}` is gone: the call of {local.function} that it belonged to has returned."


async def _locate(snapshot: Snapshot, place: Place, expression: Expression, label: str) -> tuple[Expression, int, int]:
    """Returns the expression as cuda-gdb must get it, and the address and size of the host memory that it names."""
    if isinstance(place.thread, GpuThread):
        raise CudaDapError(_NO_DEVICE)
    if expression.has_effects:
        raise CudaDapError(f"`{label}` is not a variable.")
    try:
        source = await evaluation.run_once(snapshot, place, expression)
    except device_mirror.OnlyPlaceholder:
        raise CudaDapError(_NO_DEVICE) from None
    where, length = await snapshot.read(place, evaluate(f"(unsigned long)&({source})"), evaluate(f"sizeof({source})"))
    if not where.ok:
        raise CudaDapError(f"`{label}` is not in memory: {where.error}")
    address, size = int(where.value, 0), int(length.value, 0)
    if device_mirror.applies(snapshot) and await device_mirror.device_address(snapshot, address) is not None:
        raise CudaDapError(_NO_DEVICE)
    if size > _WIDEST:
        raise CudaDapError(f"`{label}` has {size} bytes, and the processor can watch at most {_WIDEST}.")
    return source, address, size


async def _function(snapshot: Snapshot, thread: Thread, level: int) -> str | None:
    (reply,) = await snapshot.read(Place(thread), f"-stack-list-frames {level} {level}")
    return reply.records()[0].get("func") if reply.ok else None


async def _as_local(snapshot: Snapshot, place: Place, address: int, name: str) -> WatchedLocal | None:
    """Finds the call whose part of the stack has the address. The outermost call is left out: it never ends."""
    rows = await frames.rows(snapshot, place.thread)
    visits = [(Place(place.thread, level), [evaluate("(unsigned long)$sp")]) for level in range(len(rows))]
    tops = [int(got[0].value, 0) if isinstance(got, list) and got[0].ok else 0 for got in await snapshot.sweep(visits)]
    level = next((level for level, end in enumerate(tops[1:]) if tops[0] - _RED_ZONE <= address < end), None)
    if level is None:
        return None
    depth = await frames.depth_of(snapshot, place.thread)
    outermost = await _function(snapshot, place.thread, depth - 1)
    return WatchedLocal(name, place.thread, depth - level, rows[level].get("func"), outermost)
