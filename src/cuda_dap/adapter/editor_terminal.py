"""Borrows a terminal of the editor's, so that the program can read input."""

import os
from contextlib import ExitStack

import anyio

from cuda_dap.adapter.outbox import Outbox
from cuda_dap.config.launch import Config
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.system.errors import SetupError
from cuda_dap.system.streams import read_some

_SECONDS = 20
# This script reports its terminal, then keeps the user's shell from reading it until we close the second pipe.
_SCRIPT = 'exec 3<"$2"; tty >"$1"; trap "" INT; exec cat <&3'


async def borrow(outbox: Outbox, config: Config, resources: ExitStack) -> str | None:
    """Returns the path of a terminal in the editor, which is ours until `resources` closes."""
    if not outbox.client.supports_run_in_terminal_request:
        outbox.output(f"This editor can't open a terminal for `console: {config.console}`, so output comes here.\n")
        return None
    reply_pipe, keep_open_pipe = os.pipe(), os.pipe()
    for fd in (*reply_pipe, *keep_open_pipe):
        resources.callback(os.close, fd)
    pipes = [f"/proc/{os.getpid()}/fd/{fd}" for fd in (reply_pipe[1], keep_open_pipe[0])]
    arguments = {
        "kind": config.console.removesuffix("Terminal"),
        "title": os.path.basename(config.program or config.module or "cuda-dap"),
        "cwd": config.folder,
        "args": ["/bin/sh", "-c", _SCRIPT, "cuda-dap", *pipes],
    }
    path = ""
    with anyio.move_on_after(_SECONDS):
        try:
            await outbox.connection.request("runInTerminal", arguments)
        except RequestFailed as error:
            raise SetupError(f"The editor could not open a terminal: {error}") from None
        path = os.fsdecode(await read_some(reply_pipe[0])).strip()
    if not path.startswith("/dev/"):
        raise SetupError("The editor's terminal did not report back. It must run on the same machine as cuda-dap.")
    return path
