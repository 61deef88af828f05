"""Steps, and how to carry one on after a halt that the user never sees, such as a logpoint's."""

import math
import struct
from dataclasses import dataclass
from typing import Literal

from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import Fields
from cuda_dap.system.errors import CudaDapError

Kind = Literal["over", "into", "out"]
Move = tuple[Place, str]


@dataclass
class Step:
    kind: Kind
    by_instruction: bool
    thread: Thread
    depth: int
    position: object
    unwinding: bool = False  # On its way out of a call that it was interrupted in.

    @property
    def command(self) -> str:
        if self.kind == "out":
            return "-exec-finish"
        return f"-exec-{'next' if self.kind == 'over' else 'step'}{'-instruction' * self.by_instruction}"


async def _standing(snapshot: Snapshot, thread: Thread, by_instruction: bool) -> tuple[int, object, bool]:
    depth = await frames.depth_of(snapshot, thread)
    top = (await frames.rows(snapshot, thread))[0]
    return depth, top["addr"] if by_instruction else (top.get("file"), top.get("line")), "line" in top


async def begin(snapshot: Snapshot, thread: Thread, kind: Kind, by_instruction: bool) -> Step:
    depth, position, has_line = await _standing(snapshot, thread, by_instruction)
    if kind == "out" and depth == 1:
        outermost = (
            "the kernel itself, which has no caller on the GPU" if isinstance(thread, GpuThread) else "outermost"
        )
        raise CudaDapError(f"Cannot step out: this frame is {outermost}. Continue instead.")
    if isinstance(thread, GpuThread) and not has_line and not by_instruction and depth == 1:
        return await begin(snapshot, thread, kind, True)  # Without lines, a step would run the kernel to its end.
    return Step(kind, by_instruction, thread, depth, position)


async def carry_on(snapshot: Snapshot, step: Step) -> Move | None:
    """The move that continues the step, or None if it is complete or its thread is gone."""
    try:
        depth, position, has_line = await _standing(snapshot, step.thread, step.by_instruction)
    except Unreachable:
        return None
    deeper = depth - step.depth
    step.unwinding = False
    if step.kind == "out":
        return (Place(step.thread, deeper), step.command) if deeper >= 0 else None
    if deeper > 0 and not (step.kind == "into" and (has_line or step.by_instruction)):
        step.unwinding = True
        return Place(step.thread, deeper - 1), "-exec-finish"
    return (Place(step.thread), step.command) if deeper == 0 and position == step.position else None


async def is_alive(snapshot: Snapshot, thread: Thread) -> bool:
    try:
        await snapshot.read(Place(thread))
    except Unreachable:
        return False
    return True


async def own_return_value(snapshot: Snapshot, step: Step, record: Fields) -> str | None:
    """`finish` runs every warp, and reports whichever thread returns first, with that thread's value."""
    theirs, thread, place = record.get("gdb-result-var"), step.thread, Place(step.thread)
    if step.kind != "out" or not isinstance(thread, GpuThread):
        return None
    if not theirs or (await frames.rows(snapshot, thread))[0]["addr"] != record["frame"]["addr"]:
        return None
    kind = (await snapshot.text(place, f"ptype {theirs}")).strip()
    size, low, high = await snapshot.read(place, *map(evaluate, (f"sizeof({theirs})", "$R4", "$R5")))
    if not (size.ok and low.ok and high.ok) or ("struct" in kind and not kind.endswith("*")) or "__" in kind:
        return None
    data = struct.pack("<II", int(low.value, 0), int(high.value, 0))[
        : int(size.value, 0)
    ]  # The ABI's result registers.
    if kind.endswith(("float", "double")):
        (number,) = struct.unpack("<f" if len(data) == 4 else "<d", data)
        literal = (
            repr(number) if math.isfinite(number) else f"{0.0 if math.isnan(number) else math.copysign(1, number)}/0.0"
        )
    else:
        literal = hex(int.from_bytes(data, "little"))
    name = f"${snapshot.new_name()}"
    return name if (await snapshot.read(place, evaluate(f"{name} = (__typeof__({theirs}))({literal})")))[0].ok else None
