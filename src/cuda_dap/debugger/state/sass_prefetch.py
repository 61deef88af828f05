"""Runs cuobjdump before cuda-gdb needs it.

cuda-gdb runs it for the first step in each device function, and for disassembly: half a second in which it reads no
commands. We run the same command beside it and leave the output where mi/shim/cuobjdump finds it.
"""

import hashlib
import os
from contextlib import suppress

import anyio

from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_session
from cuda_dap.debugger.state import large_functions
from cuda_dap.system.children import capture
from cuda_dap.system.errors import CudaDapError

_SECONDS = 120
_MOST_AT_ONCE = 16


async def prefetch(snapshot: Snapshot, address: int) -> None:
    """Disassembles the device function around `address`. After a failure, cuda-gdb runs cuobjdump by itself."""
    with suppress(CudaDapError, OSError):
        function = await symbols.device_symbol_at(snapshot, address)
        if large := await large_functions.around(snapshot, address):
            await large_functions.near(snapshot, large, address)
        elif function and function.module:
            await _write_listing(snapshot, function.module, function.section.removeprefix(".text."))


async def prefetch_all(snapshot: Snapshot, addresses: list[int]) -> None:
    """Disassembles the functions around the first few addresses, side by side."""
    async with anyio.create_task_group() as tasks:
        for address in list(dict.fromkeys(addresses))[:_MOST_AT_ONCE]:
            tasks.start_soon(prefetch, snapshot, address)


@per_session
async def _write_listing(snapshot: Snapshot, cubin: str, function: str) -> None:
    cuobjdump = snapshot.gdb.env.get("CUDA_DAP_CUOBJDUMP")
    if not cuobjdump:
        return
    command = [cuobjdump, "--dump-sass", cubin, "-json", "--function", function]
    if listing := await capture(command, _SECONDS, env=snapshot.gdb.env):
        path = f"{cubin}.sass-{hashlib.sha256(function.encode()).hexdigest()[:32]}"
        with open(path + ".part", "w") as file:
            file.write(listing)
        os.rename(path + ".part", path)
