"""A report for the terminal."""

import os
import re

from cuda_dap.debugger.coords import Dim3
from cuda_dap.system.plurals import counted
from cuda_dap.triage.report import FaultReport, GroupReport, ProcessReport, Report
from cuda_dap.views.wording import shorten

_NAMED_PROCESSES = 6
_SHOWN_GROUPS = 20


def render(report: Report) -> str:
    several_hosts = len({process.host for process in report.processes if process.host}) > 1
    sections = []
    for state in report.states:
        members = [report.processes[index] for index in state.processes]
        if members[0].error:
            continue
        names = [member.label if several_hosts else member.source for member in members]
        heading = ", ".join(names[:_NAMED_PROCESSES])
        if len(names) > _NAMED_PROCESSES:
            heading += f" and {len(names) - _NAMED_PROCESSES:,} more"
        if len(report.processes) > 1:
            heading = f"{len(members):,} of {len(report.processes):,} processes: {state.summary}\n   {heading}"
            if len(members) > 1:
                heading += f"\n   Details of {names[0]}:"
        sections.append("\n".join([f"== {heading}", *_process_lines(members[0])]))
    # Control characters in a dump's strings must not reach the terminal.
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "?", "\n\n".join(sections))


def _process_lines(process: ProcessReport) -> list[str]:
    lines = _fault_lines(process.fault) if process.fault else [process.verdict or "No fault."]
    if not process.groups:
        return [*lines, "No kernel is running on the GPU."]
    lines += ["", "Threads by line, smallest group first:", *map(_group_text, process.groups[:_SHOWN_GROUPS])]
    if len(process.groups) > _SHOWN_GROUPS:
        lines.append(f"  and {len(process.groups) - _SHOWN_GROUPS} more; --json has them all")
    return lines


def _where(file: str | None, line: int | None) -> str:
    return f"{os.path.basename(file)}:{line}" if file else "(no line information)"


def _fault_lines(fault: FaultReport) -> list[str]:
    block = f", block {Dim3(*fault.block)}" if fault.block else ""
    thread = f" thread {Dim3(*fault.thread)}" if fault.thread else ""
    at = f" at {fault.file}:{fault.line}" if fault.file else ""
    lines = [f"{fault.name}{at}", f"Kernel {shorten(fault.kernel)}{block}{thread}", *fault.details]
    listing = [f"{'=>' if s.line == fault.line else '  '} {s.line:5}  {s.text}" for s in fault.source] or fault.sass
    if fault.file and not listing:
        listing = [f"({fault.file} is not here; --source-map BUILT=HERE shows the source.)"]
    lines += ["", *listing, "", "Stack:"]
    for frame in fault.stack:
        inlined = " [inlined]" if frame.inlined else ""
        lines.append(f"  {shorten(frame.function)}{inlined} at {_where(frame.file, frame.line)}")
    for title, values in (("Locals", fault.locals), ("Registers", fault.registers)):
        if values:
            lines.append(f"{title}:")
            lines += [f"  {name} = {value}" for name, value in values.items()]
    return lines


def _group_text(group: GroupReport) -> str:
    text = f"  {group.count:>9,}  {_where(group.file, group.line)} of {shorten(group.kernel)}"
    text += f" in {counted(group.blocks, 'block')}"
    if group.waiting or group.barrier:
        text += f", waiting {group.waiting or 'at a barrier'}"
    if group.inside:
        text += f", inside {shorten(group.inside)}"
    if group.members:
        text += f"; {group.members}"
    elif group.block and group.thread:
        text += f"; first: block {Dim3(*group.block)} thread {Dim3(*group.thread)}"
    if group.text:
        text += f"\n{'':15}{group.text}"
    return text
