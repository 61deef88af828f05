"""Finds the shape of one value across many threads, so that the odd one stands out."""

import math
from collections import Counter
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from itertools import pairwise

_SHOWN = 4
_SPECIAL = ("nan", "inf", "-inf")

Sample = tuple[int, str]  # A thread's position, and its value as text.


def _number(text: str) -> Decimal | None:
    word = text.partition(" ")[0]  # A char is followed by its glyph.
    try:
        number = Decimal(int(word, 16)) if word.startswith("0x") else Decimal(word)
    except (ValueError, InvalidOperation):
        return None
    return number if number.is_finite() else None


def _plain(text: str) -> str:
    return "nan" if text.lstrip("-").startswith("nan") else text


def _spacing(samples: Sequence[Sample]) -> int:
    """The distance between the positions that take part, such as 4 where every fourth lane does."""
    return math.gcd(*(position - samples[0][0] for position, _ in samples)) or 1


def _fit(samples: Sequence[Sample]) -> tuple[Decimal, list[Sample]] | None:
    """The commonest step per spacing, and the samples that are off that line."""
    spacing = _spacing(samples)
    points = [(position // spacing, number) for position, text in samples if (number := _number(text)) is not None]
    if len(points) < 3:
        return None
    ((step, _),) = Counter((b - a) / (j - i) for (i, a), (j, b) in pairwise(points)).most_common(1)
    ((base, _),) = Counter(number - step * place for place, number in points).most_common(1)
    on_line = {place for place, number in points if number - step * place == base}
    return step, [sample for sample in samples if sample[0] // spacing not in on_line]


def outliers(samples: Sequence[Sample]) -> list[Sample]:
    """The few samples that break a pattern which the others keep."""
    few = max(1, len(samples) // 8)
    if len(samples) < 4:
        return []
    ((usual, _),) = Counter(text for _, text in samples).most_common(1)
    fit = _fit(samples)
    candidates = [[sample for sample in samples if sample[1] != usual], *([fit[1]] if fit else [])]
    odd = min(candidates, key=len)
    return odd if len(odd) <= few else []


def summarise(samples: Sequence[Sample], unit: str = "lane") -> str:
    samples = [(position, _plain(text)) for position, text in samples]
    counts = Counter(text for _, text in samples)
    if len(counts) == 1:
        return f"all {samples[0][1]}"
    fit = _fit(samples)
    if fit and fit[0] and fit[1] == outliers(samples):
        step, odd = fit
        regular = [text.partition(" ")[0] for position, text in samples if (position, text) not in odd]
        spacing, stride = _spacing(samples), f" step {step.normalize():f}"
        if samples[-1][0] - samples[0][0] > spacing * (len(samples) - 1):  # Some values of the range are in no thread.
            stride += f" per {unit}" if spacing == 1 else f" per {spacing} {unit}s"
        elif step == 1:
            stride = ""
        exceptions = "".join(f", {unit} {position}: {text}" for position, text in odd[:_SHOWN])
        more = f", {len(odd) - _SHOWN} more off the pattern" if len(odd) > _SHOWN else ""
        return f"{regular[0]}..{regular[-1]}{stride}{exceptions}{more}"
    if len(counts) <= _SHOWN:
        return ", ".join(f"{count} x {text}" for text, count in counts.most_common())
    numbers = sorted((number, text.partition(" ")[0]) for text in counts if (number := _number(text)) is not None)
    special = "".join(f", {counts[text]} x {text}" for text in _SPECIAL if text in counts)
    spread = f", min {numbers[0][1]}, max {numbers[-1][1]}" if numbers else ""
    return f"{len(counts)} different values{spread}{special}"
