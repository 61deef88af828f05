"""Which part of a value to read, and in which radix."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    """A range of children, and whether integers are wanted in hex."""

    start: int = 0
    count: int | None = None
    hex: bool = False

    @property
    def radix(self) -> int:
        return 16 if self.hex else 10

    @property
    def as_slice(self) -> slice:
        return slice(self.start, None if self.count is None else self.start + self.count)

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.as_slice]
