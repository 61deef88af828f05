"""Reads what is shown of a tensor: its type, its first elements, and its rows or elements as children."""

from dataclasses import replace

from cuda_dap.debugger.core.reading import Missing, Printed
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import arrays, number_types, small_floats, syntax, type_names
from cuda_dap.debugger.values.gdb_objects import FrameQueries, Item
from cuda_dap.debugger.values.library_objects import Elements
from cuda_dap.debugger.values.model import Preview, Tensor, Variable
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system.errors import CudaDapError, RequestAborted


async def read(frame: FrameQueries, elements: Elements, path: Expression | None) -> Tensor:
    first = _element(elements, 0)
    type_name = await type_names.type_of(frame.snapshot, frame.place, first)
    number = number_types.of_definition(await frame.definition_of(first))
    tensor = Tensor(elements, number.name if number else number_types.bare(type_name), path)
    if not elements.shape.size:
        return tensor
    return replace(tensor, preview=await _preview(frame, elements), address=await _address(frame, first, type_name))


async def rows(frame: FrameQueries, tensor: Tensor, indices: range) -> list[Variable]:
    """Returns the children of a tensor that has several axes."""
    children = []
    for index in indices:
        elements = replace(tensor.elements, shape=tensor.elements.shape.part([index]), layout="")
        row = replace(await read(frame, elements, tensor.path), indices=(*tensor.indices, index))
        path = path_of(row, [None] * len(elements.shape.axes))
        children.append(Variable(Item(f"[{index}]", "", None, path, None), row))
    return children


async def items(frame: FrameQueries, tensor: Tensor, indices: range) -> list[Item]:
    """Returns the children of a tensor that has one axis."""
    sources = [await frame.resolve(_element(tensor.elements, index)) for index in indices]
    return [
        await frame.create(f"[{index}]", path_of(tensor, [index]), source)
        for index, source in zip(indices, sources, strict=True)
    ]


def path_of(tensor: Tensor, indices: list[int | None]) -> Expression | None:
    """Returns what the user would type for a part of the tensor. None stands for the whole of an axis."""
    path, chosen = tensor.path, [*tensor.indices, *indices]
    if path and tensor.elements.takes_call:
        listed = ", ".join("_" if index is None else str(index) for index in chosen)
        return Expression(Kind.CALL, syntax.as_operand(path), f"({listed})")
    for index in chosen:
        path = syntax.element(path, index) if path and index is not None else path
    return path


def _element(elements: Elements, number: int) -> Expression:
    return syntax.element(elements.data, elements.shape.offset(number) if elements.shape.size else 0)


async def _address(frame: FrameQueries, element: Expression, type_name: str) -> Address | None:
    where = await frame.evaluate(syntax.cast("unsigned long", syntax.address_of(element)))
    return arrays.address_in(frame, int(where.value, 0), type_name, element) if where.ok else None


async def _preview(frame: FrameQueries, elements: Elements) -> Preview:
    """Returns the start of the first row."""
    *outer, length = elements.shape.lengths
    try:
        sources = [await frame.resolve(_element(elements, n)) for n in range(min(length, arrays.PREVIEW_ELEMENTS))]
    except RequestAborted:
        raise
    except CudaDapError as error:
        return Preview(frame.missing(error), is_whole=False)
    texts = []
    for source, reply in zip(sources, await frame.ask(*(evaluate(each.text) for each in sources)), strict=True):
        if not reply.ok:
            return Preview(frame.missing(reply.error), is_whole=False)
        value = frame.reading(await small_floats.in_printed(frame.snapshot, frame.place, source, reply.value))
        if isinstance(value, Missing):
            return Preview(value, is_whole=False)
        texts.append(value.text.partition(" '")[0] if value.number is not None else value.text)
    text = ", ".join(texts)
    for shown, count in [(len(texts), length), *((1, count) for count in reversed(outer))]:
        text = "{" + text + (", …}" if count > shown else "}")
    return Preview(Printed(text), is_whole=True)
