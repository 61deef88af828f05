"""Our own requests, for clients that draw the GPU."""

from cuda_dap.adapter import gpu_pictures
from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.coords import Dim3, GpuThread, Kernel, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid
from cuda_dap.protocol import cuda
from cuda_dap.system.errors import CudaDapError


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
    if args.details:
        body.finding = gpu_pictures.describe_finding(stop, session.threads)
    if not kernels:
        return body
    kernel = await _kernel(snapshot, args.kernel, thread if isinstance(thread, GpuThread) else None)
    body.kernel = kernel.id
    body.lines = gpu_pictures.describe_lines(await gpu_pictures.groups_of(stop, kernel), args.details)
    body.blocks = await gpu_pictures.describe_blocks(stop, kernel, _heat_map(session, args), args.details)
    return body


@request("cuda/block", reads_stop=True)
async def describe_block(session: Session, args: cuda.BlockArguments) -> cuda.BlockBody:
    stop = session.handles.stop
    kernel = await _kernel(stop.snapshot, args.kernel, None)
    threads = await gpu_pictures.describe_threads(stop, kernel, Dim3(*args.block), _heat_map(session, args))
    return cuda.BlockBody(threads=threads)


def _heat_map(session: Session, args: cuda.GridArguments | cuda.BlockArguments) -> gpu_pictures.HeatMap:
    frame = session.handles.place(args.frame_id) if args.frame_id else None
    return gpu_pictures.HeatMap(args.expression, frame, args.numbers)
