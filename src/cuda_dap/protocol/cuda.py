"""Our own requests and events, for clients that draw the GPU. Coordinates are [x, y, z]."""

import math
from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from cuda_dap.protocol.model import Model

Coordinates = tuple[int, int, int]
Number = float | Literal["nan", "inf", "-inf"]  # JSON has no such numbers.

_WITH_NUMBERS = "Whether to give each value as a `number` too."
_FRAME = "A GPU frame. Threads evaluate in their frame of its function, and have no value if they lack one."
_DETAIL = "With `details`: "
_NUMBER = "The value as a number, if that was asked for and it is an integer, a float, a boolean or a pointer."


class GpuFocus(Model):
    """A GPU thread, by its DAP id and by its coordinates."""

    thread_id: int
    kernel: int
    block: Coordinates
    thread: Coordinates


class FocusBody(Model):
    """The GPU thread that the editor has selected."""

    focus: GpuFocus | None = Field(default=None, description="Absent while a host thread is selected.")


class FocusArguments(Model):
    """Moves the editor's selection. Parts that are left out stay as they are; with none, it only reports."""

    thread_id: int | None = Field(default=None, description="Report this thread's coordinates, and move nothing.")
    kernel: int | None = Field(default=None, ge=0)
    block: Coordinates | None = None
    thread: Coordinates | None = Field(
        default=None, description="With another block, its first live thread by default."
    )


class GridArguments(Model):
    """The resident blocks of one kernel."""

    thread_id: int | None = Field(default=None, description="The thread to report as the focus; by default the last.")
    kernel: int | None = Field(default=None, ge=0, description="By default the focus's kernel, or the first.")
    expression: str | None = Field(
        default=None, description="Evaluated in one thread of each block: that of the frame's index, or the first."
    )
    frame_id: int | None = Field(default=None, description=_FRAME)
    numbers: bool = Field(default=False, description=_WITH_NUMBERS)
    details: bool = Field(
        default=False, description="Whether to give the finding, and a thread for each line and block."
    )


class BlockArguments(Model):
    """Every thread of one block."""

    kernel: int = Field(ge=0)
    block: Coordinates
    expression: str | None = Field(
        default=None, description="Evaluated in each thread, by default in its innermost frame."
    )
    frame_id: int | None = Field(default=None, description=_FRAME)
    numbers: bool = Field(default=False, description=_WITH_NUMBERS)


class KernelSummary(Model):
    """A kernel that is running."""

    id: int
    name: str
    grid_dim: Coordinates
    block_dim: Coordinates


class LineSummary(Model):
    """A source line, and how many threads stand at it."""

    label: str
    count: int
    barrier: bool
    block: Coordinates | None = Field(default=None, description=f"{_DETAIL}the block of its first thread.")
    thread: Coordinates | None = Field(default=None, description=f"{_DETAIL}its first thread.")


class BlockSummary(Model):
    """A resident block, and where its threads stand."""

    block: Coordinates
    lines: list[tuple[int, int]] = Field(description="Pairs of an index into `lines` and a count of threads.")
    value: str | None = None
    number: Number | None = Field(default=None, description=_NUMBER)
    rarest: Coordinates | None = Field(default=None, description=f"{_DETAIL}a thread at the first of its `lines`.")
    sampled: Coordinates | None = Field(default=None, description=f"{_DETAIL}the thread that `value` is from.")


class Finding(Model):
    """The hang, the fault or the check that the program has stopped for."""

    title: str
    text: str = Field(description="What more is known, in lines.")
    is_error: bool = Field(description="False after a pause or a watched write, which need not be a bug.")
    focus: GpuFocus | None = Field(default=None, description="The thread to look at, if it is still on the GPU.")
    culprits: list[Coordinates] = Field(description="The threads of that block that are proven to have done it.")


class GridBody(FocusBody):
    """The running kernels, and the resident blocks of one of them."""

    kernels: list[KernelSummary]
    kernel: int | None = None
    lines: list[LineSummary] = Field(description="The kernel's threads by source line, smallest group first.")
    blocks: list[BlockSummary]
    finding: Finding | None = Field(default=None, description=f"{_DETAIL}what the stop has to say, if anything.")


