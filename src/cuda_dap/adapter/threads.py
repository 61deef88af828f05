"""DAP thread ids and names, and the choice of which GPU threads to list."""

import itertools
from collections import OrderedDict

import anyio

from cuda_dap.debugger.coords import GpuThread, HostThread, Place, RecordedThread, Thread
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.debugger.state import grid, host_threads
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.protocol import cuda, types
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views.wording import shorten

FIRST_GPU_ID = 1_000_000
_REMEMBERED_IDS = 20_000
_RECENT_THREADS = 8
_BUSY_SECONDS = 0.2


class ThreadIds:
    """The DAP id of each thread. A host thread has cuda-gdb's number, and any other gets the next free id."""

    def __init__(self) -> None:
        self.recent: list[GpuThread] = []
        self._ids: OrderedDict[GpuThread | RecordedThread, int] = OrderedDict()
        self._threads: dict[int, GpuThread | RecordedThread] = {}
        self._next = itertools.count(FIRST_GPU_ID)

    def id_of(self, thread: Thread) -> int:
        if isinstance(thread, HostThread):
            return thread.id
        if thread not in self._ids:
            self._ids[thread] = next(self._next)
            self._threads[self._ids[thread]] = thread
            if len(self._ids) > _REMEMBERED_IDS:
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
        thread = self._threads.get(id)
        return thread if isinstance(thread, GpuThread) else None

    def describe_focus(self, thread: Thread | None) -> cuda.FocusBody:
        if not isinstance(thread, GpuThread):
            return cuda.FocusBody()
        focus = cuda.GpuFocus(
            thread_id=self.id_of(thread), kernel=thread.kernel, block=thread.block, thread=thread.thread
        )
        return cuda.FocusBody(focus=focus)

    def focused(self, thread: Thread) -> None:
        if isinstance(thread, GpuThread):
            self.recent = [thread, *(other for other in self.recent if other != thread)][:_RECENT_THREADS]

    def forget_gpu_threads(self) -> None:
        """Starts afresh for a new run, where the same coordinates may name a thread of another kernel."""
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
    listed = []
    for thread in list(dict.fromkeys(await _by_priority(stop, ids.recent, limit)))[:limit]:
        kernel = await grid.kernel(stop.snapshot, thread.kernel)
        name = f"{thread.block} {thread.thread} {shorten(kernel.name)}"
        if kernel.id:
            name += f" [kernel {kernel.id}]"
        listed.append(types.Thread(id=ids.id_of(thread), name=name))
    recorded = [types.Thread(id=ids.id_of(thread), name=thread.name) for thread in stop.corrections.recorded]
    return recorded + listed if isinstance(stop.origin, RecordedThread) else listed + recorded


async def _by_priority(stop: Stop, recent: list[GpuThread], limit: int) -> list[GpuThread]:
    """Returns the threads that are worth listing, the most useful first. A thread may come up more than once."""
    snapshot = stop.snapshot
    focus = stop.thread if isinstance(stop.thread, GpuThread) else None
    kernels = await grid.kernels(snapshot)
    threads = [focus] if focus else []
    if isinstance(stop.origin, GpuThread) and stop.reason is StopReason.EXCEPTION:
        threads.append(stop.origin)
    threads += await _still_resident(
        snapshot, [thread for thread in recent if thread != focus and thread.kernel in kernels]
    )
    warps = await grid.warps(snapshot, focus.kernel, focus.block) if focus else []
    own_warp = next((warp for warp in warps if focus in kernels[warp.leader.kernel].warp_of(warp.leader)), None)
    if own_warp and own_warp.divergent:
        threads += _one_per_other_branch(await grid.lanes(snapshot, own_warp.leader), focus)
    for number in itertools.islice(kernels, limit):
        if not (focus and focus.kernel == number) and (first := await grid.first_thread(snapshot, number)):
            threads.append(first)
    threads += [group.first for group in stop.groups[:limit] if not (focus and group.holds(focus))]
    return threads + [warp.leader for warp in warps if warp is not own_warp]


async def _still_resident(snapshot: Snapshot, threads: list[GpuThread]) -> list[GpuThread]:
    """Each thread is asked about once at a stop, since selecting one takes longer the larger its launch is."""
    is_resident = await _known_residence(snapshot)
    unknown = [thread for thread in threads if thread not in is_resident]
    outcomes = await snapshot.sweep([(Place(thread), ()) for thread in unknown])
    for thread, outcome in zip(unknown, outcomes, strict=True):
        is_resident[thread] = not isinstance(outcome, Unreachable)
    return [thread for thread in threads if is_resident[thread]]


@per_stop
async def _known_residence(snapshot: Snapshot) -> dict[GpuThread, bool]:
    return {}


def _one_per_other_branch(lanes: list[grid.Lane], focus: GpuThread | None) -> list[GpuThread]:
    """Returns the first thread at each pc in the warp, except at the pc of the thread in focus."""
    own_pc = next((lane.pc for lane in lanes if lane.thread == focus), None)
    first_at: dict[int, GpuThread] = {}
    for lane in lanes:
        first_at.setdefault(lane.pc, lane.thread)
    return [thread for pc, thread in first_at.items() if pc != own_pc]
