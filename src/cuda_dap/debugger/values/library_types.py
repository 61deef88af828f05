"""Where contiguous containers keep their elements, so that they read well without pretty printers."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.syntax import Expression


@dataclass(frozen=True)
class Layout:
    """The members of one kind of vector that say where its elements are. It has either an `end` or a `size`."""

    data: str  # It points to the first element.
    end: str = ""  # It points past the last element.
    size: str = ""

    def data_of(self, vector: Expression) -> Expression:
        return syntax.member(vector, self.data)

    def length_of(self, vector: Expression) -> Expression:
        if self.size:
            return syntax.member(vector, self.size)
        return syntax.binary("-", syntax.member(vector, self.end), self.data_of(vector))


_THRUST = r"thrust::(?:\w+::)*"
_LAYOUTS = {
    r"std::vector<(?!bool,)|std::_Vector_base<": Layout("_M_impl._M_start", end="_M_impl._M_finish"),
    rf"{_THRUST}(?:device_vector<|vector_base<.*device_allocator<)": Layout(
        "m_storage.m_begin.m_iterator.m_iterator", size="m_size"
    ),
    rf"{_THRUST}(?:host_vector<|vector_base<)": Layout("m_storage.m_begin.m_iterator", size="m_size"),
}
_NUMBA_TYPES = {
    "float16": "__half",
    "float32": "float",
    "float64": "double",
    "bool": "unsigned char",
    "int8": "signed char",
    "int16": "signed short",
    "int32": "signed int",
    "int64": "signed long",
    "uint8": "unsigned char",
    "uint16": "unsigned short",
    "uint32": "unsigned int",
    "uint64": "unsigned long",
}


def layout_of(type_name: str) -> Layout | None:
    if not re.search(r">\s*(?:const\s*)?&{0,2}$", type_name):  # It is a pointer to a vector, or a type inside one.
        return None
    return next((layout for name, layout in _LAYOUTS.items() if re.match(f"(?:const )?(?:{name})", type_name)), None)


def vector_base_in(printed: str) -> str | None:
    """Returns the vector's base class that a printed struct starts with. It gives away a vector behind an alias."""
    match = re.match(r"\{<((?:std::_Vector_base|thrust::[\w:]*vector_base)<.*?>)> = ", printed)
    return match[1] if match else None


def numba_element(type_name: str) -> tuple[str, str] | None:
    """Returns the dtype of a Numba array, and the C type to read it as."""
    match = re.match(r"(?:@\w+ )?(?:\w+ )*array\((\w+), \d+d", type_name)
    return (match[1], _NUMBA_TYPES[match[1]]) if match and match[1] in _NUMBA_TYPES else None
