"""Finds the shape of one value across many threads, so that the odd one stands out."""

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


def _fit(samples: Sequence[Sample]) -> tuple[Decimal, list[Sample]] | None:
    """The commonest step per position, and the samples that are off that line."""
    points = [(position, number) for position, text in samples if (number := _number(text)) is not None]
    if len(points) < 3:
        return None
    ((step, _),) = Counter((b - a) / (j - i) for (i, a), (j, b) in pairwise(points)).most_common(1)
    ((base, _),) = Counter(number - step * position for position, number in points).most_common(1)
    on_line = {position for position, number in points if number - step * position == base}
    return step, [sample for sample in samples if sample[0] not in on_line]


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
        stride = "" if step == 1 else f" step {step.normalize():f}"
        exceptions = "".join(f", {unit} {position}: {text}" for position, text in odd[:_SHOWN])
        more = f", {len(odd) - _SHOWN} more off the pattern" if len(odd) > _SHOWN else ""
        return f"{regular[0]}..{regular[-1]}{stride}{exceptions}{more}"
    if len(counts) <= _SHOWN:
        return ", ".join(f"{count} x {text}" for text, count in counts.most_common())
    numbers = sorted((number, text.partition(" ")[0]) for text in counts if (number := _number(text)) is not None)
    special = "".join(f", {counts[text]} x {text}" for text in _SPECIAL if text in counts)
    spread = f", min {numbers[0][1]}, max {numbers[-1][1]}" if numbers else ""
    return f"{len(counts)} different values{spread}{special}"
