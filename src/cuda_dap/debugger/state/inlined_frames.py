"""The calls that are inlined at an instruction, of which cuda-gdb shows too few."""

import os
import re
from dataclasses import replace
from typing import TYPE_CHECKING

import anyio.to_thread

from cuda_dap.binary.device_code import level_of_cubin
from cuda_dap.binary.inlining import Inlining, read_inlining
from cuda_dap.binary.sass import INSTRUCTION_BYTES
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_session
from cuda_dap.debugger.state.frame_model import Frame

if TYPE_CHECKING:
    from cuda_dap.binary.debug_inlining import InlinedCall


async def has_only_lines(snapshot: Snapshot, address: int) -> bool:
    """Whether the device code at an address was built with -lineinfo."""
    symbol = await symbols.device_symbol_at(snapshot, address)
    return bool(symbol and level_of_cubin(symbol.module) == "lineinfo")


async def calls_inlined_at(snapshot: Snapshot, address: int) -> "list[InlinedCall]":
    """Returns the calls that are inlined at an address of -G code, the outermost first."""
    return [call for call in await calls_of_module(snapshot, address) if address in call.addresses]


async def calls_of_module(snapshot: Snapshot, address: int) -> "list[InlinedCall]":
    """Returns all inlined calls of the module that has an address, if that was built with -G."""
    symbol = await symbols.device_symbol_at(snapshot, address)
    if not (symbol and symbol.module and level_of_cubin(symbol.module) == "debug"):
        return []
    return await _inlined_calls(snapshot, symbol.module)


@per_session
async def _inlined_calls(snapshot: Snapshot, cubin: str) -> "list[InlinedCall]":
    from cuda_dap.binary.debug_inlining import read_inlined_calls

    return await anyio.to_thread.run_sync(read_inlined_calls, cubin)


async def with_inlined_calls(snapshot: Snapshot, frame: Frame, is_inlined: bool) -> list[Frame]:
    """Returns the calls at a frame's pc in optimised code. `is_inlined` says if cuda-gdb knows of any."""
    address = frame.pc - (
        INSTRUCTION_BYTES if frame.place.level else 0
    )  # A caller's pc is the instruction after its call.
    symbol = await symbols.device_symbol_at(snapshot, address)
    inlining = await _inlining(snapshot, symbol.module, symbol.start) if symbol else Inlining()
    *calls, own = inlining.chains.get(address) or [("", 0)]
    if not (calls or frame.file):
        return [replace(frame, file=own[0] or None, line=own[1])]
    if not calls:
        return [replace(frame, note="in an inlined call; nvdisasm can't name its callers") if is_inlined else frame]
    frames = []
    for file, line in calls:
        # cuda-gdb's `inline_function` is the outermost inlined function, although its line is the innermost's.
        names = {await symbols.demangled(snapshot.gdb, name) for name in inlining.functions_at((file, line))}
        short = {
            re.sub(r"<.*>", "<…>", name) if len(names) > 1 else name for name in map(symbols.without_parameters, names)
        }
        name = " or ".join(sorted(short)[:3]) or f"function at {os.path.basename(file)}:{line}"
        frames.append(replace(frame, function=name, file=file, line=line, inlined=True))
    return [*frames, replace(frame, file=own[0], line=own[1])]


@per_session
async def _inlining(snapshot: Snapshot, cubin: str | None, function_start: int) -> Inlining:
    nvdisasm = snapshot.debuggee.nvdisasm
    if not (nvdisasm and cubin and os.path.exists(cubin)):
        return Inlining()
    return await read_inlining(nvdisasm, cubin, function_start)
