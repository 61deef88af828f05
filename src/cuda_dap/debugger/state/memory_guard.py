"""Makes a failed read in a device frame an error, where cuda-gdb would give zeros.

When the driver can't read an address, cuda-gdb before 13.2 tries the host's memory there, and finds the empty pages
that the driver has reserved. So we describe those pages to it as regions that can't be read. The snapshot switches the
regions on only while it reads in a device frame, because host frames read copies that `device_mirror.py` puts there.
"""

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import memory
from cuda_dap.mi.quoting import console
from cuda_dap.system.limits import MIB

_SMALLEST = 2 * MIB  # The driver reserves nothing smaller, and the guard pages of threads would only cost time.
_ON, _OFF = console("enable mem"), console("disable mem")


async def install(snapshot: Snapshot, place: Place) -> None:
    """Call it before reading through any pointer of the user's."""
    if isinstance(place.thread, GpuThread) and not snapshot.debuggee.dump:
        await _install(snapshot)


@per_stop
async def _install(snapshot: Snapshot) -> None:
    edges = await memory.reserved_edges(snapshot)
    pairs = [(start, end) for start, end in zip(edges[::2], edges[1::2], strict=True) if end - start >= _SMALLEST]
    if pairs:
        regions = [console(f"mem {start:#x} {end:#x} wo") for start, end in pairs]
        await snapshot.act(None, "-gdb-set mem inaccessible-by-default off", console("delete mem"), *regions, _OFF)
        snapshot.around_device_reads = _ON, _OFF
