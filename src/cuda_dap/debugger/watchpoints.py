"""What a data breakpoint can watch. cuda-gdb accepts one on device memory, and it never fires."""

import re
from contextlib import suppress

from cuda_dap.debugger import evaluation, frames, mirror
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.debuggee import WatchedLocal
from cuda_dap.debugger.expressions import analyse, strip_parentheses
from cuda_dap.debugger.focus import Unreachable
from cuda_dap.debugger.snapshot import Resumed, Snapshot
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
        if mirror.applies(snapshot) and await mirror.device_address(snapshot, address) is not None:
            return None, _NO_DEVICE
    except (DebuggerDied, Resumed):
        raise
    except CudaDapError as error:
        return None, _NO_DEVICE if "placeholder" in str(error) else str(error)
    if length > _WIDEST:
        return None, f"`{expression}` has {length} bytes, and the processor can watch at most {_WIDEST}."
    kind = await _structure(snapshot, place, f"*&({source})")
    watched = (f"*({kind}*)" if re.fullmatch(r"[a-z ]+", kind) else f"*(unsigned char(*)[{length}])") + f"{address:#x}"
    description = f"{expression} ({length} bytes at {address:#x})"
    if field := await _bit_field(snapshot, place, source):
        if not (await snapshot.read(place, evaluate(field)))[0].ok:
            return None, f"`{expression}` is a bit-field of a type that has no name. Watch the whole struct."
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
        if (level := await frames.depth_of(snapshot, local.thread) - local.depth) >= 0:
            (frame,) = (await snapshot.ask(Place(local.thread), f"-stack-list-frames {level} {level}")).records()
            if frame.get("func") == local.function:
                return None
    return f"`{local.name}` is gone: the call of {local.function} that it belonged to has returned."


async def _structure(snapshot: Snapshot, place: Place, text: str) -> str:
    return (await snapshot.text(place, f"ptype {text}")).removeprefix("type = ").strip()


async def _bit_field(snapshot: Snapshot, place: Place, source: str) -> str | None:
    """An expression for it by address. Its own address is that of a whole word, with its neighbours in it."""
    if not (member := re.fullmatch(r"(.+?)\s*(\.|->)\s*(\w+)", strip_parentheses(source), re.DOTALL)):
        return None
    pointer = member[1] if member[2] == "->" else f"&({member[1]})"
    classes = [f"*({pointer})"]
    for name in classes:
        head, _, body = (await _structure(snapshot, place, name)).partition("{")
        if re.search(rf"\b{member[3]} : \d+;", body):
            address = (await snapshot.ask(place, evaluate(f"(unsigned long)({pointer})"))).value
            return f"(({await evaluation.type_of(snapshot, place, f'&*({pointer})')}){int(address, 0):#x})->{member[3]}"
        if re.search(rf"\b{member[3]}[;\[]", body):
            break
        classes += [base.strip(", ") for base in re.split(r"\b(?:public|protected|private) (?:virtual )?", head)[1:]]
    return None


async def _owner(snapshot: Snapshot, place: Place, address: int, name: str) -> WatchedLocal | None:
    """The call that has the address in its part of the stack. The outermost lasts as long as its thread."""
    rows = await frames.rows(snapshot, place.thread)
    visits = [(Place(place.thread, level), [evaluate("(unsigned long)$sp")]) for level in range(len(rows))]
    tops = [int(got[0].value, 0) if isinstance(got, list) and got[0].ok else 0 for got in await snapshot.sweep(visits)]
    level = next((level for level, end in enumerate(tops[1:]) if tops[0] - _RED_ZONE <= address < end), None)
    if level is None:
        return None
    depth = await frames.depth_of(snapshot, place.thread) - level
    return WatchedLocal(name, place.thread, depth, rows[level].get("func"))
