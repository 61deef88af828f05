"""Lets a pause reach a cuda-gdb that is testing a condition in every lane of a large grid.

It then reads no commands and loses signals, for many seconds. So the condition also looks at one byte of the
program's memory now and then, which we can set from outside: padding in the ELF header, which nothing else reads.
"""

from contextlib import suppress

from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system import procfs

_PADDING = 15
_LANES_BETWEEN_LOOKS = 2048


class Tripwire:
    def __init__(self, gdb: Gdb) -> None:
        self.tripped = False
        self._gdb = gdb
        self._byte: tuple[int, int] | None = None
        gdb.post([evaluate("$_cuda_dap_lanes = 0, $_cuda_dap_pause = 0")])

    @staticmethod
    def guarding(condition: str) -> str:
        look = f"++$_cuda_dap_lanes % {_LANES_BETWEEN_LOOKS} == 0 && $_cuda_dap_pause && *(char*)$_cuda_dap_pause"
        return f"({condition}) || ({look})"

    def arm(self, pid: int) -> None:
        with suppress(OSError, ValueError), open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
            header = int(procfs.read(pid, "maps").partition("-")[0], 16)
            memory.seek(header)
            if (start := memory.read(_PADDING + 1)).startswith(b"\x7fELF") and not start[_PADDING]:
                self._byte = pid, header + _PADDING
                self._gdb.post([evaluate(f"$_cuda_dap_pause = {header + _PADDING:#x}")])

    def set(self, tripped: bool) -> None:
        if self._byte and tripped != self.tripped:
            with suppress(OSError), open(f"/proc/{self._byte[0]}/mem", "wb", buffering=0) as memory:
                memory.seek(self._byte[1])
                memory.write(bytes([tripped]))
                self.tripped = tripped
