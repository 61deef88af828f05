"""The summary of a whole array in a native frame, and the result of `$diff` there."""

from dataclasses import replace

from cuda_dap.debugger.values import syntax, tensor_rows
from cuda_dap.debugger.values.model import Array, Tensor, Variable
from cuda_dap.debugger.values.shapes import indices_of
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.whole_arrays import operands
from cuda_dap.debugger.whole_arrays.buffers import Buffer
from cuda_dap.debugger.whole_arrays.numbers import size_of
from cuda_dap.system import limits
from cuda_dap.views import array_summaries
from cuda_dap.views.tree import Node, Page
from cuda_dap.views.values import FrameValues


async def with_summary(values: FrameValues, variable: Variable, node: Node) -> Node:
    """Adds the statistics to a watch of an array of numbers, unless its preview shows all of it."""
    is_text = isinstance(variable.content, Array) and variable.content.is_text
    is_in_memory = not (variable.path and variable.path.kind is Kind.UNPARSED)  # A list in braces is not.
    is_partly_shown = "…" in node.value or (
        variable.missing and "memory at" in node.value
    )  # Some of it may be readable.
    if is_text or not (is_in_memory and node.children and is_partly_shown):
        return node
    buffer = await operands.of_variable(values.queries(Page()), variable)
    if not buffer or not size_of(buffer):
        return node
    # The children of a declared array or a vector are its elements alone.
    has_more_children = isinstance(variable.content, Tensor) or bool(
        variable.path and variable.path.kind is Kind.REPEAT
    )

    def watch_for(number: int) -> str | None:
        path = _path(variable, buffer, number)
        return values.prefix + path.text if path else None

    at_once = size_of(buffer) * buffer.number.size <= limits.SUMMARISED_AT_ONCE_BYTES
    summary = await array_summaries.summarise(values.snapshot.output, buffer, watch_for, at_once)
    hint = "open (summary)" if has_more_children else f"watch `{variable.path}@{buffer.lengths[0]}`"
    text = summary.text or f"{hint} for its range and NaNs"
    children = replace(node.children, named=tuple(summary.nodes) if has_more_children and not variable.missing else ())
    return replace(node, value=f"{node.value} ({text})", summary=f" ({text})", children=children)


def _path(variable: Variable, buffer: Buffer, number: int) -> Expression | None:
    indices, path = indices_of(number, buffer.lengths), variable.path
    if isinstance(tensor := variable.content, Tensor):
        count = len(tensor.elements.shape.axes)
        path, indices = tensor_rows.path_of(tensor, indices[:count]), indices[count:]
    for index in indices[: -1 if buffer.has_vector_elements else None]:
        path = path and syntax.element(path, index)
    return path and (syntax.member(path, "xyzw"[indices[-1]]) if buffer.has_vector_elements else path)


async def diff(values: FrameValues, call: Expression) -> Node:
    pair = await operands.pair(values.queries(Page()), call)
    return await array_summaries.diff(values.snapshot.output, pair, call.text)
