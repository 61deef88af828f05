"""The answers to `cuda/grid` and `cuda/block`: in one piece, what the GPU scope gives node by node."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from cuda_dap.adapter.threads import ThreadIds
from cuda_dap.debugger.coords import WARP_SIZE, Dim3, GpuThread, Kernel, Place
from cuda_dap.debugger.core.reading import Printed, Reading
from cuda_dap.debugger.diagnosis import verdict
from cuda_dap.debugger.diagnosis.groups import Group
from cuda_dap.debugger.state import grid, lanes
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.debugger.values.parser import parse
from cuda_dap.protocol import cuda
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import wording
from cuda_dap.views.across import values_at


@dataclass(frozen=True)
class HeatMap:
    """What to evaluate in the threads of a picture. Without a frame, each thread uses its innermost one."""

    expression: str | None
    frame: Place | None
    with_numbers: bool


@dataclass
class _Block:
    """The threads of one block, by the index of their group."""

    counts: Counter[int] = field(default_factory=Counter)
    runs: list[range] = field(default_factory=list)  # The smallest group's come first.

    def rank_to_sample(self, wanted: int | None) -> int:
        if wanted is not None and any(wanted in run for run in self.runs):
            return wanted
        return min(run.start for run in self.runs)


async def groups_of(stop: Stop, kernel: Kernel) -> list[Group]:
    return [group for group in await stop.group_threads() if group.kernel == kernel]


def describe_finding(stop: Stop, ids: ThreadIds) -> cuda.Finding | None:
    """Returns what the stop has to say, if it is more than that a breakpoint or a step was reached."""
    title, _, text = (stop.text or "").partition("\n")
    if stop.may_hang and (headline := verdict.headline(stop.groups)):
        title, text = headline, stop.text or ""
    if not title:
        return None
    is_error = stop.reason is StopReason.EXCEPTION
    has_done_it = is_error or stop.reason is StopReason.DATA_BREAKPOINT
    culprits = stop.fault.guilty if stop.fault else [stop.origin] if has_done_it else []
    return cuda.Finding(
        title=title,
        text=text,
        is_error=is_error,
        focus=ids.describe_focus(stop.origin).focus,
        culprits=[thread.thread for thread in culprits if isinstance(thread, GpuThread)],
    )


def describe_lines(groups: list[Group], with_details: bool) -> list[cuda.LineSummary]:
    lines = []
    for group in groups:
        line = cuda.LineSummary(label=group.position, count=group.count, barrier=group.at_barrier)
        if with_details:
            line.block, line.thread = group.first.block, group.first.thread
        lines.append(line)
    return lines


async def describe_blocks(stop: Stop, kernel: Kernel, heat_map: HeatMap, with_details: bool) -> list[cuda.BlockSummary]:
    size, model = kernel.block.volume, _frame_in(kernel, heat_map)
    blocks = dict(sorted(_by_block(await groups_of(stop, kernel), size).items()))
    # The thread with the user's own index is the likeliest to have the user's variables.
    index = kernel.block.rank(model.thread.thread) if model and isinstance(model.thread, GpuThread) else None
    sampled = [
        kernel.thread_at(block.rank_to_sample(None if index is None else rank * size + index))
        for rank, block in blocks.items()
    ]
    values = await _values(stop, kernel, sampled, heat_map)
    summaries = []
    for block, thread, value in zip(blocks.values(), sampled, values, strict=True):
        summary = cuda.BlockSummary(block=thread.block, lines=sorted(block.counts.items()))
        _set_value(summary, value, heat_map)
        if with_details:
            summary.rarest, summary.sampled = kernel.thread_at(block.runs[0].start).thread, thread.thread
        summaries.append(summary)
    return summaries


def _by_block(groups: list[Group], size: int) -> dict[int, _Block]:
    blocks: dict[int, _Block] = {}
    for index, group in enumerate(groups):
        for run in sorted(group.runs, key=lambda run: run.start):
            for rank in range(run.start // size, run[-1] // size + 1):
                part = range(max(run.start, rank * size), min(run.stop, (rank + 1) * size))
                block = blocks.setdefault(rank, _Block())
                block.counts[index] += len(part)
                block.runs.append(part)
    return blocks


async def describe_threads(stop: Stop, kernel: Kernel, block: Dim3, heat_map: HeatMap) -> list[cuda.ThreadSummary]:
    is_inside = all(0 <= index < size for index, size in zip(block, kernel.grid, strict=True))
    warps = await grid.warps(stop.snapshot, kernel.id, block) if is_inside else []
    if not warps:
        raise CudaDapError(f"Block {block} is not resident on the GPU.")
    active = {warp.index: warp.active for warp in warps}
    size, start = kernel.block.volume, kernel.rank(GpuThread(kernel.id, block, Dim3(0)))
    threads = [cuda.ThreadSummary(thread=kernel.block.at(rank), state="exited") for rank in range(size)]
    for index, group in enumerate(await groups_of(stop, kernel)):
        for run in group.runs:
            for rank in range(max(run.start - start, 0), min(run.stop - start, size)):
                is_active = active.get(rank // WARP_SIZE, 0) >> rank % WARP_SIZE & 1
                threads[rank].line = index
                threads[rank].state = "barrier" if group.at_barrier else "active" if is_active else "divergent"
    live = [thread for thread in threads if thread.state != "exited"]
    values = await _values(stop, kernel, [GpuThread(kernel.id, block, Dim3(*each.thread)) for each in live], heat_map)
    for thread, value in zip(live, values, strict=True):
        _set_value(thread, value, heat_map)
    return threads


def _frame_in(kernel: Kernel, heat_map: HeatMap) -> Place | None:
    frame = heat_map.frame
    return frame if frame and isinstance(frame.thread, GpuThread) and frame.thread.kernel == kernel.id else None


async def _values(stop: Stop, kernel: Kernel, threads: list[GpuThread], heat_map: HeatMap) -> Sequence[Reading | None]:
    if not (heat_map.expression and threads):
        return [None] * len(threads)
    expression, model = parse(heat_map.expression), _frame_in(kernel, heat_map)
    if not model:
        return await values_at(stop.snapshot, [Place(thread) for thread in threads], expression)
    places = await lanes.same_frame_in(stop.snapshot, model, threads)
    # With the user's own frame among them, there is an error only if the expression fails there too.
    asked = list(dict.fromkeys([model, *filter(None, places)]))
    by_place = dict(zip(asked, await values_at(stop.snapshot, asked, expression), strict=True))
    return [by_place[place] if place else None for place in places]


def _set_value(summary: cuda.BlockSummary | cuda.ThreadSummary, value: Reading | None, heat_map: HeatMap) -> None:
    if value:
        summary.value = wording.describe(value)
    if heat_map.with_numbers and isinstance(value, Printed) and value.number is not None:
        summary.number = cuda.as_number(float(value.number))
