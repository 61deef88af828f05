"""Reads text from memory. cuda-gdb ends a std::string at its first NUL, and drops bytes that aren't UTF-8."""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values.model import StdString, Text
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.mi.quoting import console

SHOWN_BYTES = 200

_LONGEST_STRING = 1 << 40
_STD_STRING = re.compile(
    r"\{_M_dataplus = \{<std::allocator<char>>.*?_M_p = (0x[0-9a-f]+).*\}, _M_string_length = (\w+), ", re.DOTALL
)


async def recognise_std_string(snapshot: Snapshot, members: str) -> StdString | None:
    """Takes the members of an object as cuda-gdb prints them without a pretty printer."""
    match = _STD_STRING.match(members)
    if not match:
        return None
    address, length = Address(int(match[1], 16)), int(match[2], 0)
    return StdString(address, length, await read_std_string(snapshot, address, length, SHOWN_BYTES))


async def read_std_string(snapshot: Snapshot, address: Address, length: int, most: int) -> Text | None:
    """Returns None if no string can have this address and length."""
    if length >= _LONGEST_STRING:
        return None
    data = await memory.read(snapshot, address, min(length, most))
    return Text(data, is_whole=length <= most) if len(data) == min(length, most) else None


async def read_char_array(snapshot: Snapshot, address: Address, length: int, most: int) -> Text:
    """Returns the C string in the array, or more if something other than padding follows that."""
    data = await memory.read(snapshot, address, min(length, most))
    return Text(data.rstrip(b"\0"), is_whole=len(data) == length)


async def print_unabridged(snapshot: Snapshot, place: Place, source: Expression) -> str:
    """Returns all of a text that a pretty printer shows."""
    command = f"with print elements unlimited -- with print repeats unlimited -- output {source}"
    return (await snapshot.ask(place, console(command))).output
