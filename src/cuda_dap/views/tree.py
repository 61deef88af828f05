"""A lazy tree of values. Nothing is read until a node is opened, and then only one page."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values.page import Page
from cuda_dap.debugger.values.syntax import Expression

__all__ = ["Children", "Node", "Page", "fixed", "lazy", "paged"]

T = TypeVar("T")


@dataclass(frozen=True)
class Children:
    """How to read a node's children. With a `length`, `fetch` honours the page's range. Without, it returns all."""

    fetch: Callable[[Page], Awaitable[list["Node"]]]
    length: int | None = None
    named: tuple["Node", ...] = ()  # These come before the numbered ones, and are on none of their pages.


@dataclass
class Node:
    """One row of an editor's Variables view."""

    name: str
    value: str
    type: str | None = None
    expression: str | None = None  # Gives the same value as a watch in the frame that the tree came from.
    children: Children | None = None
    address: Address | None = None
    assign: Callable[[str, bool], Awaitable["Node"]] | None = None  # Takes the new value, and whether to show hex.
    lvalue: tuple[Place, Expression] | None = None  # Where it is, for a data breakpoint.
    remark: str = ""  # A warning that `value` ends with.
    summary: str = ""  # An array's statistics, which `value` has before any remark.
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
