"""Reads the elements of an array that lie in memory at any distances, in few reads."""

from abc import ABC, abstractmethod

from cuda_dap.debugger.values.number_types import NumberType
from cuda_dap.debugger.values.shapes import Shape
from cuda_dap.debugger.whole_arrays.numbers import CutShort, Values
from cuda_dap.system.limits import MIB

_LARGEST_READ = 16 * MIB
_LARGEST_GAP = 64 * 1024  # Reading this many bytes that nobody wants costs about as much as one more command.


class Strided(ABC):
    """An array of numbers whose memory a subclass can read."""

    number: NumberType
    shape: Shape

    @abstractmethod
    async def _run(self, first: int, count: int) -> Values:
        """Returns elements that follow one another, or as many of them as can be read."""

    @abstractmethod
    async def _why_unreadable(self, offset: int) -> str: ...

    async def _runs(self, spans: list[tuple[int, int]], start: int) -> list[Values]:
        """Reads the span at `start`, a first element and a count. A subclass may read some that follow with it."""
        return [await self._run(*spans[start])]

    @property
    def lengths(self) -> tuple[int, ...]:
        return self.shape.lengths

    async def read(self, numbers: "range | Values") -> Values:
        import numpy

        if isinstance(numbers, range) and self.shape.is_packed:
            first = self.shape.start + numbers.start
            values = await self._run(first, len(numbers))
            if len(values) < len(numbers):
                raise CutShort(await self._why_unreadable(first + len(values)), values)
            return values
        listed = numpy.arange(numbers.start, numbers.stop) if isinstance(numbers, range) else numbers
        return await self._gather(self.shape.offset(listed))

    async def _gather(self, offsets: Values) -> Values:
        """Reads the elements in the order of their addresses, and those that are close together at once."""
        import numpy

        values, is_read = numpy.zeros(len(offsets), self.number.dtype), numpy.zeros(len(offsets), bool)
        order = numpy.argsort(offsets, kind="stable")
        ordered = offsets[order] * self.number.size
        is_far = (numpy.diff(ordered) > _LARGEST_GAP) | (numpy.diff(ordered // _LARGEST_READ) > 0)
        groups = numpy.split(order, numpy.flatnonzero(is_far) + 1) if len(offsets) else []
        spans = [(int(offsets[group[0]]), int(offsets[group[-1]] - offsets[group[0]]) + 1) for group in groups]
        done = 0
        while done < len(groups):
            runs = await self._runs(spans, done)
            for group, (first, _), run in zip(
                groups[done : done + len(runs)], spans[done : done + len(runs)], runs, strict=True
            ):
                found = group[offsets[group] - first < len(run)]
                values[found], is_read[found] = run[offsets[found] - first], True
            done += len(runs)
            if not len(runs[-1]):
                break
        if not is_read.all():
            count = int(numpy.argmin(is_read))
            raise CutShort(await self._why_unreadable(int(offsets[count])), values[:count])
        return values
