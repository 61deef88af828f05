"""The shape of one value across many threads, in a few words."""

from cuda_dap.debugger.core.reading import Printed
from cuda_dap.debugger.diagnosis.value_patterns import FewValues, Pattern, Progression, Spread
from cuda_dap.views import wording

_OUTLIERS_SHOWN = 4


def describe_pattern(pattern: Pattern, unit: str = "lane") -> str:
    match pattern:
        case FewValues(counts=[(only, _)]):
            return f"all {wording.describe(only)}"
        case FewValues():
            return ", ".join(_counted(pattern.counts))
        case Progression():
            return _describe_progression(pattern, unit)
        case Spread():
            parts = [f"{pattern.different} different values"]
            if pattern.extremes:
                parts += [f"min {_digits(pattern.extremes[0])}", f"max {_digits(pattern.extremes[1])}"]
            nans_first = sorted(pattern.not_finite, key=lambda pair: pair[0].text, reverse=True)
            return ", ".join(parts + _counted(nans_first))


def _describe_progression(pattern: Progression, unit: str) -> str:
    text = f"{_digits(pattern.first)}..{_digits(pattern.last)}"
    if pattern.has_gaps or pattern.step != 1:
        text += f" step {pattern.step.normalize():f}"
    if pattern.has_gaps:
        text += f" per {unit}" if pattern.spacing == 1 else f" per {pattern.spacing} {unit}s"
    for position, value in pattern.outliers[:_OUTLIERS_SHOWN]:
        text += f", {unit} {position}: {wording.describe(value)}"
    if len(pattern.outliers) > _OUTLIERS_SHOWN:
        text += f", {len(pattern.outliers) - _OUTLIERS_SHOWN} more off the pattern"
    return text


def _counted(counts: list[tuple[Printed, int]]) -> list[str]:
    return [f"{count} x {wording.describe(value)}" for value, count in counts]


def _digits(value: Printed) -> str:
    """Leaves out the glyph that follows a char."""
    return value.text.partition(" ")[0]
