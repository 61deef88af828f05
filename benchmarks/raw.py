"""cuda-gdb over MI with nothing on top: its default settings, and replies that are not parsed."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import quote
from cuda_dap.mi.records import Notice
from cuda_dap.mi.spawn import GdbCommand
from cuda_dap.system.toolchain import find_debugger
from cuda_dap.system.trace import Trace


class Raw:
    """Drives cuda-gdb over MI with no adapter in between, as the baseline for the adapter's timings."""

    def __init__(self, gdb: Gdb) -> None:
        self.gdb = gdb
        self.stopped = anyio.Event()
        gdb.on_notice = self._notice

    def _notice(self, notice: Notice) -> None:
        if notice.name == "*stopped":
            self.stopped.set()

    async def run(self, *commands: str) -> None:
        for reply in await self.gdb.pipeline(commands):
            reply.checked()

    async def resume(self, *commands: str) -> None:
        self.stopped = anyio.Event()
        await self.run(*commands)

    async def until_stop(self, *commands: str) -> None:
        await self.resume(*commands)
        await self.stopped.wait()

    async def refresh(self) -> None:
        for command in ("-thread-info", "-stack-list-frames", "-stack-list-variables --simple-values"):
            await self.run(command)


@asynccontextmanager
async def open_raw(program: str) -> AsyncIterator[Raw]:
    command = GdbCommand(find_debugger())
    gdb = Gdb(command, command.start(), Trace())
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(gdb.serve)
        try:
            raw = Raw(gdb)
            await raw.run(
                "-gdb-set mi-async on", "-inferior-tty-set /dev/null", f"-file-exec-and-symbols {quote(program)}"
            )
            yield raw
        finally:
            await gdb.close(5)
    gdb.release()
