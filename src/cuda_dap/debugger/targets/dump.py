"""Opens a GPU core dump."""

import os

from cuda_dap.binary.dumpfile import Dump, open_dump
from cuda_dap.debugger.control import stops
from cuda_dap.debugger.core.debuggee import DumpFacts
from cuda_dap.debugger.stop import Stop
from cuda_dap.debugger.targets.base import Target
from cuda_dap.mi.records import DebuggerDied, MiError
from cuda_dap.system import limits, scratch
from cuda_dap.system.errors import SetupError
from cuda_dap.system.toolchain import tmpdir_of

_ABRIDGED = "Global memory is left out, since cuda-gdb needs a repaired copy of this dump, and that would be too large."
_ROOM_FOR_CUBINS = 4 * limits.MIB


class DumpTarget(Target):
    """A core dump. It has one stop, which never ends."""

    can_resume = False
    can_write = False
    is_local = False

    _dump: Dump

    async def load(self) -> None:
        name = self.config.core_file or ""
        with self.listener.progress(f"Reading {os.path.basename(name)}") as report:
            self._dump = await open_dump(self.config.locate(name), report)
        self.resources.callback(self._dump.close)

    async def start(self) -> None:
        self.execution.show_without_process(await self._open(self._dump, self.config.core_file or ""))

    async def close(self, kill: bool) -> None:
        """Ends cuda-gdb at once, since there is no process that it would have to kill or detach from."""
        self.execution.end()
        await self.gdb.close(0)

    async def _open(self, dump: Dump, name: str, from_sanitizer: bool = False) -> Stop:
        self.debuggee.dump = DumpFacts(dump.spaces, from_sanitizer, dump.skips_abort, dump.exited_faults)
        self.debuggee.uses_cuda = True
        self.debuggee.sources.search_root = self.config.folder
        with self.listener.progress(f"Opening the dump {os.path.basename(name)}") as progress:
            try:
                reply = await self.gdb.run(f"-target-select cudacore {dump.path}")
            except (MiError, DebuggerDied) as error:
                self._require_room()
                raise SetupError(f"cuda-gdb cannot open the dump {name}. It is corrupt, or too new: {error}") from None
            progress("looking for faults and waiting threads")
            stop = await stops.for_dump(self.execution.new_snapshot(), reply.fields, reply.output)
        if not stop:
            self._require_room()
            raise SetupError(f"The dump {name} holds no GPU threads: no kernel was running when it was made.")
        if dump.is_abridged:
            stop.text = f"{stop.text}\n{_ABRIDGED}"
        return stop

    def _require_room(self) -> None:
        """cuda-gdb unpacks a dump's cubins into TMPDIR. If it can't, it blames the dump."""
        folder = tmpdir_of(self.gdb.env)
        if problem := scratch.problem(folder, _ROOM_FOR_CUBINS):
            raise SetupError(f"cuda-gdb needs room in {folder} to open a dump: {problem}. Set TMPDIR.")
