"""Where the elements of an array of any number of dimensions lie. This is arithmetic alone."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

# An integer, or a NumPy array of them: the same arithmetic serves for one element and for millions.
Indices = Any


@dataclass(frozen=True)
class Step:
    """A number of places, and the distance between them in elements."""

    count: int
    stride: int


@dataclass(frozen=True)
class Axis:
    """One dimension. CuTe folds several steps into one, and then the first of them varies fastest."""

    steps: tuple[Step, ...]

    @property
    def length(self) -> int:
        return math.prod(step.count for step in self.steps)

    def offset(self, index: Indices) -> Indices:
        offset = index * 0
        for step in self.steps[:-1]:
            offset, index = offset + index % step.count * step.stride, index // step.count
        return offset + index * self.steps[-1].stride


@dataclass(frozen=True)
class Swizzle:
    """CuTe's permutation of offsets, which flips `bits` bits above the lowest `base` by those `shift` higher up."""

    bits: int
    base: int
    shift: int
    origin: int = 0  # Offsets count from here, if it is addresses that are permuted.

    def apply(self, offset: Indices) -> Indices:
        position = offset + self.origin
        mask = ((1 << self.bits) - 1) << self.base
        return (position ^ (position >> self.shift) & mask) - self.origin


@dataclass(frozen=True)
class Shape:
    """The axes of an array, and the offset of its first element. Elements are numbered with the last axis fastest."""

    axes: tuple[Axis, ...]
    start: int = 0
    swizzle: Swizzle | None = None

    @classmethod
    def strided(cls, lengths: Sequence[int], strides: Sequence[int]) -> "Shape":
        return cls(tuple(Axis((Step(*pair),)) for pair in zip(lengths, strides, strict=True)))

    @classmethod
    def packed(cls, *lengths: int) -> "Shape":
        """Returns the shape of an array of C's."""
        return cls.strided(lengths, [math.prod(lengths[axis + 1 :]) for axis in range(len(lengths))])

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(axis.length for axis in self.axes)

    @property
    def size(self) -> int:
        return math.prod(self.lengths)

    @property
    def is_packed(self) -> bool:
        """Whether the elements follow one another in memory in the order of their numbers."""
        return self.axes == Shape.packed(*self.lengths).axes and not self.swizzle

    def part(self, indices: Sequence[int | None]) -> "Shape":
        """Returns the shape that is left once the first axes have these indices. None keeps an axis."""
        chosen = [*indices, *[None] * (len(self.axes) - len(indices))]
        pairs = list(zip(self.axes, chosen, strict=True))
        start = self.start + sum(axis.offset(index) for axis, index in pairs if index is not None)
        return replace(self, axes=tuple(axis for axis, index in pairs if index is None), start=start)

    def of_blocks(self, lengths: Sequence[int]) -> "Shape":
        """Returns the shape in smaller elements, where each of its own is an array of C's with these lengths."""
        size = math.prod(lengths)
        outer = [Axis(tuple(Step(step.count, step.stride * size) for step in axis.steps)) for axis in self.axes]
        return replace(self, axes=(*outer, *Shape.packed(*lengths).axes), start=self.start * size)

    def offset(self, number: Indices) -> Indices:
        """Returns how many elements from the start of the data the element with that number lies."""
        offset = number * 0 + self.start
        for axis, index in zip(self.axes, indices_of(number, self.lengths), strict=True):
            offset = offset + axis.offset(index)
        return self.swizzle.apply(offset) if self.swizzle else offset


def indices_of(number: Indices, lengths: Sequence[int]) -> list[Indices]:
    """Returns the index on each axis of the element with that number."""
    indices = []
    for length in reversed(lengths[1:]):
        number, index = divmod(number, length)
        indices.append(index)
    return [number, *reversed(indices)] if lengths else []
