"""Variables that cuda-gdb reads from the wrong place.

After `target = c ? 64 : i`, the debug information names the register of `target` for `i` too.
`find` also takes in the two other kinds of misread variable, from `caller_variables.py` and `foreign_arguments.py`.
"""

import os
import re
from typing import TYPE_CHECKING

import anyio.to_thread

from cuda_dap.binary.sass import INSTRUCTION_BYTES
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot, per_session, per_stop
from cuda_dap.debugger.state import caller_variables, foreign_arguments, frames, grid, large_functions
from cuda_dap.mi.quoting import console

if TYPE_CHECKING:
    from cuda_dap.ptx.variable_registers import LoadedFunction

_RANGE = re.compile(r"Range (0x[0-9a-f]+)-(0x[0-9a-f]+): ")


async def find(snapshot: Snapshot, place: Place) -> dict[str, str | None]:
    """Returns an expression for the true value of each such variable of a frame, or None if no register has it."""
    if not isinstance(place.thread, GpuThread):
        return {}
    try:
        address = await _code_address(snapshot, place)
    except Unreachable:  # Whoever reads the thread's values will say so.
        return {}
    # Which register is right follows from the code alone, but whether a caller's is misread depends on the values.
    key = (find, place.thread if place.level else place.thread.kernel, address, place.level)
    return await snapshot.remember(key, lambda: _find(snapshot, place, address))


async def _code_address(snapshot: Snapshot, place: Place) -> int:
    """Returns the instruction that a GPU thread's frame is at. For a caller, that is its call."""
    assert isinstance(place.thread, GpuThread)
    if not place.level:
        return await grid.pc_of(snapshot, place.thread)
    addresses = [int(row.get("addr", "0"), 16) for row in await frames.rows(snapshot, place.thread)]
    own = addresses[place.level] if place.level < len(addresses) else 0
    return own if own == addresses[0] else own - INSTRUCTION_BYTES


async def _find(snapshot: Snapshot, place: Place, address: int) -> dict[str, str | None]:
    if not await frames.variables(snapshot, place):
        return {}
    assert isinstance(place.thread, GpuThread)
    found: dict[str, str | None] = dict(await foreign_arguments.true_values(snapshot, place))
    if place.level and address != await _code_address(snapshot, Place(place.thread)):
        found = {**await caller_variables.true_values(snapshot, place, address), **found}
    moving = await _moving_variables(snapshot, place)
    if moving and not await large_functions.around(snapshot, address):
        function = await _function_at(snapshot, address)
        for name, (type_name, ranges) in moving.items():
            registers = function.true_registers(ranges, address) if function else None
            if registers is not None:
                found[name] = _value_in(registers, type_name)
    return found


async def unchecked(snapshot: Snapshot, place: Place) -> list[str]:
    """Returns the variables that could be misplaced, in a function whose PTX would take many seconds to read."""
    if not isinstance(place.thread, GpuThread):
        return []
    moving = await _moving_variables(snapshot, place)
    return (
        list(moving) if moving and await large_functions.around(snapshot, await _code_address(snapshot, place)) else []
    )


@per_stop
async def _moving_variables(snapshot: Snapshot, place: Place) -> dict[str, tuple[str, list[range]]]:
    """Returns the variables that change their registers, each with its type and the ranges of its location list."""
    types: dict[str, str] = {}
    for row in await frames.variables(snapshot, place):
        if "value" in row and not row["value"].startswith("<"):
            types.setdefault(row["name"], row.get("type", ""))
    replies = await snapshot.read(place, *(console(f"info address {name}") for name in types)) if types else []
    moving = {}
    for name, reply in zip(types, replies, strict=True):
        ranges = [range(int(start, 16), int(end, 16)) for start, end in _RANGE.findall(reply.output)]
        if len(ranges) > 1:
            moving[name] = types[name], ranges
    return moving


async def _function_at(snapshot: Snapshot, address: int) -> "LoadedFunction | None":
    symbol = await symbols.device_symbol_at(snapshot, address)
    if not (symbol and symbol.module and os.path.exists(symbol.module)):
        return None
    return await _read_function(snapshot, symbol.module, symbol.start)


@per_session
async def _read_function(snapshot: Snapshot, cubin: str, start: int) -> "LoadedFunction | None":
    from cuda_dap.ptx.variable_registers import read_function

    return await anyio.to_thread.run_sync(read_function, cubin, start)


def _value_in(registers: list[str], type_name: str) -> str | None:
    """Returns an expression that takes the bits of some registers as a value of the type."""
    plain = re.sub(r"\s*(@register|\bconst\b|\bvolatile\b)", "", type_name).strip()
    if len(registers) == 2:
        bits = f"(unsigned long)(unsigned int)${registers[1]} << 32 | (unsigned int)${registers[0]}"
    elif registers:
        bits = f"(unsigned int)${registers[0]}"
    else:
        return None
    if plain in ("float", "double"):  # A cast to an array keeps the bits, where one to a number would convert.
        return f"((({plain}[1])({bits}))[0])"
    is_integer = re.fullmatch(r"((un)?signed|char|short|int|long|bool|s?size_t|u?int\d+_t| )+", plain)
    # An alias, such as a template's parameter, may stand for a float.
    return f"(({plain})({bits}))" if is_integer or plain.endswith("*") else None
