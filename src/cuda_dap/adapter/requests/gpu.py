"""Our own requests. They give in one piece what the GPU scope gives node by node."""

from collections import Counter
from collections.abc import Sequence

from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.coords import WARP_SIZE, Dim3, GpuThread, Kernel, Place
from cuda_dap.debugger.core.reading import Printed, Reading
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis.groups import Group
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.stop import Stop
from cuda_dap.debugger.values.parser import parse
from cuda_dap.protocol import cuda
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import wording
from cuda_dap.views.across import values_at


@request("cuda/focus", holds_events=True, ordered=True)
async def focus(session: Session, args: cuda.FocusArguments) -> cuda.FocusBody:
    session.draws_gpu = True
    stop = session.handles.stop
    if args.thread_id:
        return session.threads.describe_focus(session.threads.gpu_thread(args.thread_id))
    current = stop.thread if isinstance(stop.thread, GpuThread) else None
    if args.kernel is not None or args.block or args.thread:
        kernel = await _kernel(stop.snapshot, args.kernel, current)
        current = (
            current if current and current.kernel == kernel.id else await grid.first_thread(stop.snapshot, kernel.id)
        )
        block = Dim3(*args.block) if args.block else current.block if current else Dim3(0)
        if min(*block, *(args.thread or ())) < 0:
            raise CudaDapError("Coordinates can't be negative.")
        if args.thread:
            current = GpuThread(kernel.id, block, Dim3(*args.thread))
        elif not current or block != current.block:
            warps = await grid.warps(stop.snapshot, kernel.id, block)
            current = warps[0].leader if warps else GpuThread(kernel.id, block, Dim3(0))
        await stop.snapshot.read(Place(current))
        session.select(current)
    return session.threads.describe_focus(stop.thread)


async def _kernel(snapshot: Snapshot, number: int | None, focus: GpuThread | None) -> Kernel:
    kernels = await grid.kernels(snapshot)
    wanted = number if number is not None else focus.kernel if focus else next(iter(kernels), None)
    if wanted not in kernels:
        raise CudaDapError("No kernel is running." if wanted is None else f"Kernel {wanted} is not running.")
    return kernels[wanted]


async def _groups(stop: Stop, kernel: Kernel) -> list[Group]:
    return [group for group in await stop.group_threads() if group.kernel == kernel]


@request("cuda/grid", reads_stop=True)
async def describe_grid(session: Session, args: cuda.GridArguments) -> cuda.GridBody:
    session.draws_gpu = True
    stop = session.handles.stop
    snapshot, thread = stop.snapshot, session.threads.gpu_thread(args.thread_id) if args.thread_id else stop.thread
    kernels = [
        cuda.KernelSummary(id=each.id, name=each.name, grid_dim=each.grid, block_dim=each.block)
        for each in (await grid.kernels(snapshot)).values()
    ]
    body = cuda.GridBody(focus=session.threads.describe_focus(thread).focus, kernels=kernels, lines=[], blocks=[])
    if not kernels:
        return body
    kernel = await _kernel(snapshot, args.kernel, thread if isinstance(thread, GpuThread) else None)
    groups = await _groups(stop, kernel)
    body.lines = [cuda.LineSummary(label=each.position, count=each.count, barrier=each.at_barrier) for each in groups]
    counts, firsts = _count_by_block(groups, kernel.block.volume)
    blocks = sorted(counts)
    values = await _values(snapshot, [kernel.thread_at(firsts[block]) for block in blocks], args.expression)
    body.kernel = kernel.id
    for block, value in zip(blocks, values, strict=True):
        summary = cuda.BlockSummary(block=kernel.grid.at(block), lines=sorted(counts[block].items()))
        _set_value(summary, value, args.numbers)
        body.blocks.append(summary)
    return body


def _count_by_block(groups: list[Group], size: int) -> tuple[dict[int, Counter[int]], dict[int, int]]:
    """Returns for each block how many of its threads are in each group, and the rank of its first live thread."""
    counts: dict[int, Counter[int]] = {}
    firsts: dict[int, int] = {}
    for index, group in enumerate(groups):
        for run in group.runs:
            for block in range(run.start // size, run[-1] // size + 1):
                start, end = max(run.start, block * size), min(run.stop, (block + 1) * size)
                counts.setdefault(block, Counter())[index] += end - start
                firsts[block] = min(start, firsts.get(block, start))
    return counts, firsts


@request("cuda/block", reads_stop=True)
async def describe_block(session: Session, args: cuda.BlockArguments) -> cuda.BlockBody:
    snapshot = session.handles.stop.snapshot
    kernel, block = await _kernel(snapshot, args.kernel, None), Dim3(*args.block)
    inside = all(0 <= index < size for index, size in zip(block, kernel.grid, strict=True))
    active = {warp.index: warp.active for warp in await grid.warps(snapshot, kernel.id, block)} if inside else {}
    if not active:
        raise CudaDapError(f"Block {block} is not resident on the GPU.")
    size, start = kernel.block.volume, kernel.rank(GpuThread(kernel.id, block, Dim3(0)))
    threads = [cuda.ThreadSummary(thread=kernel.block.at(rank), state="exited") for rank in range(size)]
    for index, group in enumerate(await _groups(session.handles.stop, kernel)):
        for rank in (
            rank for run in group.runs for rank in range(max(run.start - start, 0), min(run.stop - start, size))
        ):
            is_active = active.get(rank // WARP_SIZE, 0) >> rank % WARP_SIZE & 1
            threads[rank].line = index
            threads[rank].state = "barrier" if group.at_barrier else "active" if is_active else "divergent"
    live = [thread for thread in threads if thread.state != "exited"]
    values = await _values(snapshot, [GpuThread(kernel.id, block, Dim3(*t.thread)) for t in live], args.expression)
    for thread, value in zip(live, values, strict=True):
        _set_value(thread, value, args.numbers)
    return cuda.BlockBody(threads=threads)


async def _values(snapshot: Snapshot, threads: list[GpuThread], expression: str | None) -> Sequence[Reading | None]:
    if not (expression and threads):
        return [None] * len(threads)
    return await values_at(snapshot, [Place(thread) for thread in threads], parse(expression))


def _set_value(summary: cuda.BlockSummary | cuda.ThreadSummary, value: Reading | None, with_number: bool) -> None:
    if value:
        summary.value = wording.describe(value)
    if with_number and isinstance(value, Printed) and value.number is not None:
        summary.number = cuda.as_number(float(value.number))
