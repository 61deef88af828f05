"""Reads and writes bytes in host and device memory.

`-data-read-memory-bytes` gives zeros for device memory and `-data-write-memory-bytes` silently writes nothing: both
reach the inaccessible host pages that the driver reserves at the same addresses. Device bytes go through casts.
"""

import os
import re
from bisect import bisect_right
from dataclasses import dataclass, replace

import anyio

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.mi.quoting import console, evaluate
from cuda_dap.system import procfs
from cuda_dap.system.errors import CudaDapError

PAGE = 4096
WINDOW = 1 << 24  # The size of the ranges of generic addresses that lead to shared and to local memory.
_STRING_CHUNK = 64 * 1024
_LARGEST_AS_TEXT = 64 * 1024  # More bytes than this come quicker through a file.
_END_OF_MEMORY = 1 << 64
_LOCAL_MAPPING = re.compile(r"(?m)^([0-9a-f]+)-([0-9a-f]+) ---p \S+ \S+ 0 *$")
_MANAGED_MAPPING = re.compile(r"(?m)^([0-9a-f]+)-([0-9a-f]+) .*/dev/nvidia-uvm$")
_REMOTE_MAPPING = re.compile(r"(?m)^\s*0x([0-9a-f]+)\s+0x([0-9a-f]+)\s+\S+\s+\S+\s+---p *$")


@dataclass(frozen=True)
class Address:
    """A place in memory. Without a space, it is an address of the process, on the host or on the device."""

    value: int
    space: str | None = None
    place: Place | None = None

    def __add__(self, offset: int) -> "Address":
        return replace(self, value=self.value + offset)


@per_stop
async def reserved_edges(snapshot: Snapshot) -> list[int]:
    """Returns the starts and ends of the inaccessible mappings that may stand for device memory, in order."""
    if pid := snapshot.debuggee.local_pid:
        found = _LOCAL_MAPPING.findall(procfs.read(pid, "maps"))
    else:
        on_host = Place(snapshot.debuggee.first_host_thread)  # A GPU thread's focus has no map.
        found = _REMOTE_MAPPING.findall(await snapshot.text(on_host, "info proc mappings"))
    return [int(edge, 16) for pair in found for edge in pair]


async def _region(snapshot: Snapshot, address: int) -> tuple[bool, int]:
    """Returns whether only the device can have memory at the address, and the next address where that changes."""
    if snapshot.debuggee.dump:
        return True, _END_OF_MEMORY
    if not snapshot.debuggee.uses_cuda:
        return False, _END_OF_MEMORY
    edges = await reserved_edges(snapshot)
    index = bisect_right(edges, address)
    return index % 2 == 1, edges[index] if index < len(edges) else _END_OF_MEMORY


async def is_reserved(snapshot: Snapshot, address: int) -> bool:
    """Whether the address is in a range that is inaccessible on the host, and so can only be device memory."""
    return (await _region(snapshot, address))[0]


def is_managed(snapshot: Snapshot, address: int) -> bool:
    """Whether the address is in managed memory. That is known only for a process of this machine."""
    pid = snapshot.debuggee.local_pid
    ranges = _MANAGED_MAPPING.findall(procfs.read(pid, "maps")) if pid and snapshot.debuggee.uses_cuda else []
    return any(int(start, 16) <= address < int(end, 16) for start, end in ranges)


def probe(space: str, address: int, size: int = 1) -> str:
    """Returns a command that succeeds if the bytes can be read."""
    return evaluate(f"*(@{space} unsigned char(*)[{size}]){address:#x}")


async def read(snapshot: Snapshot, address: Address, count: int) -> bytes:
    """Returns `count` bytes, or those before the first unreadable one."""
    data = b""
    while len(data) < count and 0 <= address.value + len(data) < _END_OF_MEMORY:
        start = address + len(data)
        on_device, end = (True, _END_OF_MEMORY) if address.space else await _region(snapshot, start.value)
        size = min(count - len(data), end - start.value)
        if on_device:
            part = await _read_device(snapshot, start, size)
        else:
            part = await read_host(snapshot, start.value, size)
        data += part
        if len(part) < size:
            break
    return data


async def read_mbarrier(snapshot: Snapshot, place: Place, address: int) -> int | None:
    """Returns the bits of an mbarrier in the block's shared memory. Its address also names the block in its cluster."""
    data = await read(snapshot, Address(address % WINDOW, "shared", place), 8)
    return int.from_bytes(data, "little") if len(data) == 8 else None


