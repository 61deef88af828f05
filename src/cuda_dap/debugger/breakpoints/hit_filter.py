"""Finds the threads that stand at breakpoints, and decides which of them stop the program.

cuda-gdb reports one thread for all the warps that stand at breakpoints, and resuming takes every one of them past.
So while a breakpoint filters or logs, each halt checks every warp that stands at it.
"""

from collections.abc import Callable

from cuda_dap.debugger.breakpoints.hit_test import Describe, Hit, HitTester
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind
from cuda_dap.debugger.breakpoints.search_progress import SearchProgress
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.coords import GpuThread, HostThread, Kernel, Thread
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.state.grid import Warp, WarpKey

_WARPS_PER_BATCH = 4


class HitFilter:
    """Turns halts at the user's breakpoints into hits. It cuts long checks short once `is_pausing` holds."""

    def __init__(
        self, breakpoints: Breakpoints, output: Output, describe: Describe, is_pausing: Callable[[], bool]
    ) -> None:
        self.progress = SearchProgress(output)
        self._breakpoints = breakpoints
        self._tester = HitTester(breakpoints.inserter, output, describe)
        self._is_pausing = is_pausing

    def with_unchecked_warps(self) -> list[Breakpoint]:
        """Returns the breakpoints where warps may stand that a resume would take past unchecked."""
        return [point for point in self._breakpoints if point.hits.has_unchecked_warps and point.device_addresses()]

    def forget_checked_warps(self, stepped: WarpKey | None = None) -> None:
        """Forgets which warps were checked: the one that stepped, or all of them after a continue."""
        for breakpoint in self._breakpoints:
            if stepped:
                breakpoint.hits.checked_warps.discard(stepped)
            else:
                breakpoint.hits.checked_warps.clear()
                breakpoint.hits.has_unchecked_warps = False
                breakpoint.binding.trap_addresses.clear()

    def report_conditions_in_gdb(self) -> None:
        """Shows progress for the conditions that cuda-gdb tests on the GPU, which brings no halts to count."""
        for breakpoint in self._breakpoints:
            if breakpoint.binding.condition_in_gdb and breakpoint.device_addresses():
                self.progress.report(breakpoint.label, "cuda-gdb tests each thread; `@block(N)` is faster")

    async def hits_at_halt(self, snapshot: Snapshot, thread: Thread, pc: int, reported: Breakpoint | None) -> list[Hit]:
        """Returns the hits to stop for, at a halt that cuda-gdb put down to the `reported` breakpoint or to none."""
        for breakpoint in self._breakpoints:
            await self._breakpoints.inserter.classify_locations(breakpoint)
        if reported and isinstance(thread, GpuThread):
            self.progress.count_halt(reported.label)
        if reported and reported.spec.kind is Kind.CONSOLE:
            return [Hit(reported, thread)]
        if reported and (reason := await self._breakpoints.watchpoints.has_ended(snapshot, reported.spec.where)):
            await self._breakpoints.remove_with_reason(reported, reason)
            return []
        hits = await self._hits_of_reported_thread(snapshot, thread, pc, reported) if reported else []
        if isinstance(thread, HostThread):
            return hits
        return hits + await self._hits_of_other_warps(snapshot, hits, reported is not None)

    async def unreported_hits(self, snapshot: Snapshot) -> list[Hit]:
        """Returns the hits of warps that have come to a breakpoint just as the program halted for our own purposes."""
        hits = []
        for breakpoint in self._breakpoints:
            await self._breakpoints.inserter.classify_locations(breakpoint)
            if breakpoint.device_addresses() and breakpoint.spec.kind is not Kind.CONSOLE:
                hits += await self._check_warps(snapshot, breakpoint)
        return hits

    async def hits_of_unchecked_warps(self, snapshot: Snapshot, shown: Thread) -> list[Hit]:
        """Checks the warps that stood at a breakpoint before its filter was set, or whose check a pause cut short."""
        hits = []
        for breakpoint in self.with_unchecked_warps():
            hits += await self._check_warps(snapshot, breakpoint, skip=shown)
        return hits

    async def _hits_of_reported_thread(
        self, snapshot: Snapshot, thread: Thread, pc: int, reported: Breakpoint
    ) -> list[Hit]:
        """Tests the thread at every breakpoint on its instruction. cuda-gdb names only one of them."""
        hits = []
        for breakpoint in await self._really_at(pc, reported):
            # Where every GPU thread counts, this one is tested together with the rest of its warp.
            if isinstance(thread, GpuThread) and (
                breakpoint.filter.counts_every_thread or not breakpoint.filter.condition.admits(thread)
            ):
                continue
            if not await _is_in_wanted_launch(snapshot, breakpoint, thread):
                continue
            gdb_found_true = breakpoint is reported and breakpoint.binding.condition_in_gdb
            if hit := await self._tester.first_hit(snapshot, breakpoint, [thread], gdb_found_true):
                hits.append(hit)
        return hits

    async def _really_at(self, pc: int, reported: Breakpoint) -> list[Breakpoint]:
        """Returns the breakpoints at an instruction, without those that cuda-gdb put there wrongly."""
        real = []
        for breakpoint in self._breakpoints:
            if breakpoint is not reported and not breakpoint.binding.is_enabled_at(pc):
                continue
            breakpoint.hits.reached = True
            placement = breakpoint.binding.placements.get(pc)
            if placement and placement.kind == "other code":
                await self._breakpoints.inserter.disable_at(breakpoint, {pc})
            elif (not placement or placement.kind == "real") and breakpoint.spec.kind is not Kind.CONSOLE:
                real.append(breakpoint)
        return real

    async def _hits_of_other_warps(self, snapshot: Snapshot, found: list[Hit], at_breakpoint: bool) -> list[Hit]:
        already_hit = {hit.breakpoint for hit in found}
        # If we will stop anyway, only conditions and logpoints still need the other warps checked.
        stopping = bool(found) or not at_breakpoint
        hits = []
        for breakpoint in self._breakpoints:
            if breakpoint in already_hit or breakpoint.spec.kind is Kind.CONSOLE or not breakpoint.device_addresses():
                continue
            if (breakpoint.filter or not stopping) and not self._gdb_checked_every_lane(breakpoint, at_breakpoint):
                hits += await self._check_warps(snapshot, breakpoint)
        return hits

    def _gdb_checked_every_lane(self, breakpoint: Breakpoint, at_breakpoint: bool) -> bool:
        """cuda-gdb tests a condition that it has in every lane, unless it halts at a match or is interrupted."""
        if not breakpoint.binding.condition_in_gdb or breakpoint.hits.has_unchecked_warps or self._is_pausing():
            return False
        return not (at_breakpoint and breakpoint.filter.counts_every_thread)

    async def _check_warps(self, snapshot: Snapshot, breakpoint: Breakpoint, skip: Thread | None = None) -> list[Hit]:
        """Returns the first hit among the warps that stand at the breakpoint, or each kernel's first if all count."""
        hits = []
        breakpoint.hits.has_unchecked_warps = True
        for kernel in (await grid.kernels(snapshot)).values():
            warps = await self._unchecked_warps(snapshot, breakpoint, kernel)
            if hit := await self._first_hit_in(snapshot, breakpoint, kernel, warps, skip):
                hits.append(hit)
                if not breakpoint.filter.counts_every_thread:
                    break
        breakpoint.hits.has_unchecked_warps = self._is_pausing()
        return hits

    async def _unchecked_warps(self, snapshot: Snapshot, breakpoint: Breakpoint, kernel: Kernel) -> list[Warp]:
        condition, addresses = breakpoint.filter.condition, breakpoint.device_addresses()
        addresses |= breakpoint.binding.trap_addresses
        if not condition.admits_launch(kernel) or (self._is_pausing() and breakpoint.binding.condition_in_gdb):
            return []
        if impossible := condition.impossible_in(kernel.grid, kernel.block):
            if len(await grid.kernels(snapshot)) == 1 and breakpoint.hits.reached:
                self._tester.complain(breakpoint, f"No thread of {kernel.launch} has {impossible}.")
            return []
        return [
            warp
            for warp in await grid.warps(snapshot, kernel.id, condition.only_block(kernel.grid))
            if warp.pc in addresses
            and warp.key not in breakpoint.hits.checked_warps
            and condition.admits_block(warp.leader.block)
        ]

    async def _first_hit_in(
        self, snapshot: Snapshot, breakpoint: Breakpoint, kernel: Kernel, warps: list[Warp], skip: Thread | None
    ) -> Hit | None:
        condition, hits = breakpoint.filter.condition, breakpoint.hits
        first: Hit | None = None
        for done in range(0, len(warps), _WARPS_PER_BATCH):
            if hits.log_limit_reached or (done and self._is_pausing()):
                break
            batch = warps[done : done + _WARPS_PER_BATCH]
            active = [thread for warp in batch for thread in warp.active_threads(kernel)]
            threads = [thread for thread in active if condition.admits(thread) and thread != skip]
            hit = await self._tester.first_hit(snapshot, breakpoint, threads)
            first = first or hit
            hits.checked_warps.update(warp.key for warp in batch)
            if first and not breakpoint.filter.counts_every_thread:
                hits.checked_warps.update(warp.key for warp in warps)  # Warps that arrived together stop once.
                break
            self.progress.report(breakpoint.label, f"{done:,} of {len(warps):,} waiting warps checked")
        return first


async def _is_in_wanted_launch(snapshot: Snapshot, breakpoint: Breakpoint, thread: Thread) -> bool:
    condition = breakpoint.filter.condition
    if condition.grid_id is None:
        return True
    return isinstance(thread, GpuThread) and condition.admits_launch(await grid.kernel(snapshot, thread.kernel))
