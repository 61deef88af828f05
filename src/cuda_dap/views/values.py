"""Variables and expressions of one frame, as nodes."""

from dataclasses import dataclass
from functools import partial

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.reading import Missing, Printed, Unreadable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import children, variables
from cuda_dap.debugger.values.gdb_objects import FrameQueries
from cuda_dap.debugger.values.model import (
    Array,
    Collection,
    MoreChildren,
    Optional,
    Pointer,
    Scalar,
    Struct,
    Tensor,
    Variable,
    Vector,
)
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import strings, summaries, wording
from cuda_dap.views.tree import Children, Node, Page

_MOST_CHILDREN = 2**31 - 1  # DAP's counts have 32 bits.


@dataclass(frozen=True)
class FrameValues:
    """Makes the nodes for one frame's values."""

    snapshot: Snapshot
    place: Place
    prefix: str = ""  # Selectors that lead a watch in the user's frame to this one.

    def queries(self, page: Page) -> FrameQueries:
        return FrameQueries(self.snapshot, self.place, page.radix)

    async def locals(self, page: Page) -> list[Node]:
        return [self.node(variable) for variable in await variables.read_locals(self.queries(page))]

    async def evaluate(self, expression: Expression, page: Page, name: str | None = None) -> Node:
        """Raises if the expression has no value."""
        try:
            return self.node(await variables.evaluate(self.queries(page), expression, name or expression.text))
        except Unreadable as error:
            raise CudaDapError(wording.why_missing(error.missing)) from None

    async def assign(self, target: Expression, value: str, hex: bool, name: str | None = None) -> Node:
        """Returns the target as it is afterwards."""
        page, name = Page(hex=hex), name or target.text
        try:
            await variables.assign(self.queries(page), target, value, name)
        except Unreadable as error:
            raise CudaDapError(f"Cannot set {name}: {wording.why_missing(error.missing)}") from None
        return await self.evaluate(target, page, name)

    def node(self, variable: Variable) -> Node:
        content, source = variable.content, variable.item.source
        if isinstance(content, MoreChildren):
            return Node("[more]", "…", children=self._children(variable))
        node = Node(
            name=_name(variable),
            value=summaries.summarise(variable),
            type=_type(variable),
            expression=self.prefix + variable.path.text if variable.path else None,
            children=self._children(variable),
            whole=strings.whole_text(self.snapshot, self.place, variable),
        )
        if isinstance(content, Pointer | Array | Vector | Tensor):
            node.address = content.address
        if source and not isinstance(content, Missing):
            node.lvalue = self.place, source
        if source and variable.can_assign:
            node.assign = partial(self.assign, source, name=variable.name)
        return node

    def _children(self, variable: Variable) -> Children | None:
        async def fetch(page: Page) -> list[Node]:
            return [self.node(child) for child in await children.read(self.queries(page), variable, page)]

        count = children.element_count(variable)
        if count is None:
            return Children(fetch) if _has_named_children(variable) else None
        full_type = _type(variable) or ""
        is_folded = isinstance(variable.content, Collection) and wording.shorten(full_type) != full_type
        named = (Node("(type)", full_type),) if is_folded else ()
        return Children(fetch, min(count, _MOST_CHILDREN), named) if count else None


def _has_named_children(variable: Variable) -> bool:
    match variable.content:
        case Scalar() | Missing():
            return False
        case Optional(value=item):
            return item is not None
        case Pointer(can_be_followed=can_be_followed):
            return can_be_followed
        case Struct(value=value, actual=actual):
            return isinstance(value, Printed) if actual.printer is None else actual.printer != "string"
    return True


def _name(variable: Variable) -> str:
    if variable.item.is_base:
        return wording.shorten(wording.tidy_type(variable.name))
    return wording.shadowed(variable.name, variable.hidden_by)


def _type(variable: Variable) -> str | None:
    if isinstance(variable.content, Tensor) and (not variable.type or "array(" in variable.type):  # That is Numba's.
        return f"array of {variable.content.element_type}"
    return wording.tidy_type(variable.type) or None
