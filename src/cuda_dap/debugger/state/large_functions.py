"""Disassembles a large device function piece by piece.

Under -G, a CUTLASS kernel has 400,000 instructions. cuda-gdb disassembles all of a function to show any of it, and then
repeats its long name for each instruction.
"""

import os
from typing import TYPE_CHECKING

import anyio

from cuda_dap.binary.sass import INSTRUCTION_BYTES, Function, Instruction
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_session
from cuda_dap.debugger.core.symbols import Symbol

if TYPE_CHECKING:
    from cuda_dap.binary.raw_sass import Code

_LARGE_BYTES = 16_384 * INSTRUCTION_BYTES
_PIECE_BYTES = 2048 * INSTRUCTION_BYTES


async def around(snapshot: Snapshot, address: int) -> Symbol | None:
    """Returns the device function at an address, if it is a large one."""
    symbol = await symbols.device_symbol_at(snapshot, address)
    cubin = symbol.module if symbol else None
    if not (symbol and cubin and snapshot.debuggee.nvdisasm and os.path.exists(cubin)):
        return None
    code = await _code(snapshot, symbol) if os.path.getsize(cubin) > _LARGE_BYTES else None
    return symbol if code and len(code.data) > _LARGE_BYTES and address in code.addresses else None


async def near(snapshot: Snapshot, symbol: Symbol, address: int) -> Function:
    """Returns the instructions on both sides of an address, and the branches of the whole function."""
    parts: list[dict[int, Instruction]] = []

    async def add(piece: int | None) -> None:
        parts.append(await _instructions(snapshot, symbol, piece))

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(add, None)
        tasks.start_soon(add, (address - symbol.start) // _PIECE_BYTES)
    extent = (await _code(snapshot, symbol)).addresses
    # Without its branches, we would take a piece for having no other ways in.
    return Function(sorted({**parts[0], **parts[1]}.items()), extent) if all(parts) else Function()


async def texts(snapshot: Snapshot, symbol: Symbol, addresses: range) -> dict[int, str]:
    """Returns the text of those of the instructions that are in the function."""
    from cuda_dap.binary.raw_sass import disassemble

    code = await _code(snapshot, symbol)
    inside = [address for address in addresses if address in code.addresses]
    return await disassemble(snapshot.debuggee.nvdisasm or "", code, inside)


@per_session
async def _instructions(snapshot: Snapshot, symbol: Symbol, piece: int | None) -> dict[int, Instruction]:
    """Returns a piece with its two neighbours. Without a piece, it returns the branches."""
    from cuda_dap.binary.raw_sass import disassemble

    code = await _code(snapshot, symbol)
    if piece is None:
        found = await disassemble(snapshot.debuggee.nvdisasm or "", code, code.control_addresses())
    else:
        first = symbol.start + (piece - 1) * _PIECE_BYTES
        found = await texts(snapshot, symbol, range(first, first + 3 * _PIECE_BYTES, INSTRUCTION_BYTES))
    return {address: Instruction.parse(address, text) for address, text in found.items()}


@per_session
async def _code(snapshot: Snapshot, symbol: Symbol) -> "Code":
    from cuda_dap.binary.raw_sass import read_code

    return await anyio.to_thread.run_sync(read_code, symbol.module or "", symbol.section)
