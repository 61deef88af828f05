"""Explains a trap for a NaN or an infinity."""

from cuda_dap.debugger.checks.modules import LoadedModule
from cuda_dap.debugger.checks.notes import ThreadNote
from cuda_dap.debugger.checks.wanted import Wanted
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.state.frame_model import Corrections, Frame, SourceCall, at_line_of
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.ptx.float_flow import MATRIX_PRODUCT, NAN_CONSTANT
from cuda_dap.ptx.float_sites import PASSED_ON, FloatCheck, Site
from cuda_dap.ptx.layout import OPERAND_BYTES, Note

_FORMS = {
    "add": "{} + {}",
    "sub": "{} - {}",
    "mul": "{} * {}",
    "div": "{} / {}",
    "fma": "{} * {} + {}",
    "mad": "{} * {} + {}",
    "rcp": "1 / {}",
    "lg2": "log2({})",
    "ex2": "exp2({})",
}
_WHAT = {FloatCheck.NAN: ("NaN", "A NaN"), FloatCheck.INF: ("Infinity", "An infinity")}


class FloatStops:
    """Stops once at each site. A site is the same in every module that has it."""

    def __init__(self, wanted: Wanted, output: Output) -> None:
        self._wanted = wanted
        self._output = output
        self._reported: set[tuple[Site, FloatCheck]] = set()
        self._has_seen_nan = False

    @property
    def found(self) -> int:
        return len(self._reported)

    def silenced_tags(self, module: LoadedModule) -> set[int]:
        assert module.rewritten
        wanted, sites = self._wanted.floats, module.rewritten.sites.by_tag
        tags = {tag for tag, site in sites.items() if site in self._reported or site[1] not in wanted}
        return tags | {PASSED_ON} if self._has_seen_nan or FloatCheck.NAN not in wanted else tags

    async def examine(self, snapshot: Snapshot, module: LoadedModule, note: ThreadNote) -> Stop | None:
        assert module.rewritten
        tag = note.number(Note.SUBJECT)
        if tag in self.silenced_tags(module):
            return None
        stop = Stop(snapshot, note.thread, StopReason.EXCEPTION)
        kernel = await grid.kernel(snapshot, note.thread.kernel)
        who = f"in kernel {kernel.name}, {note.thread}, grid {kernel.grid_id}"
        found_at = await _users_line(stop)
        if tag == PASSED_ON:
            self._has_seen_nan = True
            self._output.output(
                f"A NaN was passed on{at_line_of(found_at)} {who}. "
                "The thread did not make it by any checked operation: "
                "it came from memory, from an argument, or from unchecked code. The program runs on.\n"
            )
            return None
        site, check = module.rewritten.sites.by_tag[tag]
        self._reported.add((site, check))
        self._has_seen_nan |= check is FloatCheck.NAN
        if site.positions and not site.stops_at_once and not (module.code and module.code.is_debug):
            calls = [SourceCall(each.file, each.line, each.function) for each in site.positions]
            stop.corrections = Corrections(lines={note.thread: calls})
        await stop.hide_runtime_frames()
        made_at = await _users_line(stop)
        stop.description, what = _WHAT[check]
        lines = [
            f"{what} was made{at_line_of(made_at)} {who}.",
            f"Operation: {await _operation(snapshot, site, note)}.",
        ]
        if at_line_of(found_at) != at_line_of(made_at):
            lines.append(f"The optimised thread has run on since, and passed the value on{at_line_of(found_at)}.")
        stop.text = "\n".join([*lines, "Next: continue to skip this operation from now on, and look for the next one."])
        return stop


async def _users_line(stop: Stop) -> Frame | None:
    """Prefers the user's own line to one of an installed package, such as Triton's library."""
    frames = [frame for frame in await stop.stack(stop.thread) if frame.is_users]
    return min(frames, key=lambda frame: "-packages/" in (frame.file or ""), default=None)


async def _operation(snapshot: Snapshot, site: Site, note: ThreadNote) -> str:
    type = site.format.cpp_name
    if site.operation == NAN_CONSTANT:
        return f"a {type} NaN as a constant, which maths functions return for an argument outside their domain"
    # The thread keeps the operands of its latest bad result only.
    are_kept = note.number(Note.ORIGIN) == note.number(Note.SUBJECT)
    operands = [
        format.text_of(format.decode(note.data[Note.OPERANDS + index * OPERAND_BYTES :])) if are_kept else "?"
        for index, format in enumerate(site.operand_formats)
    ]
    if site.operation == MATRIX_PRODUCT:
        return f"`A * B + C` in {type}, a matrix product on the tensor cores"
    if site.operation == "cvt":
        return f"`({type}){operands[0]}`, a conversion" if operands else f"the conversion of an integer to {type}"
    form = _FORMS.get(site.operation, "")
    if form.count("{}") == len(operands):
        is_like_logarithm = site.operation == "fma" and operands[1:] == ["inf", "inf"] and not site.stops_at_once
        hint = ", as an inlined logarithm does for a negative number" if is_like_logarithm else ""
        return f"`{form.format(*operands)}` in {type}{hint}"
    name = (await symbols.demangled(snapshot.gdb, site.operation)).partition("(")[0].removeprefix("__nv_")
    return f"`{name}({', '.join(operands)})` in {type}"
