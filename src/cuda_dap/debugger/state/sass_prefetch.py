"""Runs cuobjdump ahead of cuda-gdb.

cuda-gdb runs it for the first step in each device function, and for disassembly: half a second in which it reads no
commands. We run the same command beside it and leave the output where mi/shim/cuobjdump finds it.
"""

import hashlib
import os
from contextlib import suppress

import anyio

from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.system.children import capture
from cuda_dap.system.errors import CudaDapError

_SECONDS = 120


async def prepare(snapshot: Snapshot, address: int) -> None:
    """Returns when cuda-gdb can have the function around `address` at once, or has to make do without."""
    gdb, jobs = snapshot.gdb, snapshot.debuggee.disassembling
    with suppress(CudaDapError, OSError):
        function = await symbols.symbol_at(gdb, address)
        if not (function and function.module and function.on_device and (tool := gdb.env.get("CUDA_DAP_CUOBJDUMP"))):
            return
        name = function.section.removeprefix(".text.")
        ready = f"{function.module}.sass-{hashlib.sha256(name.encode()).hexdigest()[:32]}"
        async with jobs.setdefault(ready, anyio.Lock()):
            command = [tool, "--dump-sass", function.module, "-json", "--function", name]
            if not os.path.exists(ready) and (text := await capture(command, _SECONDS, env=gdb.env)):
                with open(ready + ".part", "w") as file:
                    file.write(text)
                os.rename(ready + ".part", ready)
