"""What a data breakpoint can watch. cuda-gdb accepts one on device memory, and it never fires."""

import re

from cuda_dap.debugger import evaluation, mirror
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.expressions import analyse
from cuda_dap.debugger.snapshot import Resumed, Snapshot
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import DebuggerDied
from cuda_dap.system.errors import CudaDapError

_NO_DEVICE = "Data breakpoints can't watch device memory: GPUs have no watchpoints. Try a conditional breakpoint."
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
        if mirror.applies(snapshot) and await mirror.device_address(snapshot, address) is not None:
            return None, _NO_DEVICE
    except (DebuggerDied, Resumed):
        raise
    except CudaDapError as error:
        return None, _NO_DEVICE if "placeholder" in str(error) else str(error)
    if length > _WIDEST:
        return None, f"`{expression}` has {length} bytes, and the processor can watch at most {_WIDEST}."
    kind = (await snapshot.text(place, f"ptype *&({source})")).removeprefix("type = ").strip()
    watched = f"*({kind}*)" if re.fullmatch(r"[a-z ]+", kind) else f"*(unsigned char(*)[{length}])"
    return f"{watched}{address:#x}", f"{expression} ({length} bytes at {address:#x})"
