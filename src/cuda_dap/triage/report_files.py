"""Reads earlier reports, as a launcher has collected them: among its own lines, and perhaps behind its labels."""

import json
import os
import re

from pydantic import ValidationError

from cuda_dap.system.validation import explain
from cuda_dap.triage.report import ProcessReport, Report
from cuda_dap.triage.text_parts import printable

_LOOKED_AT_BYTES = 1024 * 1024
# `srun -l` writes "3: " before each line, and `mpirun --tag-output` "[1,3]<stdout>:".
_LABEL = re.compile(r" *\d+: |\[[^\]]*\]<std(?:out|err)>: ?")
_REPORT_START = re.compile(r'\{\s*"(?:version|processes)"')
# A task that has failed leaves half a report, an error of ours, or srun's word that it was killed. It must not vanish
# among the launcher's own lines.
_FAILURE = r"^cuda-dap: (?!.*\.\.\.$).*|^srun: error: .*: tasks? [\d,-]+: (?!Exited with).*"
_REPORT_OR_FAILURE = re.compile(rf"(?m){_REPORT_START.pattern}|^\{{|(?P<failure>{_FAILURE})")
_SRUNS_LINE_BYTES = 1000


def holds_reports(path: str) -> bool:
    """Whether a file is text that starts like JSON, or has a report further on."""
    if not os.path.isfile(path):
        return False
    try:
        with open(path, "rb") as file:
            start = file.read(_LOOKED_AT_BYTES)
    except OSError:
        return False
    text = start.decode("utf-8-sig", errors="replace")
    is_text = b"\0" not in start[:512]
    return is_text and (text.lstrip().startswith("{") or any(map(_REPORT_START.search, _by_label(text))))


def read(path: str) -> list[ProcessReport]:
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        streams = _by_label(file.read())
    processes = [process for text in streams for process in _processes_in(path, text)]
    return processes or _parse(path, "".join(streams))


def _by_label(text: str) -> list[str]:
    """Returns what each task has printed. srun breaks a long line into several, each with the label."""
    streams: dict[str, list[str]] = {}
    for line in text.split("\n"):
        label = _LABEL.match(line)
        rest = line[label.end() :] if label else line
        is_broken = label and len(rest.encode()) >= _SRUNS_LINE_BYTES
        streams.setdefault(label[0] if label else "", []).append(rest if is_broken else f"{rest}\n")
    return ["".join(lines) for lines in streams.values()]


def _processes_in(path: str, text: str) -> list[ProcessReport]:
    matches = list(_REPORT_OR_FAILURE.finditer(text))
    processes: list[ProcessReport] = []
    reported_errors: set[str] = set()
    end, line, counted_to = 0, 1, 0
    for match in matches:
        start = match.start()
        if start < end:
            continue
        line, counted_to = line + text.count("\n", counted_to, start), start
        source = f"{path}:{line}" if len(matches) > 1 else path
        if not match["failure"]:
            end = _end_of_report(text, start)
            found = _parse(source, text[start:end])
            reported_errors.update(printable(process.error) for process in found if process.error)
            processes += found
        elif (error := match["failure"].removeprefix("cuda-dap: ")) not in reported_errors:
            # triage repeats a report's errors on stderr, and those lines are no further tasks.
            processes.append(unreadable(source, f"{source} says: {error}"))
    return processes


def _end_of_report(text: str, start: int) -> int:
    """A report that was cut short ends with its line."""
    try:
        return json.JSONDecoder().raw_decode(text, start)[1]
    except (ValueError, RecursionError):
        end = text.find("\n", start)
        return len(text) if end < 0 else end


def _parse(source: str, text: str) -> list[ProcessReport]:
    try:
        return Report.model_validate_json(text).processes
    except ValidationError as error:
        problem = f"{source} is neither a GPU core dump nor a triage report: {explain(error)[:300]}"
        return [unreadable(source, problem)]


def unreadable(source: str, problem: str) -> ProcessReport:
    """Returns the report of an input from which nothing could be learnt."""
    return ProcessReport(source=printable(source), error=problem, fault=None, groups=[])
