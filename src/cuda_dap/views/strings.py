"""Text and bytes. cuda-gdb ends a std::string at its first NUL, and drops bytes that it can't read as UTF-8."""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.system import limits
from cuda_dap.views import wording
from cuda_dap.views.tree import Node

SHOWN_BYTES = 200

_STD_STRING = re.compile(
    r"\{_M_dataplus = \{<std::allocator<char>>.*?_M_p = (0x[0-9a-f]+).*\}, _M_string_length = (\w+), ", re.DOTALL
)
_CHARS = re.compile(r"(?:const )?char (?:\(&\))?\[(\d+)\]")


async def describe_std_string(snapshot: Snapshot, node: Node, members: str) -> bool:
    """Whether the members, as cuda-gdb prints them without a pretty printer, are those of a std::string."""
    if not (match := _STD_STRING.match(members)):
        return False
    address, length = Address(int(match[1], 16)), int(match[2], 0)

    async def text(most: int) -> str:
        data = await memory.read(snapshot, address, min(length, most))
        if len(data) < min(length, most) or length >= 1 << 40:
            return wording.UNCONSTRUCTED
        return wording.quoted(data) + "..." * (length > most)

    node.value, node.whole = wording.shortened(await text(SHOWN_BYTES)), lambda: text(limits.MEMORY_READ_BYTES)
    return True


def copy_as_text(snapshot: Snapshot, node: Node) -> None:
    """A `char` array is copied as the C string in it, unless more than padding follows that."""
    if (address := node.address) and (chars := _CHARS.fullmatch(node.type or "")):

        async def text() -> str:
            data = await memory.read(snapshot, address, min(int(chars[1]), limits.MEMORY_READ_BYTES))
            return wording.quoted(data.rstrip(b"\0")) + "..." * (len(data) < int(chars[1]))

        node.whole = text


def copy_as_c_string(snapshot: Snapshot, node: Node) -> None:
    if (address := node.address) and node.value.endswith("..."):

        async def text() -> str:
            return f"{address.value:#x} {wording.c_string(await memory.read(snapshot, address, limits.MIB))}"

        node.whole = text


async def wants_numbers(snapshot: Snapshot, place: Place, array: str, printed: str, hex: bool) -> bool:
    """Whether elements that cuda-gdb printed as a string are bytes, not text."""
    if not printed.startswith(('"', "'", "<incomplete")):
        return False
    return hex or "signed char" in await snapshot.text(place, f"ptype {array}")
