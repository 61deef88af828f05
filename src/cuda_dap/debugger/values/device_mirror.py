"""Makes device memory readable from host frames.

Seen from the host, memory from cudaMalloc is a reserved, inaccessible mapping, and a `__device__` variable is a
placeholder. cuda-gdb reads both as zeros, with no warning. Before an expression is evaluated, the device's bytes are
copied into those host pages, which the program never reads; then every type, cast and pretty printer just works.
The pages are put back before the program resumes.
"""

from dataclasses import dataclass

import anyio.to_thread

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import last_page, memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.state.modules import cubin_paths
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system.errors import CudaDapError

PREVIEW_BYTES = 64 * 1024


class OnlyPlaceholder(CudaDapError):
    """The host holds a placeholder for a device variable whose real bytes can't be found."""


class NotReadable(CudaDapError):
    """Some of an object's bytes can't be read from the device."""

    def __init__(self, address: int, why: str) -> None:
        super().__init__(f"Cannot read {address:#x}{why}")
        self.address = address


@dataclass(frozen=True)
class Copy:
    """Bytes of the device at a host address. We have put them there, unless the memory is managed."""

    host: int
    device: int
    data: bytes


def applies(snapshot: Snapshot) -> bool:
    debuggee = snapshot.debuggee
    return not debuggee.dump and (debuggee.uses_cuda or debuggee.has_device_code)


async def make_readable(snapshot: Snapshot, place: Place, expression: Expression) -> None:
    """Copies the device memory that the expression reads, once no assignment to such memory is under way."""
    if isinstance(place.thread, HostThread) and applies(snapshot):
        try:
            async with snapshot.mirroring:
                await copy_to_host(snapshot, place, expression)
        except NotReadable as error:
            if not await last_page.fetch(snapshot, place, error.address):
                raise
            # This raises again if the allocation turns out to end before the object does.
            await make_readable(snapshot, place, expression)


async def copy_to_host(snapshot: Snapshot, place: Place, expression: Expression) -> list[Copy]:
    """Copies the device memory that the expression reads, except where only running an effect would tell which.

    For an assignment, the result also has the present bytes of managed memory, so that `write_back` sees their change.
    """
    copies: list[Copy] = []
    if not (isinstance(place.thread, HostThread) and applies(snapshot)):
        return copies
    parts = [part for part in expression.objects_read() if not part.has_effects]
    # Each part is copied before the next is located: the address of `rows[1][3]` comes from the copy of `rows[1]`.
    for start, length in dict.fromkeys(map(_start_and_length, parts)):
        where, size = await snapshot.read(place, evaluate(start), evaluate(length))
        if not (where.ok and size.ok):
            continue
        address, count = int(where.value, 0), int(size.value, 0)
        if copy := await fill(snapshot, address, count):
            copies.append(copy)
        elif expression.assigns and memory.is_managed(snapshot, address):
            copies.append(Copy(address, address, await memory.read_host(snapshot, address, min(count, PREVIEW_BYTES))))
    return copies


async def is_copied_in_part(snapshot: Snapshot, place: Place, value: Expression) -> bool:
    if not applies(snapshot):
        return False
    where, size = await snapshot.read(place, *map(evaluate, _start_and_length(value)))
    is_large = where.ok and size.ok and int(size.value, 0) > PREVIEW_BYTES
    return is_large and await device_address(snapshot, int(where.value, 0)) is not None


def _start_and_length(part: Expression) -> tuple[str, str]:
    """Returns expressions for where an object's bytes are. cuda-gdb refuses to give those of a large `A@N`."""
    if part.kind is Kind.REPEAT:
        first, count = part.operands
        return f"(unsigned long)&({first})", f"sizeof({first}) * (long)({count})"
    return f"(unsigned long)&({part})", f"sizeof({part})"


async def fill(snapshot: Snapshot, host: int, size: int) -> Copy | None:
    """Copies one object, unless it is ordinary host memory.

    Of a large object only the start is copied. Its other parts are copied when they are read.
    """
    if (device := await device_address(snapshot, host)) is None:
        return None
    size = min(size, PREVIEW_BYTES)
    data = await memory.read(snapshot, Address(device, "global"), size)
    if len(data) < size:
        if await last_page.may_hold(snapshot, device + len(data)):
            raise NotReadable(device + len(data), f". {last_page.WHY}")
        raise NotReadable(device + len(data), ": it is neither host memory nor a live device allocation.")
    if data:
        before = await memory.read_host(snapshot, host, size)
        snapshot.before_resuming(memory.host_write(host, before))
        await snapshot.act(None, memory.host_write(host, data))
        if await memory.read_host(snapshot, host, size) != data:
            raise CudaDapError(f"{device:#x} is device memory, which this system doesn't let host frames show.")
    return Copy(host, device, data)


async def write_back(snapshot: Snapshot, copies: list[Copy]) -> None:
    """Passes on to the device what an assignment changed."""
    for copy in copies:
        if (now := await memory.read_host(snapshot, copy.host, len(copy.data))) != copy.data:
            changed = [index for index, (new, old) in enumerate(zip(now, copy.data, strict=True)) if new != old]
            start, data = copy.device + changed[0], now[changed[0] : changed[-1] + 1]
            if memory.is_managed(snapshot, copy.host):
                await memory.update_drivers_copy(snapshot, start, data)
            elif await last_page.may_hold(snapshot, copy.device + changed[-1]):
                raise CudaDapError("The driver lets no debugger write the last, partial 4 KiB of a large allocation.")
            else:
                await memory.write(snapshot, Address(start, "global"), data)


@per_stop
async def device_address(snapshot: Snapshot, host: int) -> int | None:
    """Returns where the device keeps what the host sees at an address, or None for ordinary host memory."""
    if await memory.is_reserved(snapshot, host):
        return host
    symbol = await symbols.symbol_at(snapshot.gdb, host)
    module = symbol and (symbol.module or snapshot.debuggee.program)
    if not (symbol and module and symbol.section == ".bss"):
        return None
    name = symbol.name.replace("(anonymous namespace)::", "")
    units = await snapshot.debuggee.device_code.units(module, with_lines=False)
    if units is None:
        raise OnlyPlaceholder(f"`{name}` may be a device variable's placeholder; cuobjdump is needed to tell.")
    if not (kind := next((unit.variables[name] for unit in units if name in unit.variables), None)):
        return None
    addresses = await anyio.to_thread.run_sync(_loaded_addresses, cubin_paths(snapshot.gdb), name)
    if len(addresses) == 1:
        return addresses.pop() + host - symbol.start
    reason = "several loaded modules or GPUs have one" if addresses else "its module is not loaded on the GPU yet"
    raise OnlyPlaceholder(
        f"`{name}` is a {kind} variable, and the host holds only a placeholder: {reason}. Stop in a kernel to see it."
    )


def _loaded_addresses(cubins: list[str], name: str) -> set[int]:
    """cuda-gdb has no syntax for the device's symbol of a name that the host has too, but keeps the cubins."""
    from cuda_dap.binary.cubin import read_symbols, variable_name

    addresses = set()
    for path in cubins:
        with open(path, "rb") as file:
            if name.rpartition("::")[2].encode() not in file.read():
                continue
        found = [symbol for symbol in read_symbols(path) if symbol.kind.startswith("__")]
        addresses |= {symbol.address for symbol in found if variable_name(symbol.name) == name}
    return {address for address in addresses if address >= 1 << 32}
