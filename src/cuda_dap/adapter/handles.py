"""The frame and variable ids of one stop. They are invalid after it, and no id is ever used twice."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from anyio import CancelScope

from cuda_dap.adapter.threads import ThreadIds
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.state.frame_model import Frame
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.stop import Stop
from cuda_dap.protocol.requests import VariablesArguments
from cuda_dap.protocol.responses import VariablesBody
from cuda_dap.protocol.types import Variable, VariablePresentationHint
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import wording
from cuda_dap.views.tree import Children, Node, Page

_MAX_UNPAGED_CHILDREN = 100


@dataclass
class Container:
    """The children behind a `variablesReference`, with those that the client has been sent, by name."""

    children: Children
    shown: dict[str, Node] = field(default_factory=dict)


class Containers:
    """The variables with children that the client has been given ids for."""

    def __init__(self, new_id: Callable[[], int], threads: ThreadIds, client_pages: bool) -> None:
        self._new_id = new_id
        self._threads = threads
        self._client_pages = client_pages
        self._containers: dict[int, Container] = {}

    def __contains__(self, id: object) -> bool:
        return id in self._containers

    def publish(self, children: Children) -> int:
        """Returns a new `variablesReference` for the children."""
        if not self._client_pages and (children.length or 0) > _MAX_UNPAGED_CHILDREN:
            children = replace(_in_ranges(children, 0, children.length or 0), named=children.named)
        id = self._new_id()
        self._containers[id] = Container(children)
        return id

    def container(self, id: int) -> Container:
        if id not in self._containers:
            raise CudaDapError(f"The variables {id} are not of this stop.")
        return self._containers[id]

    async def children(self, args: VariablesArguments) -> VariablesBody:
        container = self.container(args.variables_reference)
        length, page = container.children.length, Page(args.start or 0, args.count or None, args.hex)
        if args.filter == ("indexed" if length is None else "named"):
            nodes = []
        elif length is None:
            nodes = list(page.of(await container.children.fetch(Page(hex=args.hex))))
        elif len(page.of(range(length))) > limits.CHILDREN_PER_PAGE:
            raise CudaDapError(f"Ask for at most {limits.CHILDREN_PER_PAGE:,} of these {length:,} children at a time.")
        else:
            nodes = await container.children.fetch(page)
        if args.filter == "named" or not (args.filter or page.start or page.count):
            nodes = [*container.children.named, *nodes]
        container.shown.update((node.name, node) for node in nodes)
        return VariablesBody(variables=[self.variable(node) for node in nodes])

    def variable(self, node: Node) -> Variable:
        length = node.children and node.children.length
        read_only = not (node.assign or node.children)
        return Variable(
            name=node.name,
            value=node.value,
            type=node.type and wording.shorten(node.type),
            evaluate_name=node.expression,
            variables_reference=self.publish(_with_full_type(node, node.children)) if node.children else 0,
            indexed_variables=length if length and (self._client_pages or length <= _MAX_UNPAGED_CHILDREN) else None,
            named_variables=len(node.children.named) or None if node.children and self._client_pages else None,
            memory_reference=self._memory_reference(node.address) if node.address else None,
            presentation_hint=VariablePresentationHint(attributes=["readOnly"]) if read_only else None,
        )

    def _memory_reference(self, address: Address) -> str:
        """Returns an address as text for the client.

        One in shared or local memory includes its thread's id, because it means nothing without that thread.
        """
        if address.space and address.place:
            return f"{address.value:#x}@{address.space}:{self._threads.id_of(address.place.thread)}"
        return f"{address.value:#x}"


class Handles(Containers):
    """The frames and containers that the client has been given ids for at one native stop."""

    def __init__(self, stop: Stop, new_id: Callable[[], int], threads: ThreadIds, client_pages: bool) -> None:
        super().__init__(new_id, threads, client_pages)
        self.stop = stop
        self.reads: set[CancelScope] = set()  # The requests under way that a resume cancels.
        self._frames: dict[int, Frame] = {}
        self._frame_ids: dict[tuple[Frame, int], int] = {}

    def cancel_reads(self) -> None:
        for scope in self.reads:
            scope.cancel()

    def frame_id(self, frame: Frame, index: int) -> int:
        if (frame, index) not in self._frame_ids:
            self._frame_ids[frame, index] = id = self._new_id()
            self._frames[id] = frame
        return self._frame_ids[frame, index]

    def frame(self, id: int) -> Frame:
        if id not in self._frames:
            raise CudaDapError(f"Frame {id} is not one of this stop.")
        return self._frames[id]

    def place(self, frame_id: int | None) -> Place:
        return self.frame(frame_id).place if frame_id else Place(self.stop.thread)


def parse_memory_reference(text: str) -> tuple[int, str | None, int | None]:
    """Returns the address, its space and its thread's id."""
    pattern = r"(0[xX][0-9a-fA-F]{1,16}|[1-9][0-9]{0,19}|0)(?:@(global|generic|shared|local|constant)(?::(\d{1,10}))?)?"
    if not (match := re.fullmatch(pattern, text.strip())):
        raise CudaDapError(f"{text!r} is not a memory reference, such as 0x7f0000 or 0x400@shared.")
    return int(match[1], 0), match[2], int(match[3]) if match[3] else None


def _with_full_type(node: Node, children: Children) -> Children:
    """Adds a child that shows the type's whole name, if the variable shows a shortened one."""
    full = node.type
    if not full or wording.shorten(full) == full or children.length is not None:
        return children

    async def fetch(page: Page) -> list[Node]:
        return [*await children.fetch(page), Node("(type)", full)]

    return Children(fetch)


def _in_ranges(children: Children, start: int, end: int) -> Children:
    """Groups children under nodes such as `[0..99]`, for clients that can't page. Only VS Code can."""

    async def fetch(page: Page) -> list[Node]:
        if end - start <= _MAX_UNPAGED_CHILDREN:
            return await children.fetch(replace(page, start=start, count=end - start))
        step = _MAX_UNPAGED_CHILDREN
        while step * _MAX_UNPAGED_CHILDREN < end - start:
            step *= _MAX_UNPAGED_CHILDREN
        spans = ((low, min(low + step, end)) for low in range(start, end, step))
        return [Node(f"[{low}..{high - 1}]", "{…}", children=_in_ranges(children, low, high)) for low, high in spans]

    return Children(fetch)
