"""Works through many dumps, processes and earlier reports, and sorts them into states."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import anyio

from cuda_dap.config.launch import parse_config
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError, first_cause
from cuda_dap.triage import report_files
from cuda_dap.triage.examine import examine
from cuda_dap.triage.report import ProcessReport, Report
from cuda_dap.triage.states import into_states
from cuda_dap.triage.text_parts import printable

_BASE_BYTES = 256 * limits.MIB  # The memory that we expect cuda-gdb to need for the smallest dump.
_PACKED_RATIO = 100  # Dumps are mostly zeros; a full GPU's packs to about a hundredth.


@dataclass(frozen=True)
class Request:
    """What to triage: dumps, earlier reports and processes, with the options of the command line."""

    files: list[str]
    pids: list[int]
    jobs: int | None
    source_map: dict[str, str]


class _MemoryBudget:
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


def _first_bytes(path: str) -> bytes:
    try:
        with open(path, "rb") as file:
            return file.read(64)
    except OSError:
        return b""


def _estimated_memory(path: str) -> int:
    """Returns how many bytes of memory it may take to examine a dump."""
    size = os.path.getsize(path) if os.path.isfile(path) else 0
    if size and not _first_bytes(path).startswith(b"\x7fELF"):
        size *= _PACKED_RATIO
    return _BASE_BYTES + size


async def triage(request: Request, report: Callable[[str], None]) -> Report:
    """Examines the dumps and processes, several at once, and merges them with the earlier reports."""
    merged: list[ProcessReport] = []
    work: list[tuple[str, Mapping[str, object], int]] = []  # Each has a name, configuration keys and a memory cost.
    for path in request.files:
        if report_files.holds_reports(path):
            merged += report_files.read(path)
        else:
            work.append((path, {"coreFile": os.path.abspath(path)}, _estimated_memory(path)))
    for pid in request.pids:
        work.append((f"pid {pid}", {"processId": pid}, 4 * _BASE_BYTES))
    budget = _MemoryBudget(_available_memory() // 2, request.jobs or len(os.sched_getaffinity(0)))
    found: dict[int, ProcessReport] = {}

    async def examine_one(index: int, source: str, keys: Mapping[str, object], cost: int) -> None:
        def report_progress(text: str) -> None:
            report(f"{len(found)} of {len(work)} done" if len(work) > 1 else text)

        try:
            config = parse_config({**keys, "sourceFileMap": request.source_map})
            found[index] = await examine(config, printable(source), report_progress)
        except Exception as error:  # One input must not lose the batch.
            cause = first_cause(error)
            why = str(cause) if isinstance(cause, CudaDapError | OSError) else f"Internal error: {cause!r}"
            found[index] = report_files.unreadable(source, f"{source}: {why}")
        finally:
            budget.release(cost)

    async with anyio.create_task_group() as tasks:
        for index, (source, keys, cost) in enumerate(work):
            await budget.acquire(cost)
            tasks.start_soon(examine_one, index, source, keys, cost)
    return into_states([*(found[index] for index in range(len(work))), *merged])
