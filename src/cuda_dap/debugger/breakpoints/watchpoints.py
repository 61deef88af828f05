"""What a data breakpoint can watch, and the expression or id by which it does."""

import re
from contextlib import suppress
from dataclasses import dataclass

from cuda_dap.debugger.breakpoints.device_watches import ID_PREFIX, DeviceWatch, WriteCoverage
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames, memory
from cuda_dap.debugger.values import bitfields, device_mirror, effects, evaluation, rewrites, syntax, type_names
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

_RED_ZONE = 128  # A function that calls none keeps its locals below the stack pointer.
_WIDEST = 32  # The processor has four debug registers of eight bytes.


class _NotInMemory(CudaDapError):
    """The expression has no address."""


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
        self.coverage = WriteCoverage()
        self._locals: dict[str, WatchedLocal] = {}  # By the watched expression.
        self._on_device: dict[str, DeviceWatch] = {}  # By the id that stands in for an expression.

    async def expression_for(
        self, snapshot: Snapshot, place: Place, expression: Expression, label: str
    ) -> tuple[str, str]:
        """Returns an expression that holds in any frame, and its description. Raises if it can't be watched."""
        source, address, size = await _locate(snapshot, place, expression, label)
        on_device = await _device_address(snapshot, place, address, label)
        is_managed = memory.is_managed(snapshot, address)
        if on_device is None and not is_managed:
            return await self._on_host(snapshot, place, source, address, size, label)
        if self.coverage.impossible and not is_managed:
            raise CudaDapError(
                f"GPUs have no watchpoints, so kernels must test their own writes. {self.coverage.impossible}"
            )
        on_host = None
        if is_managed and size <= _WIDEST:
            on_host = (await self._on_host(snapshot, place, source, address, size, label))[0]
        type_name = await type_names.definition_of(snapshot, place, source)
        watch = DeviceWatch(label, on_device or address, size, type_name, on_host)
        self._on_device[watch.id] = watch
        return watch.id, f"{label} ({size} bytes at {watch.address:#x} on the GPU)"

    def access_types(self, id: str) -> list[str]:
        watch = self._on_device.get(id)
        return ["write"] if watch and not watch.on_host else ["write", "read", "readWrite"]

    def on_device(self, id: str, access: str | None, others: int) -> DeviceWatch | None:
        """Returns the range of device memory that an id stands for, if it stands for one. `others` are set already."""
        if not id.startswith(ID_PREFIX):
            return None
        if id not in self._on_device:
            raise CudaDapError("Its address belongs to an earlier run. Set it again.")
        if (access or "write") not in self.access_types(id):
            raise CudaDapError("Only writes to device memory can be watched.")
        if others >= limits.DEVICE_WATCHES:
            raise CudaDapError(f"At most {limits.DEVICE_WATCHES} data breakpoints can watch device memory.")
        return self._on_device[id]

    async def is_on_device(self, snapshot: Snapshot, place: Place, expression: Expression) -> bool:
        """Whether a watchpoint of cuda-gdb's own would miss writes to the expression, or never fire at all."""
        if isinstance(place.thread, GpuThread):
            return True
        try:
            address = (await _locate(snapshot, place, expression, expression.text))[1]
            if memory.is_managed(snapshot, address):
                return True
            return await _device_address(snapshot, place, address, "") is not None
        except device_mirror.OnlyPlaceholder:
            return True
        except _NotInMemory:
            return False

    async def _on_host(
        self, snapshot: Snapshot, place: Place, source: Expression, address: int, size: int, label: str
    ) -> tuple[str, str]:
        if size > _WIDEST:
            raise CudaDapError(f"`{label}` has {size} bytes, and the processor can watch at most {_WIDEST}.")
        if isinstance(place.thread, GpuThread):
            return f"*(unsigned char(*)[{size}]){address:#x}", label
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
    """Returns the expression as cuda-gdb must get it, and the address and size of the memory that it names."""
    if expression.has_effects:
        raise _NotInMemory(f"`{label}` is not a variable.")
    # Only its address is needed, and cuda-gdb can't read the very end of a large allocation on the device.
    source = await rewrites.rewrite(snapshot, place, expression)
    await device_mirror.make_readable(snapshot, place, syntax.address_of(source))
    if await effects.has_hidden_call(snapshot, place, source):
        source = await evaluation.run_once(snapshot, place, expression)
    where, length = await snapshot.read(place, evaluate(f"(unsigned long)&({source})"), evaluate(f"sizeof({source})"))
    if not where.ok:
        raise _NotInMemory(f"`{label}` is not in memory: {where.error}")
    return source, int(where.value, 0), int(length.value, 0)


async def _device_address(snapshot: Snapshot, place: Place, address: int, label: str) -> int | None:
    """Returns the address in global memory, or None for the host's memory."""
    if not isinstance(place.thread, GpuThread):
        return await device_mirror.device_address(snapshot, address) if device_mirror.applies(snapshot) else None
    page_before = address // memory.PAGE * memory.PAGE - 1
    probes = await snapshot.read(place, memory.probe("global", address), memory.probe("global", max(page_before, 0)))
    if not any(probe.ok for probe in probes):
        raise CudaDapError(
            f"`{label}` is not in global or managed memory, which is all the device memory that can be watched."
        )
    return address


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
