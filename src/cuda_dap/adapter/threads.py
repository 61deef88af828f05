"""DAP thread ids and names, and the choice of which GPU threads to list."""

import itertools
from collections import OrderedDict
from collections.abc import AsyncIterator

import anyio

from cuda_dap.debugger.coords import GpuThread, HostThread, Place, Thread
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.debugger.state import grid, host_threads
from cuda_dap.debugger.stop import Stop
from cuda_dap.protocol import cuda, types
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views.wording import shorten

FIRST_GPU_ID = 1_000_000
_REMEMBERED = 20_000
_RECENT = 8
_BUSY_SECONDS = 0.2


class ThreadIds:
    """A host thread has cuda-gdb's number. A GPU thread gets the next free id, and keeps it for the session."""

    def __init__(self) -> None:
        self.recent: list[GpuThread] = []
        self._ids: OrderedDict[GpuThread, int] = OrderedDict()
        self._threads: dict[int, GpuThread] = {}
        self._next = itertools.count(FIRST_GPU_ID)

    def id_of(self, thread: Thread) -> int:
        if isinstance(thread, HostThread):
            return thread.id
        if thread not in self._ids:
            self._ids[thread] = next(self._next)
            self._threads[self._ids[thread]] = thread
            if len(self._ids) > _REMEMBERED:
                del self._threads[self._ids.popitem(last=False)[1]]
        self._ids.move_to_end(thread)
        return self._ids[thread]

    def thread(self, id: int, debugger: Debugger) -> Thread:
        if id in debugger.debuggee.threads:
            return HostThread(id)
        if id in self._threads:
            return self._threads[id]
        raise CudaDapError(f"There is no thread {id}. It may have exited.")

    def gpu_thread(self, id: int) -> GpuThread | None:
        return self._threads.get(id)

    def describe_focus(self, thread: Thread | None) -> cuda.FocusBody:
        if not isinstance(thread, GpuThread):
            return cuda.FocusBody()
        focus = cuda.GpuFocus(
            thread_id=self.id_of(thread), kernel=thread.kernel, block=thread.block, thread=thread.thread
        )
        return cuda.FocusBody(focus=focus)

    def focused(self, thread: Thread) -> None:
        if isinstance(thread, GpuThread):
            self.recent = [thread, *(other for other in self.recent if other != thread)][:_RECENT]

    def new_run(self) -> None:
        """Kernel numbers start again, so the same coordinates may name a thread of another kernel."""
        self._ids.clear()
        self._threads.clear()
        self.recent.clear()


async def list_host_threads(debugger: Debugger) -> list[types.Thread]:
    if not debugger.execution.ended:
        # A running cuda-gdb may be too busy to answer, and `threads` must not wait for it.
        with anyio.move_on_after(None if debugger.execution.stop else _BUSY_SECONDS):
            await host_threads.read_names(debugger.gdb, debugger.debuggee)
    names = debugger.debuggee.threads
    return [types.Thread(id=number, name=f"Host {number} {name or ''}".strip()) for number, name in names.items()]


async def list_gpu_threads(stop: Stop, ids: ThreadIds, limit: int) -> list[types.Thread]:
    chosen: dict[GpuThread, None] = {}
    async for thread in _by_priority(stop, ids.recent, limit):
        if len(chosen) < limit:
            chosen[thread] = None
    listed = []
    for thread in chosen:
        kernel = await grid.kernel(stop.snapshot, thread.kernel)
        name = f"{thread.block} {thread.thread} {shorten(kernel.name)}" + f" [kernel {kernel.id}]" * bool(kernel.id)
        listed.append(types.Thread(id=ids.id_of(thread), name=name))
    return listed


async def _by_priority(stop: Stop, recent: list[GpuThread], limit: int) -> AsyncIterator[GpuThread]:
    snapshot, focus = stop.snapshot, stop.thread
    if isinstance(focus, GpuThread):
        yield focus
    kernels = await grid.kernels(snapshot)
    others = [thread for thread in recent if thread != focus and thread.kernel in kernels]
    for thread, outcome in zip(others, await snapshot.sweep([(Place(t), ()) for t in others]), strict=True):
        if not isinstance(outcome, Unreachable):
            yield thread
    warps = await grid.warps(snapshot, focus.kernel, focus.block) if isinstance(focus, GpuThread) else []
    own = next((warp for warp in warps if focus in kernels[warp.leader.kernel].warp_of(warp.leader)), None)
    if own and own.divergent:
        lanes = await grid.lanes(snapshot, own.leader)
        branches = {lane.pc: lane.thread for lane in reversed(lanes)}
        for pc, thread in reversed(branches.items()):
            if not any(lane.thread == focus and lane.pc == pc for lane in lanes):
                yield thread
    for number in itertools.islice(kernels, limit):
        elsewhere = not (isinstance(focus, GpuThread) and focus.kernel == number)
        if elsewhere and (first := await grid.first_thread(snapshot, number)):
            yield first
    for group in stop.groups[:limit]:
        if not (isinstance(focus, GpuThread) and group.holds(focus)):
            yield group.first
    for warp in warps:
        if warp is not own:
            yield warp.leader
