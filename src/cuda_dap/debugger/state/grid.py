"""Lists kernels, blocks, warps and lanes. The commands never use the filter `all`, which cuda-gdb 13.0 refuses."""

import re
from dataclasses import dataclass, replace

from cuda_dap.debugger.coords import WARP_SIZE, Dim3, GpuThread, Kernel, Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.core.symbols import tidy_name
from cuda_dap.system.errors import CudaDapError

WarpKey = tuple[int, Dim3, int]  # A warp's kernel, its block, and its index in the block.


@dataclass(frozen=True)
class Warp:
    """A resident warp. `active` and `divergent` are masks of its lanes."""

    leader: GpuThread  # Its first active lane.
    index: int  # Its position in the block. cuda-gdb's own warp number is a hardware slot instead.
    active: int
    divergent: int
    pc: int

    @property
    def key(self) -> WarpKey:
        return self.leader.kernel, self.leader.block, self.index

    def active_threads(self, kernel: Kernel) -> list[GpuThread]:
        return [thread for lane, thread in enumerate(kernel.warp_of(self.leader)) if self.active >> lane & 1]


@dataclass(frozen=True)
class Lane:
    """One thread of a warp that has not exited."""

    number: int
    thread: GpuThread
    active: bool
    pc: int
    exception: str | None


@dataclass(frozen=True)
class ThreadRun:
    """Consecutive threads at one pc. A run can cross blocks."""

    ranks: range
    pc: int
    file: str
    line: int


@per_stop
async def kernels(snapshot: Snapshot) -> dict[int, Kernel]:
    if not snapshot.debuggee.uses_cuda:
        return {}
    rows = (await snapshot.ask(None, "-cuda-info-kernels")).rows()
    found = [await _kernel_of(snapshot, row) for row in rows]
    return {kernel.id: kernel for kernel in sorted(found, key=lambda kernel: kernel.id)}


async def _kernel_of(snapshot: Snapshot, row: dict[str, str]) -> Kernel:
    """Driver 580 gives a cooperative launch a grid of one block. Running on several SMs shows that to be wrong."""
    launch = Kernel.from_row(row)
    launch = replace(launch, name=tidy_name(launch.name))
    if launch.name == "<internal>":  # The driver hides the names of NVIDIA's own kernels, such as OptiX's.
        is_optix = any("libnvoptix" in path for path in snapshot.debuggee.libraries)
        launch = replace(launch, name="OptiX launch" if is_optix else "NVIDIA's kernel")
    if launch.grid.volume > 1 or int(row["sms_mask"], 16).bit_count() < 2:
        return launch
    rows = (await snapshot.ask(None, f"-cuda-info-blocks kernel {launch.id}")).rows()
    corners = [Dim3.parse(block[key]) for block in rows for key in ("from", "to", "blockIdx") if key in block]
    size = Dim3(*(max(indices) + 1 for indices in zip(*corners, strict=True)))
    return replace(launch, grid=size, is_grid_known=False)


async def kernel(snapshot: Snapshot, number: int) -> Kernel:
    """Returns a kernel launch by its number. Its name and shape never change, so cuda-gdb is asked only once."""
    known = snapshot.debuggee.launches
    if number not in known:
        running = await kernels(snapshot)
        known.clear()
        known.update(running)
    if number not in known:
        raise CudaDapError(f"Kernel {number} is not running.")
    return known[number]


@per_stop
async def blocks(snapshot: Snapshot, number: int) -> list[range]:
    """Returns the resident blocks, as ranges of their ranks in the grid."""
    size = (await kernel(snapshot, number)).grid
    rows = (await snapshot.ask(None, f"-cuda-info-blocks kernel {number}")).rows()
    starts = [size.rank(Dim3.parse(row.get("from") or row["blockIdx"])) for row in rows]
    return [range(start, start + int(row.get("count", 1))) for start, row in zip(starts, rows, strict=True)]


@per_stop
async def warps(snapshot: Snapshot, number: int, block: Dim3 | None = None) -> list[Warp]:
    return await _warps(snapshot, f"kernel {number}" + (f" block {block}" if block else ""))


