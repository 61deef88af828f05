"""Finds what a step out returned in the user's own GPU thread.

`finish` runs every warp, and reports whichever thread returns first, with that thread's value.
"""

import math
import struct

from cuda_dap.debugger.control.halt import Halt
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.mi.quoting import evaluate

_RESULT_REGISTERS = ("$R4", "$R5")


async def of_thread(snapshot: Snapshot, thread: GpuThread, halt: Halt) -> str | None:
    """Returns a cuda-gdb variable with the value, if the thread has just returned too and the value is a scalar."""
    others_value, place = halt.record.get("gdb-result-var"), Place(thread)
    if not others_value or int((await frames.rows(snapshot, thread))[0]["addr"], 16) != halt.pc:
        return None
    type_name = (await snapshot.text(place, f"ptype {others_value}")).strip()
    if ("struct" in type_name and not type_name.endswith("*")) or "__" in type_name:
        return None
    replies = await snapshot.read(place, *map(evaluate, (f"sizeof({others_value})", *_RESULT_REGISTERS)))
    if not all(reply.ok for reply in replies):
        return None
    size, low, high = (int(reply.value, 0) for reply in replies)
    literal = _literal(struct.pack("<II", low, high)[:size], is_float=type_name.endswith(("float", "double")))
    name = f"${snapshot.new_name()}"
    (stored,) = await snapshot.read(place, evaluate(f"{name} = (__typeof__({others_value}))({literal})"))
    return name if stored.ok else None


def _literal(data: bytes, is_float: bool) -> str:
    if not is_float:
        return hex(int.from_bytes(data, "little"))
    (number,) = struct.unpack("<f" if len(data) == 4 else "<d", data)
    if math.isfinite(number):
        return repr(number)
    # cuda-gdb has no literals for these.
    return "0.0/0.0" if math.isnan(number) else f"{math.copysign(1, number)}/0.0"
