"""The console's `save-dump`."""

import os
from contextlib import suppress

from cuda_dap.binary import elf
from cuda_dap.config.launch import Config
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid
from cuda_dap.mi.quoting import cli_word, console
from cuda_dap.system.errors import CudaDapError

_TOO_OLD = (
    "This cuda-gdb can't write GPU dumps. Run `cuda-dap install-debugger --version 12.9`, or have the driver write "
    "one, with CUDA_ENABLE_COREDUMP_ON_EXCEPTION=1 and no debugger."
)
_WITHOUT_MEMORY = (
    " without memory, so it has only stacks and registers. The driver failed to write the memory, as driver 580 does "
    "if an allocation is larger than 2 MiB and no multiple of 4 KiB"
)


async def save_dump(snapshot: Snapshot, config: Config, name: str) -> str:
    """Writes a GPU core dump. Plain `gcore` would add a CPU core, of many gigabytes for even a toy program."""
    if snapshot.debuggee.dump:
        raise CudaDapError("This is a dump already. Copy its file.")
    if "--cuda-core-file" not in await snapshot.text(None, "help gcore"):
        raise CudaDapError(_TOO_OLD)
    if not await grid.kernels(snapshot):
        raise CudaDapError("There is nothing to dump: no kernel is running.")
    path = config.locate(name or f"cuda-{snapshot.debuggee.pid}.nvcudmp")
    if os.path.lexists(path):
        raise CudaDapError(f"{path} exists already. Give another name: `save-dump FILE`.")
    # The driver expands `%p` and the like in the name, and takes `|` for a pipe.
    plain = os.path.join(os.path.dirname(path), f".cuda-dap-{os.getpid()}.nvcudmp")
    try:
        problem = await _write(snapshot, plain, "")
        has_memory = problem is None
        if problem and await _write(snapshot, plain, "--cuda-lightweight"):
            raise CudaDapError(f"cuda-gdb could not write {path}: {problem}")
        os.rename(plain, path)
    finally:
        with suppress(OSError):
            os.remove(plain)
    saved = f"Saved {path} ({os.path.getsize(path):,} bytes){'' if has_memory else _WITHOUT_MEMORY}."
    return f"{saved} Open it with `coreFile` or `cuda-dap triage`."


async def _write(snapshot: Snapshot, path: str, option: str) -> str | None:
    """Writes a dump, and returns what went wrong, if anything. cuda-gdb reports success for a truncated one too."""
    with suppress(OSError):
        os.remove(path)
    (reply,) = await snapshot.act(None, console(f"gcore --no-cpu {option} --cuda-core-file {cli_word(path)}"))
    if reply.ok and elf.has_section(path, ".cudbg."):
        return None
    return reply.error or reply.output.strip() or "the file is truncated"
