"""Makes a failed read of device memory an error, where cuda-gdb would give zeros.

When the driver can't read an address, cuda-gdb before 13.2 tries the host's memory there, and finds the empty pages
that the driver has reserved. So for the length of a stop we tell it that those pages can't be read, except for the
bytes that `device_mirror.py` has filled with true data.
"""

from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import memory
from cuda_dap.mi.quoting import console
from cuda_dap.system.limits import MIB

_SMALLEST = 2 * MIB  # The driver reserves nothing smaller, and the guard pages of threads would only cost time.
_REMOVE = console("delete mem")


async def install(snapshot: Snapshot) -> None:
    if snapshot.debuggee.uses_cuda and not snapshot.debuggee.dump:
        await _install(snapshot)


@per_stop
async def _install(snapshot: Snapshot) -> None:
    await _set_regions(snapshot)


async def allow(snapshot: Snapshot, addresses: range) -> None:
    if not any(addresses.start in allowed and addresses[-1] in allowed for allowed in snapshot.mirrored):
        snapshot.mirrored.append(addresses)
        await _set_regions(snapshot)


async def _set_regions(snapshot: Snapshot) -> None:
    edges = await memory.reserved_edges(snapshot) if snapshot.debuggee.uses_cuda else []
    regions = [range(*pair) for pair in zip(edges[::2], edges[1::2], strict=True) if pair[1] - pair[0] >= _SMALLEST]
    for allowed in snapshot.mirrored:
        regions = [part for region in regions for part in _without(region, allowed) if part]
    if regions:
        snapshot.before_resuming(_REMOVE)
        commands = [console(f"mem {region.start:#x} {region.stop:#x} wo") for region in regions]
        await snapshot.act(None, "-gdb-set mem inaccessible-by-default off", _REMOVE, *commands)


def _without(region: range, hole: range) -> tuple[range, range]:
    return range(region.start, min(region.stop, hole.start)), range(max(region.start, hole.stop), region.stop)
