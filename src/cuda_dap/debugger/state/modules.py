"""The executable, its libraries, and the cubins loaded on the GPU."""

import os
from dataclasses import dataclass
from functools import partial
from glob import escape, glob

import anyio.to_thread

from cuda_dap.binary import elf
from cuda_dap.binary.device_code import FLAGS
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.mi.gdb import Gdb


@dataclass(frozen=True)
class Module:
    """An executable, library or cubin, with a sentence on its debug information."""

    name: str
    path: str
    symbols: str


def cubin_paths(gdb: Gdb) -> list[str]:
    """Returns the relocated copies that cuda-gdb keeps of the loaded cubins.

    We search its folder, because no command lists them without risk of a crash.
    """
    return sorted(path for path in glob(os.path.join(escape(gdb.scratch), "*", "elf.*")) if ".sass-" not in path)


async def loaded(gdb: Gdb, debuggee: Debuggee) -> list[Module]:
    on_host = [debuggee.program] if debuggee.program else []
    on_host += [path for path, is_loaded in debuggee.libraries.items() if is_loaded]
    host_module = partial(_host_module, set(debuggee.unread_libraries))
    return await anyio.to_thread.run_sync(lambda: [*map(host_module, on_host), *map(_cubin, cubin_paths(gdb))])


async def source_files(gdb: Gdb) -> list[str]:
    """Returns every source file that the loaded debug information names, as it was built."""
    rows = (await gdb.run("-file-list-exec-source-files")).records()
    paths = (row.get("fullname", row["file"]) for row in rows)
    return sorted({os.path.normpath(path) for path in paths if os.path.isabs(path)})


@per_stop
async def full_path(snapshot: Snapshot, file: str) -> str:
    """Returns the absolute path for a source file's name as the compiler was given it, if only one file has that."""
    if os.path.isabs(file):
        return file
    paths = [path for path in await source_files(snapshot.gdb) if path.endswith(f"/{os.path.normpath(file)}")]
    return paths[0] if len(paths) == 1 else file


def _host_module(unread: set[str], path: str) -> Module:
    if path in unread:
        return Module(os.path.basename(path), path, "Symbols are read when a breakpoint or a stack needs them")
    status = "Debug information loaded" if elf.has_section(path, "debug_info") else "No debug information in this file"
    return Module(os.path.basename(path), path, status)


def _cubin(path: str) -> Module:
    from cuda_dap.binary.cubin import read_symbols

    kernels = [symbol.name for symbol in read_symbols(path) if symbol.kind == "kernel"]
    name = f"GPU module of {kernels[0]}" if kernels else "GPU module"
    if len(kernels) > 1:
        name += f" and {len(kernels) - 1} more"
    if elf.has_section(path, ".debug_info"):
        return Module(name, path, f"Built with {FLAGS['debug']}")
    return Module(name, path, f"Built with {FLAGS['lineinfo' if elf.has_section(path, '.debug_line') else 'none']}")