class ThreadSummary(Model):
    """One thread of a block."""

    thread: Coordinates
    state: Literal["active", "divergent", "barrier", "exited"]
    line: int | None = Field(default=None, description="An index into the `lines` of `cuda/grid`.")
    value: str | None = None
    number: Number | None = Field(default=None, description=_NUMBER)


class BlockBody(Model):
    """The threads of one block."""

    threads: list[ThreadSummary] = Field(description="In order: each 32 are a warp.")


class ArrayArguments(Model):
    """An array of numbers, and a window on it. `start`, `count` and `step` have one number for each axis."""

    expression: str = Field(description="As in a watch. `$diff(A, B)` gives A minus B.")
    frame_id: int | None = None
    shape: list[PositiveInt] | None = Field(
        default=None,
        min_length=1,
        max_length=32,
        description="Another shape for its first elements. A pointer needs one.",
    )
    start: list[NonNegativeInt] | None = None
    count: list[NonNegativeInt] | None = Field(default=None, description="By default 100 x 100, or 10,000 in a row.")
    step: list[PositiveInt] | None = None
    extremes: bool = Field(
        default=False,
        description="Whether each value stands for all elements up to the next step: a NaN, or else the largest in "
        "magnitude. Only the last two axes may then have a `count` above 1.",
    )
    statistics: bool = Field(default=True, description="Whether to read the whole array for them.")
    save_to: str | None = Field(
        default=None, description="A .npy file to save the whole array to, as `save-array` does."
    )


class ArrayStatistics(Model):
    """The minimum, the maximum and the mean are those of the finite elements, and absent if there are none."""

    count: int = Field(description="How many elements the figures cover, from the first on.")
    unreadable: str | None = Field(default=None, description="Why they don't cover all.")
    minimum: int | float | None = None
    maximum: int | float | None = None
    mean: float | None = None
    nan_count: int
    first_nan: list[int] | None = None
    infinity_count: int
    first_infinity: list[int] | None = None


class ArrayDifferences(Model):
    """Where the two sides of a `$diff` differ by more than its tolerance."""

    count: int
    compared: int = Field(description="Fewer than the array has, if the rest could not be read.")
    tolerance: Number
    first: list[int] | None = None
    worst: list[int] | None = None
    bounds: list[tuple[int, int]] = Field(description="For each axis, the lowest and the highest index that differs.")


class ArrayBody(Model):
    """An array's shape and statistics, and the values in a window, which is cut at the array's end."""

    type: str = Field(description="By NumPy's name or that of ml_dtypes, such as `int32` or `bfloat16`.")
    shape: list[int]
    start: list[int]
    count: list[int]
    step: list[int]
    values: list[int | Number] = Field(description="With the last axis fastest.")
    unreadable: str | None = Field(default=None, description="Why `values` ends before the window does.")
    statistics: ArrayStatistics | None = None
    differences: ArrayDifferences | None = Field(default=None, description="With the statistics of a `$diff`.")
    saved: str | None = Field(default=None, description="What `saveTo` has done, in words.")


class ReportArguments(Model):
    """The current stop of cuda-gdb's. A stop in Python has no report."""


class ReportBody(FocusBody):
    """What `cuda-dap triage` would say of this stop, and where a client should look."""

    process: dict[str, Any] = Field(description="A `ProcessReport` of triage.schema.json.")
    frame_id: int | None = Field(
        default=None, description="The innermost frame of the user's own code. In a hang, the one that waits or spins."
    )
    related_threads: list[int] = Field(description="Others that have a part in it, such as the second of a race.")


def as_number(number: float) -> Number:
    if math.isnan(number):
        return "nan"
    if math.isinf(number):
        return "inf" if number > 0 else "-inf"
    return number


REQUESTS: dict[str, tuple[type[Model], type[Model]]] = {
    "cuda/focus": (FocusArguments, FocusBody),
    "cuda/grid": (GridArguments, GridBody),
    "cuda/block": (BlockArguments, BlockBody),
    "cuda/array": (ArrayArguments, ArrayBody),
    "cuda/report": (ReportArguments, ReportBody),
}
EVENTS: dict[str, type[Model]] = {"cuda/focusChanged": FocusBody}
