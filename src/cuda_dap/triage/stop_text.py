"""A stop of `cuda-dap run` as text for the terminal."""

from dataclasses import dataclass

from cuda_dap.triage.report import FrameReport, ProcessReport, StopReport
from cuda_dap.triage.text_parts import group_lines, printable, source_listing, where

_LONGEST_VALUE = 200


@dataclass(frozen=True)
class Style:
    """Colours text, or leaves it as it is."""

    has_colour: bool = False

    def alarming(self, text: str) -> str:
        return self._with("1;31", text)

    def strong(self, text: str) -> str:
        return self._with("1", text)

    def faint(self, text: str) -> str:
        return self._with("2", text)

    def _with(self, code: str, text: str) -> str:
        return f"\x1b[{code}m{text}\x1b[0m" if self.has_colour and text else text


def render_stop(process: ProcessReport, stop: StopReport, prefix: str, style: Style) -> str:
    headline, *details = map(printable, stop.text or [stop.name])
    lines = [f"{style.faint(prefix)}{style.alarming(headline)}", *details]
    if stop.source:
        lines += ["", *(style.strong(line) if line.startswith("=>") else line for line in _listing(stop))]
    lines += [""] if stop.thread else []
    lines += _section(f"Stack of {stop.thread}", _stack(stop.stack), style)
    # After a fault, the selected thread may be only a neighbour of the one that did it.
    is_unproven = process.fault and process.fault.block and not process.fault.thread
    lines += _section(
        "Locals of that thread, which may not be the one at fault" if is_unproven else "Locals",
        _values(stop.locals, _LONGEST_VALUE),
        style,
    )
    lines += _section("Across its warp", _values(stop.lanes, _LONGEST_VALUE), style)
    lines += _section("Printed", _values(stop.prints), style)
    for other in stop.others:
        lines += _section(f"Stack of {other.thread}", _stack(other.stack), style)
    if not process.fault:
        lines += _section("GPU threads by line, smallest group first", group_lines(process.groups), style)
    if stop.next:
        lines += ["", f"{style.strong('Try:')} {printable(stop.next)}"]
    return "\n".join(lines)


def render_hit(hit: StopReport, number: int, prefix: str, style: Style) -> str:
    headline = printable(f"{hit.name}, hit {number}, in {hit.thread}")
    lines = [
        *map(printable, hit.text),
        *_listing(hit),
        *map(printable, _values(hit.prints) or _values(hit.locals, _LONGEST_VALUE)),
    ]
    return "\n".join([f"{style.faint(prefix)}{style.strong(headline)}", *lines])


def _listing(stop: StopReport) -> list[str]:
    return list(map(printable, source_listing(stop.source, stop.line or _middle(stop))))


def _middle(stop: StopReport) -> int | None:
    return stop.source[len(stop.source) // 2].line if stop.source else None


def _section(title: str, lines: list[str], style: Style) -> list[str]:
    return [style.strong(printable(f"{title}:")), *map(printable, lines)] if lines else []


def _stack(frames: list[FrameReport]) -> list[str]:
    return [
        f"  {frame.function} at {where(frame.file, frame.line)}" if frame.file else f"  {frame.function}"
        for frame in frames
    ]


def _values(values: dict[str, str], longest: int | None = None) -> list[str]:
    lines = []
    for name, value in values.items():
        if longest:
            value = " ".join(value.split("\n"))
            value = value if len(value) <= longest else f"{value[:longest]}…"
        lines.append(f"  {name} = {value}")
    return lines
