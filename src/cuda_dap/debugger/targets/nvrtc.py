"""Keeps the source of kernels that are compiled at run time, whose files have been deleted or never existed."""

import os
import tempfile
from contextlib import ExitStack

from cuda_dap.debugger.breakpoints.internal import AtFunction, InternalBreakpoint
from cuda_dap.debugger.coords import Place, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system import limits

_ARGUMENT_REGISTERS = (("$rsi", "$rdx"), ("$x1", "$x2"))  # The second and third arguments, on x86-64 and on Arm.


class KeptSources:
    """A temporary folder with a copy of each source that the program has given to NVRTC."""

    def __init__(self, resources: ExitStack) -> None:
        self._resources = resources
        self._folder: str | None = None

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
        if not self._folder:
            self._folder = self._resources.enter_context(tempfile.TemporaryDirectory(prefix="cuda-dap-"))
            snapshot.debuggee.sources.copies.append(self._folder)
        path = os.path.join(self._folder, name)
        if os.path.exists(path):
            with open(path, "rb") as file:
                # If two different programs have this name, either text could be the wrong one to show.
                if file.read() != source:
                    source = b"// Several NVRTC programs have this name. Give each its own to see their source.\n"
        with open(path, "wb") as file:
            file.write(source)
