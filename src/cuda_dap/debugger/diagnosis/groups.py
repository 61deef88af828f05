"""A group of GPU threads that stand at one place."""

import os
from dataclasses import dataclass, field, replace
from itertools import groupby

from cuda_dap.debugger.coords import WARP_SIZE, GpuThread, Kernel
from cuda_dap.debugger.diagnosis.waits import AwaitedMbarrier, Wait, WaitKind
from cuda_dap.system.plurals import counted


@dataclass
class Group:
    """The threads of one kernel that stand on one source line, or at one pc where there are no lines."""

    kernel: Kernel
    file: str | None
    line: int | None
    pc: int
    wait: Wait | None = None
    runs: list[range] = field(default_factory=list)  # The threads, by their ranks in the launch.
    inside: str = ""  # The user's helper that the line has called, such as "wait_on at pipe.cu:9".
    held_in: str = ""  # In a hang, the user's function that waits or spins. Its threads may be in one that it calls.
    mbarriers: list[AwaitedMbarrier] = field(default_factory=list)  # Those that its first block waits on.

    @property
    def at_barrier(self) -> bool:
        return bool(self.wait and self.wait.kind is not WaitKind.WARP)

    @property
    def count(self) -> int:
        return sum(map(len, self.runs))

    @property
    def first(self) -> GpuThread:
        return self.kernel.thread_at(min(run.start for run in self.runs))

    @property
    def blocks(self) -> set[int]:
        return self.kernel.blocks_of(self.runs)

    def holds(self, thread: GpuThread) -> bool:
        rank = self.kernel.rank(thread)
        return thread.kernel == self.kernel.id and any(rank in run for run in self.runs)

    def waits_at(self, kind: WaitKind) -> bool:
        return bool(self.wait and self.wait.kind is kind)

    def in_blocks(self, blocks: set[int]) -> "Group":
        """Returns the part of the group that is in the blocks of these ranks."""
        size, runs = self.kernel.block.volume, []
        for run in self.runs:
            for block in self.kernel.blocks_of([run]) & blocks:
                runs.append(range(max(run.start, block * size), min(run.stop, (block + 1) * size)))
        return replace(self, runs=runs)

    def shares_a_block_with(self, other: "Group") -> bool:
        return self.kernel == other.kernel and bool(self.blocks & other.blocks)

    @property
    def position(self) -> str:
        return f"{os.path.basename(self.file)}:{self.line}" if self.file else f"{self.pc:#x}"

    @property
    def description(self) -> str:
        count, blocks = self.count, len(self.blocks)
        text = counted(count, "thread")
        if blocks > 1:
            text += f" (1 in each of {blocks:,} blocks)" if count == blocks else f" in {blocks:,} blocks"
        if self.wait:
            text += f", waiting {self.wait.kind.value}"
        return f"{text}, inside {self.inside}" if self.inside else text


def same_in_each_block(groups: list[Group]) -> str | None:
    """Returns words such as "thread 37 of every block", if the groups hold the same few threads of several blocks."""
    kernel, size = groups[0].kernel, groups[0].kernel.block.volume
    blocks = set().union(*(group.blocks for group in groups))
    each, rest = divmod(sum(group.count for group in groups), len(blocks))
    if len(blocks) < 2 or rest or each == size or any(group.kernel != kernel for group in groups):
        return None
    runs = [run for group in groups for run in group.runs]
    first, last = min(run.start % size for run in runs), max(run.start % size + len(run) - 1 for run in runs)
    if last - first + 1 != each:
        return None
    is_one_row = kernel.block.x == size
    names = [str(rank if is_one_row else kernel.block.at(rank)) for rank in (first, last)]
    threads = f"thread {names[0]}" if each == 1 else f"threads {names[0]} to {names[1]}"
    is_whole_grid = kernel.is_grid_known and len(blocks) == kernel.grid.volume
    return f"{threads} of every block" if is_whole_grid else f"{threads} of each of {len(blocks):,} blocks"


def by_warp(kernel: Kernel, ranks: list[range]) -> list[range]:
    """Splits runs of threads at the ends of their warps."""
    size, parts = kernel.block.volume, []
    for run in ranks:
        for _, members in groupby(run, lambda rank: (rank // size, rank % size // WARP_SIZE)):
            warp = list(members)
            parts.append(range(warp[0], warp[-1] + 1))
    return parts
