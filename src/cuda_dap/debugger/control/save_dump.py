"""The console's `save-dump`."""

import os
from contextlib import suppress

from cuda_dap.config.launch import Config
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid
from cuda_dap.mi.quoting import cli_word, console
from cuda_dap.system.errors import CudaDapError


async def save_dump(snapshot: Snapshot, config: Config, name: str) -> str:
    """Writes a GPU core dump. Plain `gcore` would add a CPU core, of many gigabytes for even a toy program."""
    if snapshot.debuggee.dump:
        raise CudaDapError("This is a dump already. Copy its file.")
    if not await grid.kernels(snapshot):
        raise CudaDapError("There is nothing to dump: no kernel is running.")
    path = config.locate(name or f"cuda-{snapshot.debuggee.pid}.nvcudmp")
    if os.path.lexists(path):
        raise CudaDapError(f"{path} exists already. Give another name: `save-dump FILE`.")
    # The driver expands `%p` and the like in the name, and takes `|` for a pipe.
    plain = os.path.join(os.path.dirname(path), f".cuda-dap-{os.getpid()}.nvcudmp")
    try:
        (reply,) = await snapshot.act(None, console(f"gcore --no-cpu --cuda-core-file {cli_word(plain)}"))
        if not (reply.ok and os.path.exists(plain)):
            raise CudaDapError(f"cuda-gdb could not write {path}: {reply.error or reply.output.strip()}")
        os.rename(plain, path)
    finally:
        with suppress(OSError):
            os.remove(plain)
    return f"Saved {path} ({os.path.getsize(path):,} bytes). Open it with `coreFile` or `cuda-dap triage`."
