"""An array of PyTorch's, CuPy's or NumPy's: its first elements, its summary, and its rows."""

import math

from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.values.shapes import indices_of
from cuda_dap.debugger.whole_arrays.numbers import Numbers, readable_part, size_of, widened
from cuda_dap.views import array_summaries
from cuda_dap.views.tree import Children, Node, Page

_PREVIEWED = 8


async def describe(output: Output, array: Numbers, watch: str | None, at_once: bool) -> tuple[str, list[Node]]:
    """Returns the text for the array's value, and the children that we add to debugpy's."""

    def watch_for(number: int) -> str | None:
        return watch and f"{watch}[{', '.join(map(str, indices_of(number, array.lengths)))}]"

    size = size_of(array)
    first, why = await _texts(array, range(min(size, _PREVIEWED)))
    if why:
        return f"<{why}>", []
    if (size <= _PREVIEWED and len(array.lengths) == 1) or not size:
        return "{" + ", ".join(first) + "}", []
    summary = await array_summaries.summarise(output, array, watch_for, at_once)
    preview = ", ".join([*first, *(["…"] if size > _PREVIEWED else [])])
    text = f"{{{preview}}} ({summary.text or 'open (summary) for its range and NaNs'})"
    return text, [*summary.nodes, Node("(elements)", "", children=_rows(array, 0, 0, watch_for))]


async def _texts(array: Numbers, numbers: range) -> tuple[list[str], str]:
    values, why = await readable_part(array, numbers)
    return [array.number.text_of(value) for value in widened(values).tolist()], why


def _rows(array: Numbers, axis: int, start: int, watch_for: array_summaries.WatchFor) -> Children:
    """Returns the children along an axis, of the part that begins at the element with the number `start`."""
    length, inner = array.lengths[axis], array.lengths[axis + 1 :]

    async def fetch(page: Page) -> list[Node]:
        indices = page.of(range(length))
        if inner:
            shape, size = f"[{', '.join(map(str, inner))}]", math.prod(inner)
            return [
                Node(f"[{i}]", shape, children=_rows(array, axis + 1, start + i * size, watch_for)) for i in indices
            ]
        first = start + page.start
        texts, why = await _texts(array, range(first, first + len(indices)))
        texts += [f"<{why}>"] * (len(indices) - len(texts))
        return [Node(f"[{i}]", text, expression=watch_for(start + i)) for i, text in zip(indices, texts, strict=True)]

    return Children(fetch, length)
