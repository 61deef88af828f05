"""The arguments that a kernel was launched with. Constant bank 0 keeps them for as long as it runs, in every build."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

import anyio.to_thread

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_session, per_stop
from cuda_dap.debugger.state import frames, memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.mi.quoting import evaluate

if TYPE_CHECKING:
    from cuda_dap.binary.kernel_parameters import KernelLayout


@dataclass(frozen=True)
class Argument:
    """One argument as bytes. `data` is empty if they can't be read."""

    address: int
    size: int
    data: bytes
    ptx_type: str

    @property
    def bits(self) -> int:
        return int.from_bytes(self.data, "little")

    def as_number(self, type_name: str) -> str:
        """Returns an expression for it as a float, an integer or a pointer."""
        if type_name in ("float", "double"):  # A cast to an array keeps the bits, where one to a number would convert.
            return f"((({type_name}[1])(unsigned {'int' if type_name == 'float' else 'long'}){self.bits:#x})[0])"
        return f"(({type_name}){self.bits:#x})"


@dataclass(frozen=True)
class Launch:
    """The kernel that a thread belongs to."""

    symbol: str
    start: int  # The address of its first instruction.
    layout: "KernelLayout"
    arguments: tuple[Argument, ...]


@per_stop
async def of_thread(snapshot: Snapshot, thread: GpuThread) -> Launch | None:
    outermost = (await frames.rows(snapshot, thread))[-1]
    symbol = await symbols.device_symbol_at(snapshot, int(outermost.get("addr", "0"), 16))
    if not (symbol and symbol.module and os.path.exists(symbol.module)):
        return None
    name = symbol.section.removeprefix(".text.")
    layout = await _layout(snapshot, symbol.module, name)
    (bank,) = await snapshot.read(Place(thread), evaluate("(unsigned long)$_cuda_const_bank(0, 0)"))
    base = int(bank.value) if bank.ok and bank.value.isdigit() else 0
    arguments = []
    for parameter in layout.parameters:
        address = base + parameter.offset
        data = await memory.read(snapshot, Address(address, "global"), parameter.size) if base else b""
        arguments.append(
            Argument(address, parameter.size, data if len(data) == parameter.size else b"", parameter.ptx_type)
        )
    return Launch(name, symbol.start, layout, tuple(arguments))


@per_session
async def _layout(snapshot: Snapshot, cubin: str, kernel: str) -> "KernelLayout":
    from cuda_dap.binary.kernel_parameters import read_layout

    return await anyio.to_thread.run_sync(read_layout, cubin, kernel)
