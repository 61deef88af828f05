"""A lazy tree of values. Nothing is read until a node is opened, and then only one page."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.state.memory import Address

T = TypeVar("T")


@dataclass(frozen=True)
class Page:
    start: int = 0
    count: int | None = None
    hex: bool = False

    @property
    def radix(self) -> int:
        return 16 if self.hex else 10

    def of(self, items: Sequence[T]) -> Sequence[T]:
        return items[self.start : None if self.count is None else self.start + self.count]


@dataclass(frozen=True)
class Children:
    """With a `length`, `fetch` honours the page's range. Without, it returns them all."""

    fetch: Callable[[Page], Awaitable[list["Node"]]]
    length: int | None = None


@dataclass
class Node:
    name: str
    value: str
    type: str | None = None
    expression: str | None = None  # Gives the same value as a watch in the frame that the tree came from.
    children: Children | None = None
    address: Address | None = None
    assign: Callable[[str, bool], Awaitable["Node"]] | None = None  # Takes the new value, and whether to show hex.
    lvalue: tuple[Place | None, str] | None = None
    remark: str = ""  # A warning that `value` ends with.
    whole: Callable[[], Awaitable[str]] | None = None  # All of a text that `value` may cut short.


def fixed(*nodes: Node) -> Children:
    async def fetch(page: Page) -> list[Node]:
        return list(nodes)

    return Children(fetch)


def lazy(produce: Callable[[], Awaitable[list[Node]]]) -> Children:
    return Children(lambda page: produce())


def paged(items: Sequence[T], make: Callable[[T], Node]) -> Children:
    async def fetch(page: Page) -> list[Node]:
        return [make(item) for item in page.of(items)]

    return Children(fetch, len(items))
