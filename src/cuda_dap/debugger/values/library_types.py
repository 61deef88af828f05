"""Where contiguous containers keep their elements, so that they read well without pretty printers."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Layout:
    data: str  # The member that points to the first element.
    size: str  # An expression for the length, with `{0}` for the container.


_THRUST = r"thrust::(?:\w+::)*"
_LAYOUTS = {
    r"std::vector<(?!bool,)": Layout("_M_impl._M_start", "{0}._M_impl._M_finish - {0}._M_impl._M_start"),
    r"std::_Vector_base<": Layout("_M_impl._M_start", "{0}._M_impl._M_finish - {0}._M_impl._M_start"),
    rf"{_THRUST}(?:device_vector<|vector_base<.*device_allocator<)": Layout(
        "m_storage.m_begin.m_iterator.m_iterator", "{0}.m_size"
    ),
    rf"{_THRUST}(?:host_vector<|vector_base<)": Layout("m_storage.m_begin.m_iterator", "{0}.m_size"),
}


def layout_of(type_name: str) -> Layout | None:
    if not re.search(r">\s*(?:const\s*)?&{0,2}$", type_name):  # A pointer to one, or a type inside one.
        return None
    return next((layout for name, layout in _LAYOUTS.items() if re.match(f"(?:const )?{name}", type_name)), None)


_NUMBA_TYPES = {"float32": "float", "float64": "double", "bool": "unsigned char"} | {
    f"{'u' * unsigned}int{bits}": f"{'unsigned' if unsigned else 'signed'} {name}"
    for bits, name in ((8, "char"), (16, "short"), (32, "int"), (64, "long"))
    for unsigned in (False, True)
}


def numba_element(type_name: str) -> tuple[str, str] | None:
    """The dtype of a Numba array, and the C type to read it as."""
    match = re.match(r"(?:@\w+ )?(?:\w+ )*array\((\w+), \d+d", type_name)
    return (match[1], _NUMBA_TYPES[match[1]]) if match and match[1] in _NUMBA_TYPES else None
