"""Functions of release 0.1.0 whose successors take or return other types. Only `_moved.py` leads here."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cuda_dap.debugger.core import reading
from cuda_dap.debugger.diagnosis.value_patterns import find_pattern
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.views.patterns import describe_pattern


@dataclass(frozen=True)
class Analysis:
    """What an expression reads, as spans of its text, and whether it changes anything."""

    objects: list[tuple[int, int]]
    assigns: bool
    has_effects: bool


def analyse(text: str) -> Analysis:
    tree = parse(text)
    spans = dict(_spans(tree, len(text) - len(text.lstrip())))
    return Analysis([spans[part] for part in tree.objects_read() if part in spans], tree.assigns, tree.has_effects)


def _spans(node: Expression, start: int) -> Iterator[tuple[Expression, tuple[int, int]]]:
    yield node, (start, start + len(node.text))
    for part in node.parts:
        if isinstance(part, Expression):
            yield from _spans(part, start)
        start += len(str(part))


def summarise(samples: Sequence[tuple[int, str]], unit: str = "lane") -> str:
    values = [(position, reading.from_text(text)) for position, text in samples]
    return describe_pattern(find_pattern([(at, v) for at, v in values if isinstance(v, reading.Printed)]), unit)
