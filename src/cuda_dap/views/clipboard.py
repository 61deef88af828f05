"""A value in full, for copying: what a summary leaves out is read from the node's children."""

import re
from dataclasses import dataclass, replace

from cuda_dap.system import limits
from cuda_dap.views.tree import Node, Page


@dataclass
class _Copy:
    """One copy in the making. It counts the parts that it reads, so that a huge value stays quick."""

    page: Page
    parts_left: int = limits.CHILDREN_PER_PAGE

    async def of(self, node: Node) -> str:
        if node.whole:
            return await node.whole()
        is_complete = node.value.endswith(("}", '"')) and not re.search(r"…|\.\.\.", node.value)
        is_pointer = node.address and node.value.startswith("0x")
        if is_complete or is_pointer or not node.children or self.parts_left <= 0:
            return node.value
        length = node.children.length
        children = await node.children.fetch(replace(self.page, count=length and min(length, self.parts_left)))
        self.parts_left -= len(children)
        if length is None:
            parts = [f"{child.name} = {await self.of(child)}" for child in children]
        else:
            parts = [await self.of(child) for child in children]
            if len(children) < length:
                parts.append("…")
        return "{" + ", ".join(parts) + "}"


async def in_full(node: Node, page: Page) -> str:
    bare = replace(node, value=node.value.removesuffix(node.summary + node.remark))
    return await _Copy(page).of(bare) + node.remark