async def warps_on_sm(snapshot: Snapshot, device: int, sm: int) -> list[Warp]:
    return await _warps(snapshot, f"device {device} sm {sm}")


async def _warps(snapshot: Snapshot, selection: str) -> list[Warp]:
    found = []
    for row in (await snapshot.ask(None, f"-cuda-info-warps {selection}")).rows():
        if row["kernel"].isdigit() and row["threadIdx"].startswith("("):
            leader = GpuThread.from_focus(row)
            launch = await kernel(snapshot, leader.kernel)
            masks = int(row["active_lanes_mask"], 16), int(row["divergent_lanes_mask"], 16)
            index = launch.block.rank(leader.thread) // WARP_SIZE
            found.append(Warp(leader, index, *masks, int(row["active_physical_pc"], 16)))
    return sorted(found, key=lambda warp: (warp.leader.kernel, warp.leader.block[::-1], warp.index))


@per_stop
async def lanes(snapshot: Snapshot, thread: GpuThread) -> list[Lane]:
    """Returns the lanes of a thread's warp that have not exited."""
    return [
        Lane(
            number=int(row["lane"]),
            thread=thread.sibling(Dim3.parse(row["threadIdx"])),
            active=row["state"] == "active",
            pc=int(row["physical_pc"], 16),
            exception=None if row["exception"] == "None" else row["exception"],
        )
        for row in (await snapshot.ask(Place(thread), "-cuda-info-lanes")).rows()
        if row["threadIdx"].startswith("(")
    ]


async def pc_of(snapshot: Snapshot, thread: GpuThread) -> int:
    """Returns a thread's pc. It asks for the lanes of each warp only once."""
    warp = await snapshot.remember((pc_of, await warp_key(snapshot, thread)), lambda: lanes(snapshot, thread))
    return next((lane.pc for lane in warp if lane.thread == thread), 0)


@per_stop
async def thread_runs(snapshot: Snapshot, number: int) -> list[ThreadRun]:
    launch = await kernel(snapshot, number)
    runs = []
    for row in (await snapshot.ask(None, f"-cuda-info-threads kernel {number}")).rows():
        # `set cuda coalescing off` changes the columns.
        block, thread = (Dim3.parse(row.get(f"from_{key}") or row[key]) for key in ("blockIdx", "threadIdx"))
        start = launch.rank(GpuThread(number, block, thread))
        ranks = range(start, start + int(row.get("count", 1)))
        runs.append(ThreadRun(ranks, int(row["virtual_pc"], 16), row["filename"], int(row["line"])))
    return runs


async def first_thread(snapshot: Snapshot, number: int) -> GpuThread | None:
    if resident := await blocks(snapshot, number):
        block = (await kernel(snapshot, number)).grid.at(resident[0].start)
        return next((warp.leader for warp in await warps(snapshot, number, block)), None)
    return None


async def warp_key(snapshot: Snapshot, thread: GpuThread) -> WarpKey:
    rank = (await kernel(snapshot, thread.kernel)).block.rank(thread.thread)
    return thread.kernel, thread.block, rank // WARP_SIZE


async def any_thread(snapshot: Snapshot) -> GpuThread | None:
    """Returns the first resident thread of any kernel."""
    for number in await kernels(snapshot):
        if thread := await first_thread(snapshot, number):
            return thread
    return None


async def hardware(snapshot: Snapshot, thread: GpuThread) -> dict[str, str]:
    """Returns where a thread runs: its `device`, `sm`, `warp` and `lane`."""
    reply = await snapshot.ask(Place(thread), "-cuda-focus-query device sm warp lane")
    # cuda-gdb 12.4 answers in plain words, and later versions with MI fields.
    return dict(re.findall(r'(device|sm|warp|lane)[ ="]+(\d+)', reply.body))


async def table(snapshot: Snapshot, name: str, thread: GpuThread | None = None) -> list[dict[str, str]]:
    """Returns the rows of any `info cuda` table as cuda-gdb gives them, or none if this cuda-gdb lacks the table."""
    (reply,) = await snapshot.read(Place(thread) if thread else None, f"-cuda-info-{name}")
    return reply.rows() if reply.ok else []
