"""Sorts processes into states, so that the odd one stands out."""

import re

from cuda_dap.triage.report import ProcessReport, Report, RunReport, State
from cuda_dap.triage.text_parts import where


def _position(file: str | None, line: int | None) -> str:
    return f" at {where(file, line)}" if file else ""


def state_of(process: ProcessReport) -> str:
    """Returns a summary that is equal for processes in the same state.

    It names kernels and barriers rather than all lines, because ranks that spin are caught on different lines.
    """
    if process.error:
        return "Unreadable"
    if fault := process.fault:
        return f"{fault.name}{_position(fault.file, fault.line)} in kernel {fault.kernel}"
    stop = process.run and process.run.stop
    if stop and _has_finding(process):
        return f"{stop.name}{_position(stop.file, stop.line)}"
    if process.run and not stop:
        return ending_of(process.run)
    if stop and not process.groups and stop.file:
        return f"On the host{_position(stop.file, stop.line)}"
    if not process.groups:
        return "No kernel is running"
    kernels = sorted({group.kernel for group in process.groups})
    return "In kernel " + "; ".join(_state_of_kernel(process, name) for name in kernels)


def ending_of(run: RunReport) -> str:
    """Says how a run ended that had no stop."""
    if run.exit_code is None:
        return "Ended before it could be explained"
    signals = (re.match(r"The program was ended by (SIG\w+)", note) for note in run.notes)
    return next((f"Ended by {match[1]}" for match in signals if match), f"Exited with status {run.exit_code}")


def _state_of_kernel(process: ProcessReport, name: str) -> str:
    groups = [group for group in process.groups if group.kernel == name]
    barriers = {_position(group.file, group.line) for group in groups if group.barrier}
    if barriers:
        return f"{name}, waiting at the barrier{' and'.join(sorted(barriers))}"
    positions = {_position(group.file, group.line) for group in groups}
    return name + positions.pop() if len(positions) == 1 else name


def _state_order(members: list[ProcessReport]) -> tuple[bool, int, bool]:
    """Returns a sort key that puts rare states first, a fault before an equally rare hang, and errors last."""
    return bool(members[0].error), len(members), not (members[0].fault or _has_finding(members[0]))


def _has_finding(process: ProcessReport) -> bool:
    return bool(process.run and process.run.stop and process.run.stop.kind in ("crash", "finding"))


def into_states(processes: list[ProcessReport]) -> Report:
    states: dict[str, list[ProcessReport]] = {}
    for process in processes:
        states.setdefault(state_of(process), []).append(process)
    report = Report(processes=[])
    for summary in sorted(states, key=lambda summary: _state_order(states[summary])):
        members = states[summary]
        start = len(report.processes)
        report.processes += members
        report.states.append(State(summary=summary, processes=list(range(start, len(report.processes)))))
    return report
