"""Explains a failed device assert with its own message. The driver prints that only later, and tests may swallow it."""

import os
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import anyio.to_thread

from cuda_dap.binary.sass import INSTRUCTION_BYTES
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis.exceptions import Cause
from cuda_dap.debugger.diagnosis.fault_model import Fault
from cuda_dap.debugger.state import disassembly, frames, grid, memory
from cuda_dap.debugger.state.frame_model import Corrections
from cuda_dap.debugger.state.memory import Address

if TYPE_CHECKING:
    from cuda_dap.binary.assert_text import Text

_MOST_WARPS = 256
_INDEXING_KERNEL = re.compile(r"at::native.*(?i:index|gather|scatter|embedding|nll)")
_INDEXING_ADVICE = "PyTorch asserts here that indices are in range: check the index or label tensor."


def is_handler(function: str) -> bool:
    return "__assert" in function


async def explain(snapshot: Snapshot, fault: Fault, thread: GpuThread) -> Fault:
    rows = await frames.rows(snapshot, thread)
    caller = next((row for row in rows if not is_handler(row.get("func", ""))), rows[0])
    call = int(caller["addr"], 16) - INSTRUCTION_BYTES
    condition, position = await _message(snapshot, thread, call)
    advice = _INDEXING_ADVICE if _INDEXING_KERNEL.search(fault.kernel) else ""
    if condition:
        cause = Cause(f"the assertion `{condition}` failed{position}", advice)
    else:
        cause = Cause("a device-side assert failed, whose text can't be read here; the program prints it", advice)
    fault = replace(fault, cause=cause, guilty=[thread])
    if caller is not rows[0] or not await _is_call(snapshot, thread, call):
        return fault
    # cuda-gdb hides the driver's handler, so the top frame's pc is a return address, perhaps on quite another line.
    warps = await _warps_that_failed(snapshot, thread, call + INSTRUCTION_BYTES)
    corrections = Corrections(faults={(first, call + INSTRUCTION_BYTES): call for first in [fault.warp[0], *warps]})
    return replace(fault, pc=call, corrections=corrections)


async def _is_call(snapshot: Snapshot, thread: GpuThread, address: int) -> bool:
    function = await disassembly.sass(snapshot, Place(thread), address)
    return (
        address not in function or function[address].opcode == "CALL"
    )  # Without a disassembler we can only assume so.


async def _warps_that_failed(snapshot: Snapshot, thread: GpuThread, pc: int) -> list[GpuThread]:
    """Returns the first thread of each warp that has failed the same assert."""
    kernel = await grid.kernel(snapshot, thread.kernel)
    leaders = [warp.leader for warp in await grid.warps(snapshot, kernel.id) if warp.pc == pc][:_MOST_WARPS]
    return [
        kernel.warp_of(leader)[0]
        for leader in leaders
        if any(lane.exception for lane in await grid.lanes(snapshot, leader))
    ]


async def _message(snapshot: Snapshot, thread: GpuThread, call: int) -> tuple[str | None, str]:
    """Returns the assert's condition, and words such as " at index.cu:12" if the code has no lines to say that."""
    from cuda_dap.binary.assert_text import read_arguments

    symbol = await symbols.device_symbol_at(snapshot, call)
    function = await disassembly.sass(snapshot, Place(thread), call)
    if not (function and symbol and symbol.module and os.path.exists(symbol.module)):
        return None, ""
    arguments = await anyio.to_thread.run_sync(read_arguments, symbol.module, symbol.section, function, call)
    condition = await _read(snapshot, thread, arguments.condition)
    if not arguments.line or await symbols.line_at(snapshot.gdb, call):
        return condition, ""
    file = await _read(snapshot, thread, arguments.file)
    return condition, f" at {os.path.basename(file)}:{arguments.line}" if file else f" on line {arguments.line}"


async def _read(snapshot: Snapshot, thread: GpuThread, text: "Text | None") -> str | None:
    if not text:
        return None
    data = await memory.read(snapshot, Address(text.address, "global", Place(thread)), text.size)
    whole = data.partition(b"\0")[0] if len(data) == text.size else text.guess
    return whole.decode(errors="replace") if whole else None
