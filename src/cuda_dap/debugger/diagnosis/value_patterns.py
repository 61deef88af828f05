"""Finds the shape of one value across many threads, so that the odd one stands out."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from itertools import pairwise

from cuda_dap.debugger.core.reading import Printed

_FEW_VALUES = 4

Sample = tuple[int, Printed]  # A thread's position in its warp or block, and its value.


@dataclass(frozen=True)
class FewValues:
    """So few different values that each can be named, the commonest first, with its count of threads."""

    counts: list[tuple[Printed, int]]


@dataclass(frozen=True)
class Progression:
    """Values that go up or down evenly from thread to thread, except in a few."""

    first: Printed
    last: Printed
    step: Decimal
    spacing: int  # The distance between the positions that take part, such as 4 where every fourth lane does.
    has_gaps: bool  # Whether some values of the range are in no thread.
    outliers: list[Sample]


@dataclass(frozen=True)
class Spread:
    """Many values with no pattern."""

    different: int
    extremes: tuple[Printed, Printed] | None  # The lowest and the highest finite number.
    not_finite: list[tuple[Printed, int]]


Pattern = FewValues | Progression | Spread


def find_pattern(samples: Sequence[Sample]) -> Pattern:
    counts = Counter(value for _, value in samples)
    if len(counts) > 1 and (progression := _as_progression(samples)):
        return progression
    if len(counts) <= _FEW_VALUES:
        return FewValues(counts.most_common())
    numbers = {value.finite: value for value in counts if value.finite is not None}
    not_finite = [(value, count) for value, count in counts.items() if value.number and value.finite is None]
    extremes = (numbers[min(numbers)], numbers[max(numbers)]) if numbers else None
    return Spread(len(counts), extremes, not_finite)


def outliers(samples: Sequence[Sample]) -> list[Sample]:
    """Returns the few samples that break a pattern which the others keep."""
    if len(samples) < 4:
        return []
    ((usual, _),) = Counter(value for _, value in samples).most_common(1)
    odd = [sample for sample in samples if sample[1] != usual]
    if line := _fit_line(samples):
        odd = min(odd, line[1], key=len)
    return odd if len(odd) <= max(1, len(samples) // 8) else []


def _as_progression(samples: Sequence[Sample]) -> Progression | None:
    step, odd = _fit_line(samples) or (0, [])
    if not step or odd != outliers(samples):
        return None
    regular = [sample[1] for sample in samples if sample not in odd]
    spacing = _spacing(samples)
    has_gaps = samples[-1][0] - samples[0][0] > spacing * (len(samples) - 1)
    return Progression(regular[0], regular[-1], Decimal(step), spacing, has_gaps, odd)


def _spacing(samples: Sequence[Sample]) -> int:
    return math.gcd(*(position - samples[0][0] for position, _ in samples)) or 1


def _fit_line(samples: Sequence[Sample]) -> tuple[Decimal, list[Sample]] | None:
    """Returns the commonest step from one sample to the next, and the samples that are off that line."""
    spacing = _spacing(samples)
    points = [(position // spacing, value.finite) for position, value in samples if value.finite is not None]
    if len(points) < 3:
        return None
    ((step, _),) = Counter((b - a) / (j - i) for (i, a), (j, b) in pairwise(points)).most_common(1)
    ((base, _),) = Counter(number - step * place for place, number in points).most_common(1)
    on_line = {place for place, number in points if number - step * place == base}
    return step, [sample for sample in samples if sample[0] // spacing not in on_line]
