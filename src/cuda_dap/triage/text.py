"""A report for the terminal."""

import re

from cuda_dap.debugger.coords import Dim3
from cuda_dap.triage.report import FaultReport, ProcessReport, Report
from cuda_dap.triage.states import ending_of
from cuda_dap.triage.stop_text import Style, render_stop
from cuda_dap.triage.text_parts import group_lines, printable, source_listing, where
from cuda_dap.views.wording import shorten

_NAMED_PROCESSES = 6
_MOST_DIFFERENCES = 12
_NUMBER_OR_CODE = re.compile(r"0x[0-9a-f]+|\d+|`[^`]*`")
_CHECKS_SETTING = re.compile(r'`"checks": \["(\w+)"\]`')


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
        sections.append("\n".join([f"== {heading}", *_process_lines(members[0]), *_differences(members, names)]))
    return printable("\n\n".join(sections))


def _differences(members: list[ProcessReport], names: list[str]) -> list[str]:
    """The same fault on the same line can have other causes in other processes. Numbers and SASS don't count."""
    seen: set[str] = set()
    lines = []
    for member, name in zip(members, names, strict=True):
        for detail in _details(member.fault) if member.fault else []:
            pattern = _NUMBER_OR_CODE.sub("", detail)
            if pattern not in seen and member is not members[0]:
                lines.append(f"  {name}: {detail}")
            seen.add(pattern)
    if len(lines) > _MOST_DIFFERENCES:
        lines[_MOST_DIFFERENCES:] = ["  --json has the rest."]
    return ["", "What differs in the others:", *lines] if lines else []


def _process_lines(process: ProcessReport) -> list[str]:
    if run := process.run:
        stops = [run.stop, *run.later_stops] if run.stop else []
        return [render_stop(process, stop, "", Style()) for stop in stops] or [f"{ending_of(run)}."]
    lines = _fault_lines(process.fault) if process.fault else [process.verdict or "No fault."]
    if not process.groups and process.source.startswith("pid "):
        return [*lines, "No kernel is running on the GPU. Host threads were not examined: attach to see them."]
    if not process.groups:
        return [*lines, "No kernel is running on the GPU."]
    return [*lines, "", "Threads by line, smallest group first:", *group_lines(process.groups)]


def _details(fault: FaultReport) -> list[str]:
    """The advice is written for an editor's configuration, which a user of triage may not have."""
    return [_CHECKS_SETTING.sub(r"`cuda-dap run --check \1`", detail) for detail in fault.details]


def _fault_lines(fault: FaultReport) -> list[str]:
    block = f", block {Dim3(*fault.block)}" if fault.block else ""
    thread = f" thread {Dim3(*fault.thread)}" if fault.thread else ""
    at = f" at {fault.file}:{fault.line}" if fault.file else ""
    lines = [f"{fault.name}{at}", f"Kernel {shorten(fault.kernel)}{block}{thread}", *_details(fault)]
    listing = source_listing(fault.source, fault.line) or fault.sass
    if fault.file and not listing:
        listing = [f"({fault.file} is not here; --source-map BUILT=HERE shows the source.)"]
    lines += ["", *listing, "", "Stack:"]
    for frame in fault.stack:
        inlined = " [inlined]" if frame.inlined else ""
        lines.append(f"  {shorten(frame.function)}{inlined} at {where(frame.file, frame.line)}")
    for title, values in (("Locals", fault.locals), ("Registers", fault.registers)):
        if values:
            lines.append(f"{title}:")
            lines += [f"  {name} = {value}" for name, value in values.items()]
    return lines
