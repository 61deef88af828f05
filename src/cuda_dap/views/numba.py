"""Numba's arrays, which cuda-gdb shows as a struct with a pointer, a shape and strides."""

import math
import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state.lanes import in_radix
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values.library_types import numba_element
from cuda_dap.mi.quoting import evaluate
from cuda_dap.views import wording
from cuda_dap.views.tree import Children, Node, Page

_PREVIEW = 8


async def describe_array(snapshot: Snapshot, place: Place | None, node: Node, type_name: str, text: str) -> bool:
    """Fills in the node from the struct's text, if it is such an array."""
    element = numba_element(type_name)
    match = re.search(r"data = (0x[0-9a-f]+).*shape = \{(.*?)\}, strides = \{(.*?)\}", text)
    if not (element and match and "repeats" not in text):
        return False
    dtype, c_type = element
    shape, strides = ([int(number, 0) for number in part.split(",")] for part in (match[2], match[3]))

    def axis(address: int, depth: int) -> Children:
        async def fetch(page: Page) -> list[Node]:
            starts = {index: address + index * strides[depth] for index in page.of(range(shape[depth]))}
            if depth + 1 < len(shape):
                inner = f"shape {tuple(shape[depth + 1 :])}"
                return [Node(f"[{index}]", inner, children=axis(at, depth + 1)) for index, at in starts.items()]
            reads = {index: f"*(@generic {c_type}*){at:#x}" for index, at in starts.items()}
            replies = await snapshot.read(place, *in_radix(page.radix, *map(evaluate, reads.values())))
            values = [
                r.value if r.ok else f"<{wording.reason(r.error)}>" for r in (replies[1:-1] if page.hex else replies)
            ]
            return [
                Node(f"[{i}]", wording.tidy_value(v), dtype, e) for (i, e), v in zip(reads.items(), values, strict=True)
            ]

        return Children(fetch, shape[depth])

    node.type, node.value = f"array of {dtype}", f"{dtype}[{', '.join(map(str, shape))}]"
    node.address = Address(int(match[1], 16), "generic", place)
    if math.prod(shape) > 0:
        node.children = axis(node.address.value, 0)
        if len(shape) == 1:
            first = [item.value for item in await node.children.fetch(Page(count=_PREVIEW))]
            node.value += f" {{{', '.join(first)}{', …' * (shape[0] > _PREVIEW)}}}"
    return True