async def read_host(snapshot: Snapshot, start: int, size: int) -> bytes:
    if size > _LARGEST_AS_TEXT and (data := await dump(snapshot, None, f"memory {{}} {start:#x} {start + size:#x}")):
        return data
    (reply,) = await snapshot.read(None, f"-data-read-memory-bytes {start:#x} {size}")
    blocks = reply.records() if reply.ok else []
    data = bytes.fromhex(blocks[0]["contents"]) if blocks and int(blocks[0]["begin"], 16) == start else b""
    # Where memory ends, cuda-gdb makes up the first byte beyond it.
    if len(data) > 1 and (last := start + len(data) - 1) % PAGE == 0:
        return data[:-1] + await read_host(snapshot, last, 1)
    return data


def host_write(start: int, data: bytes) -> str:
    return f"-data-write-memory-bytes {start:#x} {data.hex()}"


async def _read_device(snapshot: Snapshot, address: Address, size: int) -> bytes:
    data, step = b"", size
    # cuda-gdb refuses a range with one bad byte; halving the step finds where the readable part ends.
    # It also refuses a range that reaches from one allocation into the next, so the step must be able to grow again.
    while step and len(data) < size:
        step = min(step, size - len(data))
        if part := await _dump(snapshot, address + len(data), step):
            data += part
            step *= 2
        elif not data and step == size and not await _dump(snapshot, address, 1):
            break  # Not even the first byte is readable.
        else:
            step //= 2
    page, offset = divmod(address.value + len(data), PAGE)
    return data + snapshot.last_pages.get(page * PAGE, b"")[offset : offset + size - len(data)]


async def _dump(snapshot: Snapshot, address: Address, size: int) -> bytes:
    value = f"*(@{address.space or 'global'} unsigned char(*)[{size}]){address.value:#x}"
    data = await dump(snapshot, address.place, f"value {{}} {value}")
    if not data and address.space == "generic":  # See `spaces.py` for why cuda-gdb may refuse that word.
        return await _dump(snapshot, replace(address, space="global"), size)
    return data


async def dump(snapshot: Snapshot, place: Place | None, what: str) -> bytes:
    """Runs `dump binary`, with a file in our memory for the `{}`. Returns the bytes, or none if any is unreadable."""
    with open(os.memfd_create("cuda-dap"), "rb") as file:
        command = f"dump binary {what.replace('{}', f'/proc/{os.getpid()}/fd/{file.fileno()}', 1)}"
        with anyio.CancelScope(shield=True):  # cuda-gdb must be done with the descriptor before its number is reused.
            (reply,) = await snapshot.read(place, console(f"with max-value-size unlimited -- {command}"))
        return file.read() if reply.ok else b""


async def read_c_string(snapshot: Snapshot, address: int, most_bytes: int) -> bytes:
    data = b""
    while address and b"\0" not in data[-_STRING_CHUNK:] and len(data) < most_bytes:
        data += await read(snapshot, Address(address + len(data)), _STRING_CHUNK) or b"\0"
    return data.partition(b"\0")[0]


async def write(snapshot: Snapshot, address: Address, data: bytes) -> None:
    snapshot.debuggee.require_writable()
    if len(await read(snapshot, address, len(data))) < len(data):
        raise CudaDapError(f"Not all of the {len(data)} bytes at {address.value:#x} are memory; nothing was written.")
    if address.space or await is_reserved(snapshot, address.value):
        commands = device_writes(address, data)
    else:
        commands = [host_write(address.value, data)] if data else []
    replies = await snapshot.act(address.place, *commands)
    snapshot.forget()
    for reply in replies:
        reply.checked()
    if await read(snapshot, address, len(data)) != data:
        raise CudaDapError(f"cuda-gdb did not change the memory at {address.value:#x}. It may be read-only.")
    if not address.space and is_managed(snapshot, address.value):
        await update_drivers_copy(snapshot, address.value, data)


async def update_drivers_copy(snapshot: Snapshot, address: int, data: bytes) -> None:
    """Repeats a write to managed memory through the driver, after it was made through the host.

    cuda-gdb 12.9 and 13.0 read such memory through the driver, which gives the old bytes until the program resumes.
    At some stops the driver can't read it at all. It then has no old bytes to give, and the host's write stands.
    """
    on_device = Address(address, "global")
    seen = await read(snapshot, on_device, len(data))
    if len(seen) == len(data) and seen != data:
        await write(snapshot, on_device, data)


def device_writes(address: Address, data: bytes) -> list[str]:
    # Constant banks can't be written as such, but are global memory underneath.
    space = "global" if address.space in (None, "constant") else address.space
    commands, offset = [], 0
    while offset < len(data):
        wide = len(data) - offset >= 8 and (address.value + offset) % 8 == 0
        size, name = (8, "long") if wide else (1, "char")
        value = int.from_bytes(data[offset : offset + size], "little")
        commands.append(evaluate(f"*(@{space} unsigned {name}*){address.value + offset:#x} = {value:#x}"))
        offset += size
    return commands
