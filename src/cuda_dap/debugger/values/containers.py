"""The libraries' containers that we show as arrays. To add one, write how to find its elements, and list it below."""

import math
import re
from collections.abc import Awaitable, Callable

from cuda_dap.debugger.values import cuda_types, cute_tensors, library_types, number_types, spaces, syntax
from cuda_dap.debugger.values.library_objects import Elements, LibraryObject, NotUnderstood
from cuda_dap.debugger.values.shapes import Shape

_DYNAMIC_EXTENT = 2**64 - 1


async def _array(container: LibraryObject) -> Elements:
    data = await container.member("__elems_", "_M_elems")
    return Elements(data, Shape.packed(await container.length_of(data)))


async def _wmma_fragment(container: LibraryObject) -> Elements:
    data = await container.member("x")
    return Elements(data, Shape.packed(await container.length_of(data)))


async def _span(container: LibraryObject) -> Elements:
    (length,) = container.type.integers
    if length == _DYNAMIC_EXTENT:
        length = await container.integer(await container.member("__size_", "_M_extent._M_extent_value"))
    return Elements(await container.member("__data_", "_M_ptr"), Shape.packed(length))


async def _mdspan(container: LibraryObject) -> Elements:
    """Its base classes hold the pointer, then the extents that aren't static, and then any strides."""
    printed = await container.printed(container.source)
    exact = await container.exact_type(printed.parts[0]) if printed.parts[0].is_base else container.type
    pointer = printed.first(lambda part: part.is_pointer)[1]
    extents, numbers = exact.find("extents"), printed.numbers[1:]
    if not (extents and exact.find("default_accessor")):
        raise NotUnderstood()
    lengths = [numbers.pop(0) if extent == _DYNAMIC_EXTENT else extent for extent in extents.integers]
    if container.type.find("layout_right"):
        shape = Shape.packed(*lengths)
    elif container.type.find("layout_left"):
        shape = Shape.strided(lengths, [math.prod(lengths[:axis]) for axis in range(len(lengths))])
    elif container.type.find("layout_stride"):
        shape = Shape.strided(lengths, numbers)
    else:
        raise NotUnderstood()
    return Elements(container.at(pointer), shape, takes_call=True)


async def _torch_accessor(container: LibraryObject) -> Elements:
    axes = range(container.type.integers[0])
    sizes, steps = await container.member("sizes_"), await container.member("strides_")
    lengths = [await container.integer(syntax.element(sizes, axis)) for axis in axes]
    strides = [await container.integer(syntax.element(steps, axis)) for axis in axes]
    return Elements(await container.member("data_"), Shape.strided(lengths, strides))


async def _cutlass_array(container: LibraryObject) -> Elements:
    """Elements of less than four bytes are packed into larger integers."""
    length, storage = container.type.integers[0], await container.member("storage")
    number = number_types.of_name(container.type.arguments[0].name)
    if number and number.size < 4:
        if number.size * length != await container.integer(syntax.size_of(storage)):  # Booleans take one bit each.
            raise NotUnderstood()
        array = f"{number.c_name}[{length}]"
        storage = await spaces.reinterpreted(container.snapshot, container.place, container.source, array)
    if await container.length_of(storage) != length:
        raise NotUnderstood()
    return Elements(storage, Shape.packed(length))


async def _numba_array(container: LibraryObject) -> Elements:
    element = library_types.numba_element(container.type.name)
    number = number_types.of_name(element[0]) if element else None
    lengths, steps = [(await container.printed(await container.member(name))).numbers for name in ("shape", "strides")]
    if not number or any(step % number.size for step in steps):
        raise NotUnderstood()
    pointer = syntax.cast(f"{number.c_name}*", await container.member("data"))
    await cuda_types.make_known(container.snapshot, container.place, pointer.text)
    data = syntax.group(await spaces.added_to_cast(container.snapshot, container.place, pointer))
    return Elements(data, Shape.strided(lengths, [step // number.size for step in steps]))


# The keys match a class's name without its namespaces, which the debug information of device code doesn't have.
_CONTAINERS: dict[str, Callable[[LibraryObject], Awaitable[Elements]]] = {
    r"array|array_aligned": _array,
    r"span": _span,
    r"mdspan": _mdspan,
    r"fragment": _wmma_fragment,
    r"(GenericPacked)?TensorAccessor": _torch_accessor,
    r"(Aligned)?Array": _cutlass_array,
    r"Tensor": cute_tensors.elements,
    r"(\w+ )*array\(\w+, \d+d.*": _numba_array,
}


def reader_for(class_name: str) -> Callable[[LibraryObject], Awaitable[Elements]] | None:
    return next((read for pattern, read in _CONTAINERS.items() if re.fullmatch(pattern, class_name)), None)
