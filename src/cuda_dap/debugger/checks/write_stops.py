"""Explains a trap for a write to watched device memory."""

import re

from cuda_dap.debugger.breakpoints.device_watches import DeviceWatch
from cuda_dap.debugger.breakpoints.hit_test import Hit, HitTester, count_hits
from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.checks.notes import ThreadNote
from cuda_dap.debugger.coords import Place, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.state.frame_model import at_line_of
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.ptx.floats import Format
from cuda_dap.ptx.layout import Answer, Note

_FLOATS = {"float": Format.F32, "double": Format.F64, "half": Format.F16, "bfloat16": Format.BF16}
_SCALAR = re.compile(r"(?:struct )?(?:__nv_|__)?([a-z][a-z0-9 ]*?)(?: \{.*\})? *((?:\[\d+\])*)", re.DOTALL)
_INTEGER_WORDS = {"signed", "unsigned", "char", "short", "int", "long", "bool"}


def active_watches(breakpoints: Breakpoints) -> list[tuple[Breakpoint, DeviceWatch]]:
    in_force = [point for point in breakpoints if point.binding.number or point.binding.is_suspended]
    enabled = [point for point in in_force if not point.binding.disabled]
    return [(point, point.binding.device_watch) for point in enabled if point.binding.device_watch]


async def examine(snapshot: Snapshot, breakpoints: Breakpoints, tester: HitTester, note: ThreadNote) -> Stop | None:
    start = note.number(Note.ADDRESS, 8)
    end = start + note.number(Note.BYTE_COUNT)
    touched = [(point, w) for point, w in active_watches(breakpoints) if start < w.address + w.size and w.address < end]
    if not touched:  # The breakpoint has been removed while the thread waited.
        return None
    await note.answer(snapshot, Answer.GO_ON)
    kernel = await grid.kernel(snapshot, note.thread.kernel)
    stop = Stop(snapshot, note.thread, StopReason.DATA_BREAKPOINT)
    await stop.hide_runtime_frames()
    frame = (await stop.stack(note.thread))[stop.hidden_frames]
    lines: list[str] = []
    for point, watch in touched:
        condition = point.filter.condition
        is_wanted = condition.admits(note.thread) and condition.admits_launch(kernel)
        if is_wanted and (hit := await _hit_in(snapshot, tester, point, frame.place)):
            stop.breakpoints.append(point.id)
            lines += filter(None, (_change(watch, note, start, end), hit.problem))
    if not stop.breakpoints:
        return None
    where = at_line_of(frame)
    if note.number(Note.IS_ATOMIC):
        lines.append("The write was atomic. The values were read just before and after it, so other threads' may show.")
    writer = f"Watched memory was written{where} in kernel {kernel.name}, {note.thread}, grid {kernel.grid_id}."
    stop.text = "\n".join([writer, *lines])
    return stop


async def _hit_in(snapshot: Snapshot, tester: HitTester, breakpoint: Breakpoint, place: Place) -> Hit | None:
    """Tests the condition in the user's own frame, since the write may be in a function such as atomicAdd."""
    passed: list[Thread] | Hit = [place.thread]
    if breakpoint.filter.condition.expression:
        passed = await tester.passing(snapshot, breakpoint, [place.thread], place.level)
    return (
        passed if isinstance(passed, Hit) else await tester.fire(snapshot, breakpoint, count_hits(breakpoint, passed))
    )


def _change(watch: DeviceWatch, note: ThreadNote, start: int, end: int) -> str:
    """Words the part of the write that lies in the watched range: as numbers if it covers whole ones, else as bytes."""
    first, last = max(start, watch.address), min(end, watch.address + watch.size)
    old, new = (note.data[field + first - start : field + last - start] for field in (Note.OLD_BYTES, Note.NEW_BYTES))
    offset = first - watch.address
    name, size = _element_of(watch)
    if not name or offset % size or len(old) % size:
        what = f"Bytes {offset} to {offset + len(old) - 1} of `{watch.label}`"
        return f"{what} changed from {old.hex(' ')} to {new.hex(' ')}."
    what = f"`{watch.label}`"
    if size < watch.size:
        what += f", from element {offset // size} on," if len(old) > size else f", in element {offset // size},"
    before, after = (
        ", ".join(_text_of(data[at : at + size], name) for at in range(0, len(data), size)) for data in (old, new)
    )
    return (
        f"{what} was written with the {after} that it had."
        if old == new
        else f"{what} changed from {before} to {after}."
    )


def _element_of(watch: DeviceWatch) -> tuple[str | None, int]:
    """Returns the type and size of the numbers that the watched object consists of, if it is that plain."""
    match = _SCALAR.fullmatch(re.sub(r"@\w+ |\b(const|volatile) ", "", watch.type_name))
    if not match or not (match[1] in _FLOATS or set(match[1].split()) <= _INTEGER_WORDS):
        return None, 1
    size = watch.size
    for length in re.findall(r"\d+", match[2]):
        size //= max(int(length), 1)
    return match[1], max(size, 1)


def _text_of(data: bytes, type_name: str) -> str:
    if format := _FLOATS.get(type_name):
        return format.text_of(format.decode(data))
    return str(int.from_bytes(data, "little", signed="unsigned" not in type_name))
