"""The ranges of global memory that a compiled condition may read without a fault.

They are learnt when a condition first needs them, by reading through cuda-gdb, which can't fault. Freeing memory makes
them wrong, so they are forgotten at the first launch after that.
"""

import math
from functools import partial

from cuda_dap.debugger.breakpoints.internal import AtFunction, InternalBreakpoint, InternalBreakpoints
from cuda_dap.debugger.coords import HostThread, Place, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames, memory
from cuda_dap.ptx.layout import MOST_READABLE_RANGES

_LARGE_PAGE = 2 * 1024 * 1024  # The driver maps device memory in pages of this size, or else of the next.
_SMALL_PAGE = 64 * 1024
_PAGES_PER_BATCH = 32
_MOST_PAGES = 512  # In each direction. More are learnt if they are needed.
_FREES = ("cuMemFree_v2", "cuMemFreeAsync", "cuMemFreeAsync_ptsz", "cuMemUnmap", "cuMemFreeHost", "cuMemHostUnregister")
_LAUNCHES = [
    f"{name}{suffix}"
    for name in ("cuLaunchKernel", "cuLaunchKernelEx", "cuLaunchCooperativeKernel", "cuGraphLaunch")
    for suffix in ("", "_ptsz")
]
_FREEING_CALLS = ("cuMemFree", "cuMemUnmap", "cuMemHostUnregister", "cudaFree", "cudaHostUnregister")


class ReadableMemory:
    """The known ranges. At most one set of internal breakpoints is set: those on frees, or those on launches."""

    def __init__(self, internal: InternalBreakpoints) -> None:
        self.ranges: list[range] = []
        self.lookups = 0  # How many have succeeded.
        self._internal = internal
        self._at_frees = [InternalBreakpoint(AtFunction(name), self._note_free, stays_enabled=True) for name in _FREES]
        self._at_launches = [
            InternalBreakpoint(AtFunction(name), self._forget, stays_enabled=True) for name in _LAUNCHES
        ]
        self._set_now: list[InternalBreakpoint] = []

    async def learn(self, snapshot: Snapshot, place: Place, address: int) -> bool:
        """Returns whether the address is in a known range now."""
        if not any(address in known for known in self.ranges):
            if not (found := await _readable_range(snapshot, place, address)):
                return False
            self.ranges = [found, *self.ranges][:MOST_READABLE_RANGES]
        self.lookups += 1
        if not self._set_now:
            await self._break_at(self._at_launches if await _is_freeing(snapshot) else self._at_frees)
        return True

    async def _note_free(self, snapshot: Snapshot, thread: Thread) -> None:
        """The kernels that are launched already still have the memory, since it is freed only after them."""
        await self._break_at(self._at_launches)

    async def _forget(self, snapshot: Snapshot, thread: Thread) -> None:
        self.ranges = []
        await self._break_at([])

    async def _break_at(self, breakpoints: list[InternalBreakpoint]) -> None:
        if breakpoints is not self._set_now:
            for breakpoint in self._set_now:
                await self._internal.remove(breakpoint)
            for breakpoint in breakpoints:
                await self._internal.add(breakpoint)
            self._set_now = breakpoints


async def _readable_range(snapshot: Snapshot, place: Place, address: int) -> range | None:
    if address < memory.PAGE:
        return None
    count = partial(_readable_pages, snapshot, place)
    page = _LARGE_PAGE if await count(address // _LARGE_PAGE * _LARGE_PAGE, _LARGE_PAGE, 1) else memory.PAGE
    start = address // page * page
    after, before = await count(start, page, _MOST_PAGES), await count(start - page, -page, _MOST_PAGES)
    found = range(start - before * page, start + after * page)
    if found and await memory.is_reserved(snapshot, address):
        # Some drivers don't let cuda-gdb read the last bytes of a large allocation, although kernels can.
        found = range(found.start, math.ceil(found.stop / _SMALL_PAGE) * _SMALL_PAGE)
    return found if address in found else None


async def _readable_pages(snapshot: Snapshot, place: Place, start: int, step: int, most: int) -> int:
    """Counts the pages from `start` on whose first and last bytes can be read. A negative step counts downwards."""
    pages = range(start, max(start + step * most, 0), step)
    for done in range(0, len(pages), _PAGES_PER_BATCH):
        batch = pages[done : done + _PAGES_PER_BATCH]
        probes = [memory.probe("global", address) for page in batch for address in (page, page + abs(step) - 1)]
        results = [reply.ok for reply in await snapshot.read(place, *probes)]
        if False in results:
            return done + results.index(False) // 2
    return len(pages)


async def _is_freeing(snapshot: Snapshot) -> bool:
    """Whether a host thread is inside a free already, waiting for the kernels. No breakpoint would tell of that one."""
    threads = [HostThread(number) for number in snapshot.debuggee.threads]
    outcomes = await snapshot.sweep([(Place(thread), ["-stack-list-frames 0 63"]) for thread in threads])
    rows = []
    for thread, replies in zip(threads, outcomes, strict=True):
        if isinstance(replies, list):
            rows += replies[0].records() if replies[0].ok else await frames.rows(snapshot, thread)
    return any(row.get("func", "").startswith(name) for row in rows for name in _FREEING_CALLS)
