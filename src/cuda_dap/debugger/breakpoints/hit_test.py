"""Applies one breakpoint's condition, hit count and log message to threads that stand at it."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass

from cuda_dap.debugger.breakpoints.conditions import LogMessage
from cuda_dap.debugger.breakpoints.insertion import Inserter
from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.coords import GpuThread, HostThread, Place, Thread
from cuda_dap.debugger.core import reading
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.reading import Missing, Printed, Reading
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import across, effects, evaluation, rewrites, syntax
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import DebuggerDied
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

Describe = Callable[[Snapshot, Place, str], Awaitable[str]]

# References, and structs that may be a library's container or float.
_SHOWN_BETTER_BY_WATCH = re.compile(r"@0x|\b__(b_|elems_|data_)|\{(x|storage) = \d+\}")
_WATCH_FORM = re.compile(r"[,@]|\$(lanes|block|matrix|diff)\b")


@dataclass(frozen=True)
class Hit:
    """A thread that should stop at a breakpoint."""

    breakpoint: Breakpoint
    thread: Thread
    problem: str | None = None  # Why its condition could not be tested, if that is the reason to stop.


class HitTester:
    """Tests, counts and logs threads. `describe` words a value for a log message."""

    def __init__(self, inserter: Inserter, output: Output, describe: Describe) -> None:
        self._inserter = inserter
        self._output = output
        self._describe = describe

    async def first_hit(
        self, snapshot: Snapshot, breakpoint: Breakpoint, threads: Sequence[Thread], gdb_found_true: bool = False
    ) -> Hit | None:
        """Counts and logs all the threads whose condition holds, and returns the first to stop in."""
        condition, hits = breakpoint.filter.condition, breakpoint.hits
        if condition.bounds:
            threads = [thread for thread in threads if isinstance(thread, GpuThread)]
        rest, failed_in_gdb = condition.expression, hits.condition_failed_in_gdb
        hits.condition_failed_in_gdb = False
        if rest and gdb_found_true and await _has_effects(snapshot, threads, rest):
            if failed_in_gdb and threads:  # cuda-gdb halts for a condition that fails, as for one that is true.
                return _failure(breakpoint, threads[0], "see cuda-gdb's error in the console.")
        elif rest:
            passed = await self.passing(snapshot, breakpoint, threads)
            if isinstance(passed, Hit):
                return passed
            threads = passed
        return await self.fire(snapshot, breakpoint, count_hits(breakpoint, threads))

    async def passing(
        self, snapshot: Snapshot, breakpoint: Breakpoint, threads: Sequence[Thread], level: int = 0
    ) -> list[Thread] | Hit:
        """Returns the threads in which the condition's expression holds, or a hit that says why it failed in one."""
        assert breakpoint.filter.condition.expression
        results = await _values(snapshot, threads, [syntax.truth_of(breakpoint.filter.condition.expression)], level)
        passed = []
        for thread, (result,) in zip(threads, results, strict=True):
            if isinstance(result, Missing):
                return _failure(breakpoint, thread, result.detail)
            if result.number != 0:
                passed.append(thread)
        return passed

    async def fire(self, snapshot: Snapshot, breakpoint: Breakpoint, threads: Sequence[Thread]) -> Hit | None:
        """Logs threads that have passed the filter, or returns the first of them to stop in."""
        if not threads:
            return None
        breakpoint.hits.fired = True
        if breakpoint.filter.log:
            await self._log(snapshot, breakpoint, breakpoint.filter.log, threads)
            return None
        return Hit(breakpoint, threads[0])

    def complain(self, breakpoint: Breakpoint, text: str) -> None:
        """Tells the user of a problem with a breakpoint, once."""
        if text not in breakpoint.hits.complaints:
            breakpoint.hits.complaints.add(text)
            self._output.output(f"Breakpoint at {breakpoint.label}: {text}\n")

    async def _log(
        self, snapshot: Snapshot, breakpoint: Breakpoint, log: LogMessage, threads: Sequence[Thread]
    ) -> None:
        if isinstance(threads[0], HostThread):
            values = [await self._describe(snapshot, Place(threads[0]), text) for text in log.expressions]
            self._output.output(f"{log.render(values)}\n")
            return await self._output.output_drained()
        room = limits.GPU_LOG_MESSAGES - breakpoint.hits.logged
        await self._log_gpu_threads(snapshot, log, threads[:room])
        breakpoint.hits.logged += len(threads[:room])
        if len(threads) > room:
            await self._inserter.disable_at(breakpoint, breakpoint.device_addresses())
            breakpoint.hits.log_limit_reached = True
            self.complain(
                breakpoint,
                f"It has logged {limits.GPU_LOG_MESSAGES:,} GPU threads, its cap, and is off until it is edited. "
                "A condition such as `@block(3)` picks the threads that matter.",
            )

    async def _log_gpu_threads(self, snapshot: Snapshot, log: LogMessage, threads: Sequence[Thread]) -> None:
        """Reads all threads' values in one batch, except for those that only a watch can show."""
        batched = [text for text in log.expressions if not _WATCH_FORM.search(text)]
        for thread, readings in zip(threads, await _values(snapshot, threads, list(map(parse, batched))), strict=True):
            known = {
                text: value.text
                for text, value in zip(batched, readings, strict=True)
                if isinstance(value, Printed) and not _SHOWN_BETTER_BY_WATCH.search(value.text) and not value.guess
            }
            values = [known.get(t) or await self._describe(snapshot, Place(thread), t) for t in log.expressions]
            self._output.output(f"[{thread}] {log.render(values)}\n")
        await self._output.output_drained()


def _failure(breakpoint: Breakpoint, thread: Thread, error: str) -> Hit:
    breakpoint.hits.fired = True
    return Hit(breakpoint, thread, f"The condition `{breakpoint.spec.condition}` failed in {thread}: {error}")


def count_hits(breakpoint: Breakpoint, threads: Sequence[Thread]) -> Sequence[Thread]:
    """Counts each thread as a hit, and returns those that meet the hit count."""
    first = breakpoint.hits.count + 1
    breakpoint.hits.count += len(threads)
    if meets_hit_count := breakpoint.filter.meets_hit_count:
        return [thread for number, thread in enumerate(threads, first) if meets_hit_count(number)]
    return threads


async def _has_effects(snapshot: Snapshot, threads: Sequence[Thread], condition: Expression) -> bool:
    """A condition with effects must run only once for each hit, so we don't repeat cuda-gdb's test of it."""
    if condition.has_effects:
        return True
    if not threads or not isinstance(threads[0], HostThread):
        return False
    place = Place(threads[0])
    return await effects.has_hidden_call(snapshot, place, await rewrites.rewrite(snapshot, place, condition))


async def _values(
    snapshot: Snapshot, threads: Sequence[Thread], expressions: list[Expression], level: int = 0
) -> list[list[Reading]]:
    """Returns the value of each expression in each thread. A host thread always comes alone."""
    if not (threads and expressions):
        return [[] for _ in threads]
    first = Place(threads[0], level)
    if isinstance(threads[0], HostThread):
        return [[await _host_value(snapshot, first, expression) for expression in expressions]]
    return await across.read_each(snapshot, [Place(thread, level) for thread in threads], expressions)


async def _host_value(snapshot: Snapshot, place: Place, expression: Expression) -> Reading:
    try:
        source = await evaluation.run_once(snapshot, place, expression)
    except DebuggerDied:
        raise
    except CudaDapError as error:
        return reading.from_error(str(error))
    return reading.from_reply((await snapshot.read(place, evaluate(source.text)))[0])
