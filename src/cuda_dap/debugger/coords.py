"""Names for threads and frames. Focus is passed around as one of these values."""

import re
from dataclasses import dataclass
from typing import NamedTuple

WARP_SIZE = 32


class Dim3(NamedTuple):
    """The size of a grid or block, or an index into one."""

    x: int
    y: int = 0
    z: int = 0

    @classmethod
    def parse(cls, text: str) -> "Dim3":
        return cls(*map(int, re.findall(r"\d+", text)[:3]))

    def __str__(self) -> str:
        return f"({self.x},{self.y},{self.z})"

    @property
    def volume(self) -> int:
        return self.x * self.y * self.z

    def rank(self, index: "Dim3") -> int:
        """Returns the position of `index` in a grid or block of this size. x counts fastest, then y, then z."""
        return (index.z * self.y + index.y) * self.x + index.x

    def at(self, rank: int) -> "Dim3":
        """Returns the index at a position in a grid or block of this size. It is the inverse of `rank`."""
        return Dim3(rank % self.x, rank // self.x % self.y, rank // (self.x * self.y))


@dataclass(frozen=True)
class HostThread:
    """A CPU thread, by cuda-gdb's number."""

    id: int

    def __str__(self) -> str:
        return f"host thread {self.id}"


@dataclass(frozen=True)
class GpuThread:
    """A thread of a kernel, by its block and its index in that block."""

    kernel: int
    block: Dim3
    thread: Dim3

    @classmethod
    def from_focus(cls, focus: dict[str, str]) -> "GpuThread":
        return cls(int(focus["kernel"]), Dim3.parse(focus["blockIdx"]), Dim3.parse(focus["threadIdx"]))

    def __str__(self) -> str:
        return f"block {self.block} thread {self.thread}"

    def sibling(self, thread: Dim3) -> "GpuThread":
        """Returns another thread of the same block."""
        return GpuThread(self.kernel, self.block, thread)


@dataclass(frozen=True)
class RecordedThread:
    """A thread that is gone, and of which only a stack was recorded. `why` says so when more is asked of it."""

    name: str
    why: str

    def __str__(self) -> str:
        return self.name


Thread = HostThread | GpuThread | RecordedThread


@dataclass(frozen=True)
class Place:
    """A frame of a thread, by cuda-gdb's level."""

    thread: Thread
    level: int = 0


@dataclass(frozen=True)
class Kernel:
    """One launch of a kernel."""

    id: int
    name: str
    device: int
    grid_id: int
    grid: Dim3
    block: Dim3
    status: str
    parent: int | None
    is_grid_known: bool = True  # If not, `grid` only just holds the resident blocks.
    is_parent_known: bool = True  # cuda-gdb 13.5 no longer says who has launched a kernel.

    @classmethod
    def from_row(cls, row: dict[str, str]) -> "Kernel":
        parent = row.get("parent", "-")
        return cls(
            id=int(row["kernel"]),
            # For a live process, cuda-gdb prints garbled MI where the arguments belong.
            name=row["invocation"].partition("(,args=")[0].removesuffix("()"),
            device=int(row["device"]),
            grid_id=int(row["grid"]),
            grid=Dim3.parse(row["gridDim"]),
            block=Dim3.parse(row["blockDim"]),
            status=row["status"],
            parent=int(parent) if parent.isdigit() else None,
            is_parent_known="parent" in row,
        )

    @property
    def launch(self) -> str:
        grid = self.grid if self.is_grid_known else f"at least {self.grid}"
        return f"{self.name}<<<{grid}, {self.block}>>>"

    def thread_at(self, rank: int) -> GpuThread:
        block, thread = divmod(rank, self.block.volume)
        return GpuThread(self.id, self.grid.at(block), self.block.at(thread))

    def rank(self, thread: GpuThread) -> int:
        """Returns a thread's position among all threads of the launch, counted block by block."""
        return self.grid.rank(thread.block) * self.block.volume + self.block.rank(thread.thread)

    def blocks_of(self, ranks: list[range]) -> set[int]:
        """Returns the ranks of the blocks that hold the threads of these ranks."""
        size = self.block.volume
        return {block for run in ranks for block in range(run.start // size, run[-1] // size + 1)}

    def warp_of(self, thread: GpuThread) -> list[GpuThread]:
        """Returns every thread that this thread's warp started with, in the order of their lanes."""
        first = self.block.rank(thread.thread) // WARP_SIZE * WARP_SIZE
        ranks = range(first, min(first + WARP_SIZE, self.block.volume))
        return [thread.sibling(self.block.at(rank)) for rank in ranks]
