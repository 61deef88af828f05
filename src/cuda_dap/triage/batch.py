"""Works through many dumps, processes and earlier reports, and sorts them into states."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import anyio
from pydantic import ValidationError

from cuda_dap.config.launch import parse_config
from cuda_dap.system import limits
from cuda_dap.system.validation import explain
from cuda_dap.triage.examine import examine
from cuda_dap.triage.report import ProcessReport, Report, State

_BASE_COST = 256 * limits.MIB
_PACKED_RATIO = 100  # Dumps are mostly zeros; a full GPU's packs to about a hundredth.


@dataclass(frozen=True)
class Request:
    files: list[str]
    pids: list[int]
    jobs: int | None
    source_map: dict[str, str]


class _Budget:
    """Admits work while its estimated memory fits. Work too large for the budget runs alone."""

    def __init__(self, size: int, jobs: int) -> None:
        self._size, self._jobs = size, jobs
        self._running: list[int] = []
        self._freed = anyio.Event()

    async def acquire(self, cost: int) -> None:
        while self._running and (len(self._running) >= self._jobs or sum(self._running) + cost > self._size):
            await self._freed.wait()
        self._running.append(cost)

    def release(self, cost: int) -> None:
        self._running.remove(cost)
        self._freed.set()
        self._freed = anyio.Event()


def _available_memory() -> int:
    with open("/proc/meminfo") as file:
        free = next(int(line.split()[1]) * 1024 for line in file if line.startswith("MemAvailable"))
    try:
        with open("/sys/fs/cgroup/memory.max") as file:
            return min(free, int(file.read()))
    except (OSError, ValueError):
        return free


def _start_of(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(64)
    except OSError:
        return b""


def _cost(path: str) -> int:
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    return _BASE_COST + size * (1 if not size or _start_of(path).startswith(b"\x7fELF") else _PACKED_RATIO)


def _read_reports(path: str) -> list[ProcessReport]:
    """A file may hold one report, or one on each line, as `srun` collects them."""
    with open(path, "rb") as file:
        data = file.read().removeprefix(b"\xef\xbb\xbf")
    try:
        return Report.model_validate_json(data).processes
    except ValidationError as error:
        lines = [line for line in data.splitlines() if line.strip()]
        if len(lines) < 2 or not lines[0].rstrip().endswith(b"}"):
            return [_unreadable(path, error)]
    processes = []
    for number, line in enumerate(lines, 1):
        try:
            processes += Report.model_validate_json(line).processes
        except ValidationError as error:
            processes.append(_unreadable(f"{path}:{number}", error))
    return processes


def _unreadable(source: str, error: ValidationError) -> ProcessReport:
    problem = f"{source} is neither a GPU core dump nor a triage report: {explain(error)[:300]}"
    return ProcessReport(source=source, error=problem, fault=None, groups=[])


async def triage(request: Request, report: Callable[[str], None]) -> Report:
    is_report = {
        path: os.path.isfile(path) and _start_of(path).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{")
        for path in request.files
    }
    merged = [process for path in request.files if is_report[path] for process in _read_reports(path)]
    work: list[tuple[str, Mapping[str, object], int]] = [
        *((path, {"coreFile": os.path.abspath(path)}, _cost(path)) for path in request.files if not is_report[path]),
        *((f"pid {pid}", {"processId": pid}, 4 * _BASE_COST) for pid in request.pids),
    ]
    budget = _Budget(_available_memory() // 2, request.jobs or len(os.sched_getaffinity(0)))
    found: dict[int, ProcessReport] = {}

    async def look(index: int, source: str, keys: Mapping[str, object], cost: int) -> None:
        def tell(text: str) -> None:
            report(f"{len(found)} of {len(work)} done" if len(work) > 1 else text)

        try:
            found[index] = await examine(parse_config({**keys, "sourceFileMap": request.source_map}), source, tell)
        finally:
            budget.release(cost)

    async with anyio.create_task_group() as tasks:
        for index, (source, keys, cost) in enumerate(work):
            await budget.acquire(cost)
            tasks.start_soon(look, index, source, keys, cost)
    return into_states([*(found[index] for index in range(len(work))), *merged])


def _position(file: str | None, line: int | None) -> str:
    return f" at {os.path.basename(file)}:{line}" if file else ""


def state_of(process: ProcessReport) -> str:
    """Ranks that spin are caught on different lines of their loop, so a state goes by kernels and barriers."""
    if process.error:
        return "Unreadable"
    if fault := process.fault:
        return f"{fault.name}{_position(fault.file, fault.line)} in kernel {fault.kernel}"
    kernels: dict[str, set[str]] = {}
    for group in process.groups:
        kernels.setdefault(group.kernel, set()).update([_position(group.file, group.line)] * group.barrier)
    parts = []
    for name, barriers in sorted(kernels.items()):
        places = {_position(group.file, group.line) for group in process.groups if group.kernel == name}
        parts.append(name + (f", waiting at the barrier{' and'.join(sorted(barriers))}" if barriers else ""))
        parts[-1] += places.pop() if len(places) == 1 and not barriers else ""
    return f"In kernel {'; '.join(parts)}" if parts else "No kernel is running"


def into_states(processes: list[ProcessReport]) -> Report:
    states: dict[str, list[ProcessReport]] = {}
    for process in processes:
        states.setdefault(state_of(process), []).append(process)
    report = Report(processes=[])
    rarest_first = sorted(states.items(), key=lambda s: (bool(s[1][0].error), len(s[1]), not s[1][0].fault))
    for summary, members in rarest_first:
        start = len(report.processes)
        report.processes += members
        report.states.append(State(summary=summary, processes=list(range(start, len(report.processes)))))
    return report
