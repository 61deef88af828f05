"""Borrows a terminal of the editor's, so that the program can read input."""

import os
from collections.abc import Awaitable, Callable
from contextlib import ExitStack, suppress

import anyio
from anyio.abc import TaskStatus

from cuda_dap.adapter.outbox import Outbox
from cuda_dap.config.launch import Config
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.system.errors import CudaDapError, SetupError
from cuda_dap.system.streams import read_some

_SECONDS = 20
_SCRIPT = os.path.join(os.path.dirname(__file__), "editor_terminal.sh")


class EditorTerminal:
    """A terminal in the editor. It is kept until the session ends, so that a restart opens no other."""

    def __init__(self, outbox: Outbox, on_interrupt: Callable[[], Awaitable[None]]) -> None:
        self._outbox = outbox
        self._on_interrupt = on_interrupt

    async def borrow(self, config: Config, task_status: TaskStatus[str]) -> None:
        """Gives the terminal's path, and then passes on each Ctrl+C until it is cancelled."""
        with ExitStack() as resources:
            reply_pipe, keep_open_pipe = os.pipe(), os.pipe()
            for fd in (*reply_pipe, *keep_open_pipe):
                resources.callback(os.close, fd)
            task_status.started(await self._open(config, reply_pipe, keep_open_pipe[0]))
            while await read_some(reply_pipe[0]):
                with suppress(CudaDapError):
                    await self._on_interrupt()

    async def _open(self, config: Config, reply_pipe: tuple[int, int], keep_open_fd: int) -> str:
        pipes = [f"/proc/{os.getpid()}/fd/{fd}" for fd in (reply_pipe[1], keep_open_fd)]
        arguments = {
            "kind": config.console.removesuffix("Terminal"),
            "title": os.path.basename(config.program or config.module or "cuda-dap"),
            "cwd": config.folder,
            "args": ["/bin/sh", _SCRIPT, *pipes],
        }
        path = ""
        with anyio.move_on_after(_SECONDS):
            try:
                await self._outbox.connection.request("runInTerminal", arguments)
            except RequestFailed as error:
                raise SetupError(f"The editor could not open a terminal: {error}") from None
            path = os.fsdecode(await read_some(reply_pipe[0])).strip()
        if not path.startswith("/dev/"):
            raise SetupError("The editor's terminal did not report back. It must run on the same machine as cuda-dap.")
        return path
