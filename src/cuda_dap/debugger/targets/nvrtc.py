"""Keeps the source of kernels that are compiled at run time, whose files have been deleted or never existed."""

import os
from contextlib import ExitStack
from pathlib import Path

from cuda_dap.debugger.breakpoints.internal import AtFunction, InternalBreakpoint
from cuda_dap.debugger.coords import Place, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system import limits, scratch

_ARGUMENT_REGISTERS = (("$rsi", "$rdx"), ("$x1", "$x2"))  # The second and third arguments, on x86-64 and on Arm.
_AMBIGUOUS = b"// Several NVRTC programs have this name. Give each its own to see their source.\n"


class KeptSources:
    """Temporary folders with a copy of each source that the program has given to NVRTC.

    Programs often share a name, such as NVRTC's own `default_program`. Each of them then gets a folder of its own, and
    the first folder has a note, for when we can't tell which of them a kernel is from.
    """

    def __init__(self, resources: ExitStack) -> None:
        self._resources = resources
        self._first_folder: str | None = None
        self._sources: dict[str, list[bytes]] = {}  # By name.

    def breakpoint(self) -> InternalBreakpoint:
        return InternalBreakpoint(AtFunction("nvrtcCreateProgram"), self._keep)

    async def _keep(self, snapshot: Snapshot, thread: Thread) -> None:
        """Saves the source from the arguments of nvrtcCreateProgram(program, source, name, ...)."""
        for registers in _ARGUMENT_REGISTERS:
            replies = await snapshot.read(Place(thread), *(evaluate(f"(unsigned long){name}") for name in registers))
            if all(reply.ok for reply in replies):
                addresses = [int(reply.value, 0) for reply in replies]
                source, name = [await memory.read_c_string(snapshot, at, limits.SOURCE_BYTES) for at in addresses]
                self._save(snapshot, os.path.basename(os.fsdecode(name))[:200].lstrip(".") or "default_program", source)

    def _save(self, snapshot: Snapshot, name: str, source: bytes) -> None:
        namesakes = self._sources.setdefault(name, [])
        if source in namesakes:
            return
        namesakes.append(source)
        self._first_folder = self._first_folder or self._new_folder(snapshot)
        Path(self._first_folder, name).write_bytes(source if len(namesakes) == 1 else _AMBIGUOUS)
        if len(namesakes) == 2:
            Path(self._new_folder(snapshot), name).write_bytes(namesakes[0])
        if len(namesakes) >= 2:
            Path(self._new_folder(snapshot), name).write_bytes(source)

    def _new_folder(self, snapshot: Snapshot) -> str:
        folder = self._resources.enter_context(scratch.folder())
        snapshot.debuggee.sources.copies.append(folder)
        return folder
