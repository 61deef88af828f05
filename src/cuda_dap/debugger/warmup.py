"""The first step in a device function waits for the disassembler. This runs it while the user is still looking."""

from contextlib import suppress

import anyio

from cuda_dap.debugger import code, frames, symbols
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.events import Stop
from cuda_dap.system.errors import CudaDapError

# cuda-gdb answers nothing else meanwhile, so the editor's own requests must be over first.
_IDLE_SECONDS = 0.25


async def when_idle(stop: Stop) -> None:
    snapshot, thread = stop.snapshot, stop.thread
    if not isinstance(thread, GpuThread) or snapshot.debuggee.kind == "dump" or stop.fault:
        return
    while not snapshot.expired and (wait := _IDLE_SECONDS - snapshot.gdb.idle_seconds) > 0:
        await anyio.sleep(wait)
    with suppress(CudaDapError):
        pc = int((await frames.rows(snapshot, thread))[0]["addr"], 16)
        function = await symbols.symbol_at(snapshot.gdb, pc)
        if function and function not in snapshot.debuggee.disassembled:
            snapshot.debuggee.disassembled.add(function)
            await code.disassemble(snapshot, Place(thread), pc, f"-s {pc:#x} -e {pc + 1:#x} -- 0")
