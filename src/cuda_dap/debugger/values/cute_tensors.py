"""Finds the elements of a `cute::Tensor`. Its static integers are in its type, and the others in its members."""

from collections.abc import Iterator
from dataclasses import replace

from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.library_objects import Elements, LibraryObject, NotUnderstood
from cuda_dap.debugger.values.printed_values import Part
from cuda_dap.debugger.values.shapes import Axis, Shape, Step, Swizzle
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.debugger.values.template_names import TypeName

Nested = int | tuple["Nested", ...]

_DYNAMIC = ("int", "unsigned int", "long", "unsigned long", "long long", "unsigned long long")
# These iterators are plain pointers to us. Others hold packed elements, or coordinates instead of data.
_ITERATORS = ("gmem_ptr", "smem_ptr", "rmem_ptr", "swizzle_ptr")


async def elements(tensor: LibraryObject) -> Elements:
    printed = await tensor.printed(tensor.source)
    exact = await tensor.exact_type(printed.first(lambda part: part.is_base)[0])
    layout, engine = exact.arguments[-2:]
    storage, path = printed.first(lambda part: part.name == "storage_")
    numbers = iter(printed.numbers[: len(printed.numbers) - len(storage.numbers)])
    shape, notation = _layout(layout, numbers)
    if next(numbers, None) is not None:
        raise NotUnderstood()
    data = tensor.at(path + _way_to_data(engine, storage))
    if swizzle := engine.find("Swizzle"):
        if shape.swizzle:
            raise NotUnderstood()
        shape = replace(shape, swizzle=await _swizzle_of_addresses(tensor, data, swizzle))
        notation = f"{_swizzle_text(swizzle)} o address o {notation}"
    return Elements(data, shape, takes_call=True, takes_one_index=True, layout=notation)


def _way_to_data(engine: TypeName, storage: Part) -> tuple[str, ...]:
    if engine.name == "ArrayEngine":
        return storage.first(lambda part: part.name == "__elems_")[1]
    iterator = engine.arguments[0]
    while iterator.name in _ITERATORS:
        iterator = iterator.arguments[-1]
    if not iterator.name.endswith("*"):
        raise NotUnderstood()
    return storage.first(lambda part: part.is_pointer)[1]


def _layout(layout: TypeName, numbers: Iterator[int]) -> tuple[Shape, str]:
    """Returns a layout as a shape, and as CuTe prints it."""
    if layout.name == "ComposedLayout":
        swizzle, offset, inner = layout.arguments
        start = _nested(offset, numbers)
        shape, notation = _layout(inner, numbers)
        if shape.swizzle or not isinstance(start, int):
            raise NotUnderstood()
        shape = replace(shape, start=start, swizzle=_swizzle(swizzle))
        return shape, f"{_swizzle_text(swizzle)} o {start} o {notation}"
    if layout.name != "Layout":
        raise NotUnderstood()
    counts, strides = (_nested(argument, numbers) for argument in layout.arguments)
    axes = [
        Axis(tuple(map(Step, _flat(count), _flat(stride))))
        for count, stride in zip(_modes(counts), _modes(strides), strict=True)
    ]
    return Shape(tuple(axes)), f"{_text(counts)}:{_text(strides)}"


def _nested(name: TypeName, numbers: Iterator[int]) -> Nested:
    if name.name == "tuple" and name.arguments:
        return tuple([_nested(argument, numbers) for argument in name.arguments])
    if name.name == "C" and name.integers:
        return name.integers[0]
    if name.name in _DYNAMIC and (number := next(numbers, None)) is not None:
        return number
    raise NotUnderstood()


def _modes(nested: Nested) -> tuple[Nested, ...]:
    return nested if isinstance(nested, tuple) else (nested,)


def _flat(nested: Nested) -> list[int]:
    return [nested] if isinstance(nested, int) else [number for part in nested for number in _flat(part)]


def _text(nested: Nested) -> str:
    return str(nested) if isinstance(nested, int) else f"({','.join(map(_text, nested))})"


def _swizzle(name: TypeName) -> Swizzle:
    if name.name != "Swizzle" or min(name.integers) < 0:
        raise NotUnderstood()
    return Swizzle(*name.integers)


def _swizzle_text(name: TypeName) -> str:
    return f"Sw<{','.join(map(str, name.integers))}>"


async def _swizzle_of_addresses(tensor: LibraryObject, data: Expression, name: TypeName) -> Swizzle:
    """Such a swizzle permutes the addresses of bytes, and a shape counts elements."""
    size = await tensor.integer(syntax.size_of(syntax.element(data, 0)))
    swizzle = _swizzle(name)
    base = swizzle.base - (size.bit_length() - 1)
    if base < 0 or size.bit_count() != 1:
        raise NotUnderstood()
    return replace(swizzle, base=base, origin=await tensor.integer(syntax.cast("unsigned long", data)) // size)
