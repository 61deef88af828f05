"""Decides which threads at a breakpoint count: conditions, hit counts and log messages.

cuda-gdb reports one thread for all the warps that stand at breakpoints, and resuming steps every one of them past.
So while a breakpoint filters or logs, each stop looks at every warp that stands at one.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from cuda_dap.debugger.breakpoints import watchpoints
from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.breakpoints.search_progress import Search
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.coords import GpuThread, HostThread, Kernel, Place, Thread
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.state.grid import Warp
from cuda_dap.debugger.values import evaluation
from cuda_dap.debugger.values.syntax import analyse
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import DebuggerDied, Reply
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

_WARPS_PER_BATCH = 4
_WATCH_FORM = re.compile(r"[,@]|\$(lanes|block)\b")


@dataclass(frozen=True)
class Hit:
    breakpoint: Breakpoint
    thread: Thread
    problem: str | None = None


class Screening:
    def __init__(
        self, breakpoints: Breakpoints, listener: Listener, search: Search, give_up: Callable[[], bool]
    ) -> None:
        self._breakpoints = breakpoints
        self._listener = listener
        self._give_up = give_up
        self._search = search
        self._passed: tuple[Breakpoint | None, Thread | None] = None, None  # What cuda-gdb itself found true.

    @property
    def is_owed(self) -> bool:
        return any(point.owes_screening and point.device_addresses() for point in self._breakpoints)

    def forget(self, warp: tuple[object, ...] | None = None) -> None:
        """One warp has moved, or all have."""
        for breakpoint in self._breakpoints:
            breakpoint.owes_screening &= warp is not None
            breakpoint.seen = {key for key in breakpoint.seen if warp and key != warp}

    async def at_halt(self, snapshot: Snapshot, thread: Thread, pc: int, reported: Breakpoint | None) -> list[Hit]:
        """The hits to stop for."""
        self._passed = reported, thread
        for breakpoint in self._breakpoints:
            await self._breakpoints.judge(breakpoint)
        if reported and reported.spec.kind == "console":
            return [Hit(reported, thread)]
        if reported and (ended := await watchpoints.has_ended(snapshot, reported.spec.where)):
            await self._breakpoints.retire(reported, ended)
            return []
        here = [point for point in self._breakpoints if point is reported or _stands_at(point, pc)] if reported else []
        for breakpoint in here:
            breakpoint.reached = True
            if (verdict := breakpoint.judgements.get(pc)) and verdict.kind == "slid":
                await self._breakpoints.disable(breakpoint, {pc})
        here = [point for point in here if (verdict := point.judgements.get(pc)) is None or verdict.kind == "real"]
        if isinstance(thread, HostThread):
            hits = [await self._test(snapshot, point, [thread]) for point in here if point.spec.kind != "console"]
            return list(filter(None, hits))
        on_device = [point for point in self._breakpoints if point.device_addresses() and point.spec.kind != "console"]
        hits = [await self._without_looking(snapshot, point, thread) for point in here]
        settled = {hit.breakpoint for hit in hits if hit}
        # A stop that is certain already owes a look only to breakpoints that filter.
        stopping = bool(settled) or not reported
        others = [point for point in on_device if point not in settled and (point.is_filtered or not stopping)]
        return [*filter(None, hits), *await self._parked(snapshot, others, reported_at=thread if reported else None)]

    async def before_resuming(self, snapshot: Snapshot, current: Thread) -> list[Hit]:
        """Looks at warps that stood at a breakpoint before its condition was set, or that a pause cut short."""
        owed = [point for point in self._breakpoints if point.owes_screening and point.device_addresses()]
        return await self._parked(snapshot, owed, skip=current)

    async def _without_looking(self, snapshot: Snapshot, breakpoint: Breakpoint, thread: GpuThread) -> Hit | None:
        """The reported thread settles it, unless every thread counts."""
        if breakpoint.counts_every_thread or not breakpoint.condition.admits(thread):
            return None
        return await self._test(snapshot, breakpoint, [thread])

    async def _parked(
        self,
        snapshot: Snapshot,
        points: list[Breakpoint],
        skip: Thread | None = None,
        reported_at: Thread | None = None,
    ) -> list[Hit]:
        hits = []
        for breakpoint in points:
            # cuda-gdb has tested this condition in every lane, unless it stopped at a match or was interrupted.
            untested = breakpoint.owes_screening or (reported_at and breakpoint.counts_every_thread)
            if breakpoint.delegated and not untested and not self._give_up():
                continue
            breakpoint.owes_screening = True
            for kernel in (await grid.kernels(snapshot)).values():
                if hit := await self._parked_in(snapshot, breakpoint, kernel, skip):
                    hits.append(hit)
                    if not breakpoint.counts_every_thread:
                        break
            breakpoint.owes_screening = self._give_up()
        return hits

    async def _parked_in(
        self, snapshot: Snapshot, breakpoint: Breakpoint, kernel: Kernel, skip: Thread | None
    ) -> Hit | None:
        condition, addresses = breakpoint.condition, breakpoint.device_addresses()
        if self._give_up() and breakpoint.delegated:
            return None
        if beyond := condition.impossible_in(kernel.grid, kernel.block):
            if len(await grid.kernels(snapshot)) == 1 and breakpoint.reached:
                self._complain(breakpoint, f"No thread of {kernel.launch} has {beyond}.")
            return None
        warps = await grid.warps(snapshot, kernel.id, condition.only_block(kernel.grid))
        warps = [w for w in warps if w.pc in addresses and w.key not in breakpoint.seen]
        warps = [warp for warp in warps if condition.admits_block(warp.leader.block)]
        first: Hit | None = None
        for done, batch in enumerate(_batches(warps)):
            if breakpoint.spent or (done and self._give_up()):
                break
            threads = [t for warp in batch for t in warp.active_threads(kernel) if condition.admits(t) and t != skip]
            hit = await self._test(snapshot, breakpoint, list(threads))
            first = first or hit
            breakpoint.seen.update(warp.key for warp in batch)
            if first and not breakpoint.counts_every_thread:
                breakpoint.seen.update(warp.key for warp in warps)  # One stop for all that arrived together.
                break
            self._search.report(
                breakpoint.label, f"{done * _WARPS_PER_BATCH:,} of {len(warps):,} waiting warps checked"
            )
        return first

    async def _test(self, snapshot: Snapshot, breakpoint: Breakpoint, threads: list[Thread]) -> Hit | None:
        """Counts and logs the threads, and returns the first to stop in."""
        condition = breakpoint.condition
        if condition.bounds:
            threads = [thread for thread in threads if isinstance(thread, GpuThread)]
        # A condition with effects must run only once for each hit.
        tested = breakpoint.delegated and self._passed == (breakpoint, *threads) and analyse(condition.rest).has_effects
        if condition.rest and not tested:
            results = await _values(snapshot, threads, [f"!!({condition.rest})"])
            for thread, (result,) in zip(threads, results, strict=True):
                if not result.ok:
                    problem = f"The condition `{breakpoint.spec.condition}` failed in {thread}: {result.error}"
                    breakpoint.fired = True
                    return Hit(breakpoint, thread, problem)
            threads = [t for t, (result,) in zip(threads, results, strict=True) if result.value not in ("false", "0")]
        first, breakpoint.hits = breakpoint.hits + 1, breakpoint.hits + len(threads)
        if test := breakpoint.hit_test:
            threads = [thread for number, thread in enumerate(threads, first) if test(number)]
        breakpoint.fired |= bool(threads)
        if breakpoint.log:
            await self._log(snapshot, breakpoint, threads)
            return None
        return Hit(breakpoint, threads[0]) if threads else None

    async def _log(self, snapshot: Snapshot, breakpoint: Breakpoint, threads: list[Thread]) -> None:
        assert breakpoint.log
        on_gpu = bool(threads) and isinstance(threads[0], GpuThread)
        shown = threads[: limits.GPU_LOG_MESSAGES - breakpoint.logged] if on_gpu else threads
        # Thousands of GPU threads are read in one batch, except for what only a watch can show.
        expressions = breakpoint.log.expressions
        batched = [text for text in expressions if on_gpu and not _WATCH_FORM.search(text)]
        for thread, replies in zip(shown, await _values(snapshot, shown, batched), strict=True):
            known = {t: r.value for t, r in zip(batched, replies, strict=True) if r.ok and "@0x" not in r.value}
            values = [known.get(t) or await self._listener.describe(snapshot, Place(thread), t) for t in expressions]
            text = breakpoint.log.render(values)
            self._listener.output(f"[{thread}] {text}\n" if on_gpu else f"{text}\n")
        await self._listener.output_drained()
        breakpoint.logged += len(shown) * on_gpu
        if len(shown) < len(threads):
            await self._breakpoints.disable(breakpoint, breakpoint.device_addresses())
            breakpoint.spent = True
            self._complain(
                breakpoint,
                f"It has logged {limits.GPU_LOG_MESSAGES:,} GPU threads, its cap, and is off until it is edited. "
                "A condition such as `@block(3)` picks the threads that matter.",
            )

    def _complain(self, breakpoint: Breakpoint, text: str) -> None:
        if text not in breakpoint.complaints:
            breakpoint.complaints.add(text)
            self._listener.output(f"Breakpoint at {breakpoint.label}: {text}\n")


def _stands_at(breakpoint: Breakpoint, pc: int) -> bool:
    return not breakpoint.disabled and any(at.address == pc and at.flag == "y" for at in breakpoint.locations)


def _batches(warps: list[Warp]) -> Iterator[list[Warp]]:
    remaining = iter(warps)
    while batch := list(islice(remaining, _WARPS_PER_BATCH)):
        yield batch


async def _values(snapshot: Snapshot, threads: list[Thread], expressions: list[str]) -> list[list[Reply]]:
    if not (threads and expressions):
        return [[] for _ in threads]
    if isinstance(threads[0], HostThread):
        return [[await _host_value(snapshot, Place(threads[0]), text) for text in expressions]]
    plain = [
        text if analyse(text).has_effects else await evaluation.prepare(snapshot, Place(threads[0]), text)
        for text in expressions
    ]
    outcomes = await snapshot.sweep([(Place(thread), list(map(evaluate, plain))) for thread in threads])
    return [[Reply.refusal(str(got))] * len(plain) if isinstance(got, Unreachable) else got for got in outcomes]


async def _host_value(snapshot: Snapshot, place: Place, text: str) -> Reply:
    try:
        prepared = await evaluation.prepare(snapshot, place, text)
    except DebuggerDied:
        raise
    except CudaDapError as error:
        return Reply.refusal(str(error))
    return (await snapshot.act(place, evaluate(prepared)))[0]
