"""Lets a pause reach a cuda-gdb that is testing a condition in every lane of a large grid.

It then reads no commands and loses signals, for many seconds. So the condition also looks at one byte of the
program's memory now and then, which we can set from outside: padding in the ELF header, which nothing else reads.
"""

from contextlib import suppress

from cuda_dap.binary import elf
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system import procfs

_PADDING_OFFSET = 15
_LANES_BETWEEN_LOOKS = 2048


def or_pause_requested(condition: str) -> str:
    """Returns a condition that also holds once the flag is set."""
    look = f"++$_cuda_dap_lanes % {_LANES_BETWEEN_LOOKS} == 0 && $_cuda_dap_pause && *(char*)$_cuda_dap_pause"
    return f"({condition}) || ({look})"


class PauseFlag:
    """The byte in the program's memory that tells conditions of a pause."""

    def __init__(self, gdb: Gdb) -> None:
        self._gdb = gdb
        self._pid: int | None = None
        self._address = 0
        self._is_set = False
        gdb.post([evaluate("$_cuda_dap_lanes = 0, $_cuda_dap_pause = 0")])

    def locate(self, pid: int) -> None:
        """Finds the byte in a process that has just started. Without it, a pause only takes longer."""
        with suppress(OSError, ValueError), open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            header_address = int(procfs.read(pid, "maps").partition("-")[0], 16)
            memory.seek(header_address)
            header = memory.read(_PADDING_OFFSET + 1)
            if header.startswith(elf.MAGIC) and not header[_PADDING_OFFSET]:
                self._pid, self._address = pid, header_address + _PADDING_OFFSET
                self._gdb.post([evaluate(f"$_cuda_dap_pause = {self._address:#x}")])

    def set(self, value: bool) -> None:
        if self._pid and value != self._is_set:
            with suppress(OSError), open(f"/proc/{self._pid}/mem", "wb", buffering=0) as memory:
                memory.seek(self._address)
                memory.write(bytes([value]))
                self._is_set = value
