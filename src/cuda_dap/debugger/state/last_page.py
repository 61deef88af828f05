"""The end of an allocation that is larger than 2 MiB and no multiple of 4 KiB. Driver 580 lets no debugger read it.

The program itself can, so while no kernel is running we have it copy that page.
"""

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames, grid, host_calls, memory
from cuda_dap.debugger.state.memory import PAGE, Address
from cuda_dap.debugger.state.users_code import is_users_file
from cuda_dap.system.errors import CudaDapError, RequestAborted
from cuda_dap.system.limits import MIB

_LARGE = 2 * MIB
_DRIVER_FUNCTION = "((int(*)(long, long, long)){})"

WHY = (
    "It is past the end of an allocation, or in the last, partial 4 KiB of one, which the driver hides from debuggers. "
    "A stop in your host code, with no kernel running, shows those bytes."
)


async def may_hold(snapshot: Snapshot, address: int) -> bool:
    """Whether an address that can't be read lies right after enough memory that can."""
    page = address - address % PAGE
    if snapshot.debuggee.dump or page < _LARGE or page in snapshot.last_pages:
        return False
    if not await memory.is_reserved(snapshot, page - 1):  # That is pinned or managed memory.
        return False
    replies = await snapshot.read(None, *(memory.probe("global", at) for at in (page - _LARGE, page - 1, page)))
    return [reply.ok for reply in replies] == [True, True, False]


async def fetch(snapshot: Snapshot, place: Place | None, address: int) -> bool:
    """Tries to make an address readable for `memory.read`, and returns whether the driver has answered."""
    if not (place and await may_hold(snapshot, address) and await _can_call_driver(snapshot, place)):
        return False
    page = address - address % PAGE
    known = dict(snapshot.last_pages)
    try:
        async with snapshot.control.calling():
            data = await _copy(snapshot, place, page)
    except RequestAborted:
        raise
    except CudaDapError:
        return False
    finally:
        snapshot.forget()  # The program's other threads have run meanwhile.
    snapshot.last_pages.update({**known, page: data})
    return True


async def read(snapshot: Snapshot, place: Place | None, address: Address, count: int) -> bytes:
    """Like `memory.read`, but also reads such a page if it can."""
    data = await memory.read(snapshot, address, count)
    if len(data) < count and await fetch(snapshot, place, address.value + len(data)):
        data += await memory.read(snapshot, address + len(data), count - len(data))
    return data


async def _can_call_driver(snapshot: Snapshot, place: Place) -> bool:
    """A copy would wait for a kernel that is running, and a thread inside a library may hold a lock that it needs."""
    if not isinstance(place.thread, HostThread) or await grid.kernels(snapshot):
        return False
    return is_users_file((await frames.rows(snapshot, place.thread))[0].get("fullname"))


async def _copy(snapshot: Snapshot, place: Place, page: int) -> bytes:
    async def call(function: str, *arguments: int) -> bool:
        text = f"{_DRIVER_FUNCTION.format(function)}({', '.join(map(hex, arguments))})"
        return await host_calls.run(snapshot, place, text, runs_gpu=True) == "0"

    buffer = int(await host_calls.run(snapshot, place, f"((long(*)(long))malloc)({PAGE})"))
    try:
        # A copy would spoil a graph that is being captured, and would run the work that waits in the default stream.
        if not (await call("cuStreamIsCapturing", 0, buffer, 0) and await call("cuStreamQuery", 0, 0, 0)):
            raise CudaDapError("The default stream is not idle.")
        # Asking for the allocation's bounds first keeps the copy from failing, which the program's tools would report.
        if not await call("cuMemGetAddressRange_v2", buffer, buffer + 8, page - 1):
            raise CudaDapError("The driver knows no allocation there.")
        bounds = await memory.read_host(snapshot, buffer, 16)
        size = min(int.from_bytes(bounds[:8], "little") + int.from_bytes(bounds[8:], "little") - page, PAGE)
        is_copied = size > 0 and await call("cuMemcpyDtoH_v2", buffer, page, size)
        return await memory.read_host(snapshot, buffer, size) if is_copied else b""
    finally:
        await host_calls.run(snapshot, place, f"((int(*)(long))free)({buffer:#x})")
