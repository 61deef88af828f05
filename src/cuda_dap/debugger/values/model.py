"""Values as typed data. `views/` words them, and needs to know nothing of cuda-gdb for that."""

from dataclasses import dataclass
from enum import Enum, auto

from cuda_dap.debugger.core.reading import Missing, Reading
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values.gdb_objects import Item
from cuda_dap.debugger.values.library_objects import Elements
from cuda_dap.debugger.values.standard_containers import Nodes
from cuda_dap.debugger.values.syntax import Expression


@dataclass(frozen=True)
class Scalar:
    """A number, a character, an enumerator, or anything else that has no parts."""

    value: Reading


class PointsTo(Enum):
    """What a pointer leads to. In a host frame, the address alone doesn't show that it is the device's."""

    OWN_MEMORY = auto()
    DEVICE_MEMORY = auto()
    NOTHING_ALLOCATED = auto()


@dataclass(frozen=True)
class Pointer:
    """A pointer. Its one child is what it points to, or the members of that."""

    value: Reading
    address: Address
    points_to: PointsTo
    can_be_followed: bool
    is_c_string: bool
    device_text: bytes | None = None  # The start of a string in a device frame, where cuda-gdb can't read it.


@dataclass(frozen=True)
class Preview:
    """The first elements of an array."""

    elements: Reading
    is_whole: bool
    is_unsized: bool = False  # The array has no declared length, so elements may or may not follow.


@dataclass(frozen=True)
class Array:
    """An array of the language. Its children are its elements."""

    length: int
    preview: Preview | None
    address: Address | None
    is_text: bool = False
    is_sized_at_launch: bool = False  # It is dynamic shared memory, whose length only the launch knows.


@dataclass(frozen=True)
class Vector:
    """A library's contiguous container. Its children are its elements."""

    length: int
    preview: Preview | None
    address: Address
    is_on_device: bool
    data: Item  # Its pointer to the first element.


@dataclass(frozen=True)
class DamagedVector:
    """A vector whose members make no sense, as they don't before it is constructed. Its children are those members."""


@dataclass(frozen=True)
class Text:
    """Characters that we have read ourselves."""

    data: bytes
    is_whole: bool


@dataclass(frozen=True)
class StdString:
    """A `std::string` that no pretty printer shows. Its children are its members."""

    address: Address
    length: int
    start: Text | None  # None if it is damaged, or not constructed yet.


@dataclass(frozen=True)
class Tensor:
    """A library's array of any number of dimensions, or a part of one. Its children are its rows or its elements."""

    elements: Elements
    element_type: str
    path: Expression | None  # What the user would type for the whole array.
    indices: tuple[int, ...] = ()  # Those that lead from the whole array to this part.
    preview: Preview | None = None
    address: Address | None = None


@dataclass(frozen=True)
class Collection:
    """A map, a set or a list. Its children are its elements."""

    nodes: Nodes
    first: tuple[str, ...]  # Its first entries, as cuda-gdb prints them.


@dataclass(frozen=True)
class Optional:
    """A `std::optional`. Its child is its value, if it has one."""

    value: Item | None
    text: str


@dataclass(frozen=True)
class Struct:
    """An object, as cuda-gdb prints it. Its children are its members, or what its pretty printer lists."""

    value: Reading
    actual: Item  # The object as the derived class that it really is.


@dataclass(frozen=True)
class MoreChildren:
    """Stands for the rest of a pretty printer's children, since a printer doesn't say how many it has."""

    start: int


Content = (
    Scalar
    | Pointer
    | Array
    | Vector
    | DamagedVector
    | StdString
    | Tensor
    | Collection
    | Optional
    | Struct
    | MoreChildren
    | Missing
)


@dataclass(frozen=True)
class Variable:
    """A named value: a local, a member, an element, or the result of an expression."""

    item: Item
    content: Content
    can_assign: bool = False
    hidden_by: int = 0  # How many inner variables have the same name.

    @property
    def name(self) -> str:
        return self.item.name

    @property
    def type(self) -> str:
        return self.item.type

    @property
    def path(self) -> Expression | None:
        """What the user would type for it."""
        return self.item.path

    @property
    def missing(self) -> Missing | None:
        """Why its value, or its preview, can't be had."""
        value: object = self.content
        if isinstance(value, Scalar | Struct):
            value = value.value
        elif isinstance(value, Array | Vector | Tensor) and value.preview:
            value = value.preview.elements
        return value if isinstance(value, Missing) else None
