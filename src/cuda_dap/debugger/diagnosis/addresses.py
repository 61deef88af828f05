"""Says what kind of bad address a fault has: null, the host's, or just past device memory."""

import os
import re
from dataclasses import dataclass

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.system import limits, procfs
from cuda_dap.system.plurals import counted

_NEAR_NULL = 64 * limits.KIB
_JUST_PAST = 4 * limits.MIB  # The GPU maps whole pages of 2 MiB, so an overrun may go that far before it faults.
# These are where Linux on x86-64 puts things. The GPU's memory is among the mappings.
_PROGRAMS = range(0x5555_5555_4000, 0x5700_0000_0000)
_MAPPINGS = range(0x7000_0000_0000, 0x7FFC_0000_0000)
_STACKS = range(0x7FFC_0000_0000, 1 << 47)
_MAPPING = re.compile(r"(?m)^([0-9a-f]+)-([0-9a-f]+) r\S+ \S+ \S+ \d+ *(.*)$")

_HOST_ADVICE = "Give the kernel memory from cudaMalloc, cudaMallocManaged or cudaHostAlloc."


@dataclass(frozen=True)
class Description:
    """Words that follow "The address", and the advice that fits it."""

    text: str
    advice: str
    is_hosts: bool = False


async def describe(snapshot: Snapshot, place: Place, address: int, code: int) -> Description | None:
    """Describes an address that the GPU could not access. `code` is any address of device code in the process."""
    if address < _NEAR_NULL:
        text = f"is a null pointer plus {counted(address, 'byte')}" if address else "is null"
        return Description(text, "Check that the pointer is set, and that its allocation succeeded.")
    if host := await on_host(snapshot, address, code):
        return host
    if (end := await _end_of_memory_before(snapshot, place, address)) is None:
        return None
    distance = f"{counted(address - end, 'byte')} past" if address > end else "the first one past"
    text = f"is {distance} the end of allocated device memory, which can be read up to {end:#x}"
    return Description(text, "Check the index against the buffer's size, and that the buffer has not been freed.")


async def on_host(snapshot: Snapshot, address: int, code: int) -> Description | None:
    """Describes an address if it is the host's. A dump has no map of the host's memory, so there we go by its range."""
    if pid := snapshot.debuggee.local_pid:
        return await _in_process(snapshot, pid, address)
    if address in _STACKS and code in _MAPPINGS:
        return _of_host("is host memory: it is where Linux keeps the stack")
    if address in _PROGRAMS and code >= _MAPPINGS.start:
        text = "is host memory: it is where Linux keeps a program, its vtables and its heap"
        return _of_host(text)
    return None


async def _in_process(snapshot: Snapshot, pid: int, address: int) -> Description | None:
    mappings = _MAPPING.findall(procfs.read(pid, "maps"))
    name = next((name for start, end, name in mappings if int(start, 16) <= address < int(end, 16)), None)
    if name is None or name.startswith("/dev/"):  # Pinned and managed memory are mappings of devices.
        return None
    if name == "[stack]":
        return _of_host("is host memory: it is on the main thread's stack")
    if not name.startswith("/"):
        return _of_host("is host memory, such as `new` and `malloc` give")
    symbol = await symbols.symbol_at(snapshot.gdb, address)
    what = f"`{symbol.name}`" if symbol else os.path.basename(name)
    return _of_host(f"is host memory: it is in {what}")


async def _end_of_memory_before(snapshot: Snapshot, place: Place, address: int) -> int | None:
    """Returns where readable device memory ends, if that is shortly before an address that can't be read."""

    async def is_readable(at: int) -> bool:
        return (await snapshot.read(place, memory.probe("global", at)))[0].ok

    if address < _JUST_PAST or await is_readable(address):
        return None
    distance = 1
    while not await is_readable(address - distance):
        distance *= 2
        if distance > _JUST_PAST:
            return None
    readable, unreadable = address - distance, address - distance // 2
    while unreadable - readable > 1:
        middle = (readable + unreadable) // 2
        readable, unreadable = (middle, unreadable) if await is_readable(middle) else (readable, middle)
    return unreadable


def _of_host(text: str) -> Description:
    return Description(text, _HOST_ADVICE, is_hosts=True)
