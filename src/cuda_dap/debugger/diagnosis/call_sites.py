"""Groups a hung kernel's threads by the user's own call sites.

The line of a helper such as `wait_on` says little, since every stage of a pipeline calls it. So each thread is put on
the innermost of the user's lines that tells it from other threads. A spin loop counts as one line, since it is by
chance that a thread is caught on one of its lines and not on another.
"""

from dataclasses import dataclass

from cuda_dap.binary import sass_flow
from cuda_dap.binary.sass import INSTRUCTION_BYTES
from cuda_dap.debugger.coords import Kernel, Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import waits
from cuda_dap.debugger.diagnosis.groups import Group, by_warp
from cuda_dap.debugger.diagnosis.waits import Wait, WaitKind
from cuda_dap.debugger.state import disassembly, frames, sass_prefetch
from cuda_dap.debugger.state.frame_model import Corrections, Frame, at_line_of

Line = tuple[str | None, int]

_DEEPEST_STACK = 32
_MOST_ANALYSED = 256  # Threads on more instructions than this are at work, and each one would cost a stack.


@dataclass(frozen=True)
class _Site:
    """Threads that have the same calls on their stacks."""

    ranks: list[range]
    calls: list[Frame]  # The user's own, the outermost first. If there are none, it is the innermost of all.
    wait: Wait | None

    @property
    def lines(self) -> tuple[Line, ...]:
        return tuple((frame.file, frame.line if frame.file else frame.pc) for frame in self.calls)


def is_worthwhile(ranks_by_pc: dict[int, list[range]]) -> bool:
    return len(ranks_by_pc) <= _MOST_ANALYSED


async def group(
    snapshot: Snapshot, kernel: Kernel, corrections: Corrections, ranks_by_pc: dict[int, list[range]]
) -> list[Group]:
    sites = []
    for pc, ranks in ranks_by_pc.items():
        for part in await _by_callers(snapshot, kernel, ranks):
            sites.append(await _site_of(snapshot, kernel, corrections, pc, part))
    paths = {site.lines for site in sites}
    groups: dict[object, Group] = {}
    for site in sites:
        depth = _telling_depth(site, paths)
        call, innermost = site.calls[depth], site.calls[-1]
        new = Group(kernel, call.file, call.line or None, call.pc, site.wait, held_in=innermost.function)
        if call is not innermost and innermost.file:
            new.inside = f"{symbols.without_parameters(innermost.function)}{at_line_of(innermost)}"
        groups.setdefault((site.lines[depth], site.wait, new.inside), new).runs += site.ranks
    for each in groups.values():
        if each.waits_at(WaitKind.MBARRIER):
            each.mbarriers = await _mbarriers_of(snapshot, corrections, each)
    return list(groups.values())


async def _by_callers(snapshot: Snapshot, kernel: Kernel, ranks: list[range]) -> list[list[range]]:
    """Splits the threads at one pc by their callers. In the kernel's own function, the pc says it all."""
    first = await frames.rows(snapshot, kernel.thread_at(ranks[0].start))
    if len({row.get("addr") for row in first}) == 1:
        return [ranks]
    warps = by_warp(kernel, ranks)
    listing = [f"-stack-list-frames --no-frame-filters 0 {_DEEPEST_STACK}"]
    outcomes = await snapshot.sweep([(Place(kernel.thread_at(warp.start)), listing) for warp in warps])
    parts: dict[str, list[range]] = {}
    for warp, outcome in zip(warps, outcomes, strict=True):
        parts.setdefault("" if isinstance(outcome, Unreachable) else outcome[0].body, []).append(warp)
    return list(parts.values())


async def _site_of(snapshot: Snapshot, kernel: Kernel, corrections: Corrections, pc: int, ranks: list[range]) -> _Site:
    thread = kernel.thread_at(ranks[0].start)
    stack = await frames.stack(snapshot, thread, corrections)
    await sass_prefetch.prefetch_all(snapshot, [frame.pc for frame in stack])
    if waits.is_in_grid_sync(stack):
        wait: Wait | None = Wait(WaitKind.GRID)
    elif barrier := corrections.barriers.get((kernel.id, pc)):
        wait = waits.at_block_barrier((await disassembly.sass(snapshot, Place(thread), barrier)).get(barrier))
    else:
        stack = await waits.without_helper_of_wait(snapshot, stack)
        wait = await waits.find(snapshot, thread, stack)
        if not wait or wait.kind is WaitKind.MBARRIER:
            stack = await _at_end_of_spin_loop(snapshot, stack, is_in_top_frame=wait is not None)
    return _Site(ranks, [frame for frame in reversed(stack) if frame.is_users] or stack[:1], wait)


async def _at_end_of_spin_loop(snapshot: Snapshot, stack: list[Frame], is_in_top_frame: bool) -> list[Frame]:
    """Returns the stack as it is at the jump back of the innermost loop around the thread, if that loop only spins."""
    thread = stack[0].place.thread
    for index, frame in enumerate(stack[:1] if is_in_top_frame else stack):
        address = frame.pc if frame.pc == stack[0].pc else frame.pc - INSTRUCTION_BYTES
        loop = sass_flow.loop_around(await disassembly.sass(snapshot, Place(thread), address), address)
        if not loop:
            continue
        if any(each.is_barrier or "MMA" in each.opcode for each in loop):
            break
        plain = [each for each in stack[index:] if not each.inlined]
        moved, replaced = await frames.moved_to(snapshot, plain, loop[-1].address)
        return [*moved, *stack[stack.index(plain[replaced - 1], index) + 1 :]]
    return stack


def _telling_depth(site: _Site, paths: set[tuple[Line, ...]]) -> int:
    """Returns the innermost call at which other threads of the kernel have gone another way."""
    own = site.lines
    for depth in reversed(range(len(own))):
        siblings = [other[depth] for other in paths if len(other) > depth and other[:depth] == own[:depth]]
        if any(line != own[depth] for line in siblings):
            return depth
    # All threads are at one place. If they wait in a helper, its caller says more.
    return max(len(own) - 2, 0) if site.wait else len(own) - 1


async def _mbarriers_of(snapshot: Snapshot, corrections: Corrections, group: Group) -> list[waits.AwaitedMbarrier]:
    """Returns the mbarriers that the group's first block waits on. Its warps may be at different stages."""
    kernel, found = group.kernel, []
    end = (min(group.blocks) + 1) * kernel.block.volume
    for warp in by_warp(kernel, [range(run.start, min(run.stop, end)) for run in group.runs]):
        thread = kernel.thread_at(warp.start)
        found.append(await waits.awaited_mbarrier(snapshot, thread, await frames.stack(snapshot, thread, corrections)))
    return list(dict.fromkeys(filter(None, found)))
