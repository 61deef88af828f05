"""Where two arrays differ."""

from dataclasses import dataclass, field
from typing import Any

from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.values.number_types import FLOAT64, NumberType
from cuda_dap.debugger.values.shapes import indices_of
from cuda_dap.debugger.whole_arrays.numbers import CutShort, Numbers, Values, in_chunks, readable_part, size_of, widened
from cuda_dap.system.errors import CudaDapError


@dataclass(frozen=True)
class Pair:
    """Two arrays with as many elements. As an array itself, it is the first minus the second."""

    first: Numbers
    second: Numbers
    tolerance: float

    def __post_init__(self) -> None:
        shapes = [array.lengths for array in (self.first, self.second)]
        is_one_flat = min(map(len, shapes)) == 1 and size_of(self.first) == size_of(self.second)
        if shapes[0] != shapes[1] and not is_one_flat:
            first, second = (" x ".join(f"{length:,}" for length in shape) for shape in shapes)
            raise CudaDapError(f"The arrays have different shapes: {first} and {second}.")

    @property
    def number(self) -> NumberType:
        return FLOAT64

    @property
    def lengths(self) -> tuple[int, ...]:
        return max(self.first.lengths, self.second.lengths, key=len)

    async def read(self, numbers: "range | Values") -> Values:
        first, second, why = await self.read_both(numbers)
        values = _subtract(first, second).astype("float64")
        if why:
            raise CutShort(why, values)
        return values

    async def read_both(self, numbers: "range | Values") -> tuple[Values, Values, str]:
        """Returns as many elements as both sides can give, and why there are no more."""
        first, why = await readable_part(self.first, numbers)
        second, why_fewer = await readable_part(self.second, numbers[: len(first)])
        return first[: len(second)], second, why_fewer or why


@dataclass(frozen=True)
class Mismatch:
    """One element that differs. `distance` is NaN if only one side is."""

    number: int
    first: float
    second: float
    distance: float


@dataclass
class Differences:
    """`bounds` has for each axis the lowest and the highest index of an element that differs."""

    compared: int = 0
    why_no_more: str = ""
    count: int = 0
    first: Mismatch | None = None
    worst: Mismatch | None = None
    bounds: list[tuple[int, int]] = field(default_factory=list)

    def add(self, pair: Pair, first: Values, second: Values) -> None:
        import numpy

        start, distances = self.compared, abs(_subtract(first, second))
        self.compared += len(first)
        differing = numpy.flatnonzero(~(distances <= pair.tolerance))
        if not len(differing):
            return

        def mismatch(at: int) -> Mismatch:
            return Mismatch(start + at, widened(first)[at].item(), widened(second)[at].item(), float(distances[at]))

        self.count += len(differing)
        self.first = self.first or mismatch(int(differing[0]))
        worst = mismatch(int(distances.argmax()))  # NumPy takes the first NaN for the largest.
        if not self.worst or not (numpy.isnan(self.worst.distance) or worst.distance <= self.worst.distance):
            self.worst = worst
        bounds = [(int(axis.min()), int(axis.max())) for axis in indices_of(start + differing, pair.lengths)]
        earlier = self.bounds or bounds
        self.bounds = [(min(old[0], new[0]), max(old[1], new[1])) for old, new in zip(earlier, bounds, strict=True)]


def _subtract(first: Values, second: Values) -> Values:
    """Gives 0 for two NaNs and for two equal infinities. A double can't hold every integer of 64 bits."""
    import numpy

    is_wide = any(side.dtype.name in ("int64", "uint64") for side in (first, second))
    exact: Any = numpy.longdouble if is_wide else numpy.float64
    first, second = first.astype(exact), second.astype(exact)
    with numpy.errstate(invalid="ignore", over="ignore"):
        return numpy.where((first == second) | (numpy.isnan(first) & numpy.isnan(second)), 0, first - second)


async def compare(output: Output, pair: Pair) -> Differences:
    differences = Differences()
    async with in_chunks(output, "Comparing arrays", size_of(pair)) as chunks:
        for chunk in chunks:
            first, second, differences.why_no_more = await pair.read_both(chunk)
            differences.add(pair, first, second)
            if differences.why_no_more:
                break
    return differences
