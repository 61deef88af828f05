"""The range and the mean of an array, and where it has NaNs and infinities."""

from dataclasses import dataclass, field

from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.whole_arrays.numbers import Numbers, Values, in_chunks, readable_part, size_of, widened


@dataclass
class Tally:
    """How many elements are of one kind, and the number of the first."""

    count: int = 0
    first: int | None = None

    def add(self, start: int, is_one: Values) -> None:
        import numpy

        count = int(numpy.count_nonzero(is_one))
        if count and self.first is None:
            self.first = start + int(is_one.argmax())
        self.count += count


@dataclass
class Statistics:
    """The minimum, the maximum and the mean are those of the finite elements, if there are any."""

    read: int = 0  # How many elements these figures cover, from the first on.
    why_no_more: str = ""
    minimum: float | None = None
    maximum: float | None = None
    mean: float | None = None
    nans: Tally = field(default_factory=Tally)
    infinities: Tally = field(default_factory=Tally)

    def add(self, values: Values) -> None:
        import numpy

        start, is_finite = self.read, numpy.isfinite(values)
        self.read += len(values)
        if not is_finite.all():
            self.nans.add(start, numpy.isnan(values))
            self.infinities.add(start, numpy.isinf(values))
            values = values[is_finite]
        if not len(values):
            return
        low, high = values.min().item(), values.max().item()
        self.minimum = low if self.minimum is None else min(self.minimum, low)
        self.maximum = high if self.maximum is None else max(self.maximum, high)
        # The sum of doubles can overflow where their mean can't.
        mean = float(values.mean(dtype=numpy.longdouble if values.itemsize == 8 else numpy.float64))
        share = len(values) / (self.read - self.nans.count - self.infinities.count)
        self.mean = mean * share + (self.mean or 0) * (1 - share)


async def compute(output: Output, array: Numbers) -> Statistics:
    statistics = Statistics()
    async with in_chunks(output, "Reading an array", size_of(array)) as chunks:
        for chunk in chunks:
            values, statistics.why_no_more = await readable_part(array, chunk)
            statistics.add(widened(values))
            if statistics.why_no_more:
                break
    return statistics
