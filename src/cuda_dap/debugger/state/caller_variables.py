"""Variables of 64 bits in a caller's registers. From 13.0 on, cuda-gdb reads the innermost frame's registers for them.

It does unwind each register by itself, so we put the two together.
"""

import re
from typing import TYPE_CHECKING

import anyio.to_thread

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_session
from cuda_dap.debugger.state import frames
from cuda_dap.mi.quoting import console, evaluate

if TYPE_CHECKING:
    from cuda_dap.binary.register_table import RegisterTable

# Only some versions can name a PTX register, but with this setting all give its number.
_LOCATION_OF = "maint with dwarf always-disassemble on -- info address {}"
_PLACE = re.compile(
    r"(?:Range (0x\w+)-(0x\w+): a|is a) complex DWARF expression:\s+0: DW_OP_regx (\d+) \[.*\]\n(?! +\d)"
)


async def true_values(snapshot: Snapshot, place: Place, call: int) -> dict[str, str]:
    """Returns an expression for each variable that cuda-gdb gets wrong, in a frame that is at this call."""
    types: dict[str, str] = {}
    for row in await frames.variables(snapshot, place):
        types.setdefault(row["name"], row.get("type", ""))
    names = [name for name, type_name in types.items() if "@register" in type_name]
    replies = await snapshot.read(place, *(console(_LOCATION_OF.format(name)) for name in names)) if names else []
    values = {}
    for name, reply in zip(names, replies, strict=True):
        if bits := await _bits(snapshot, reply.output, call):
            shown, true, value = _expressions(name, types[name], bits)
            claimed, actual = await snapshot.read(place, evaluate(shown), evaluate(true))
            if claimed.ok and actual.ok and claimed.value != actual.value:
                values[name] = value
    return values


def _expressions(name: str, type_name: str, bits: str) -> tuple[str, str, str]:
    """Returns what cuda-gdb takes the registers to hold, what they do hold, and the variable's true value."""
    plain = re.sub(r"\s*(@register|\bconst\b|\brestrict\b)", "", type_name)
    if plain.endswith("&"):
        return f"(unsigned long)&{name}", bits, f"(*(typeof(&{name}))({bits}))"
    if plain.endswith("*"):
        return f"(unsigned long){name}", bits, f"((typeof({name}))({bits}))"
    value = f"(((typeof({name})[1])({bits}))[0])"  # A cast to an array keeps the bits.
    return name, value, value


async def _bits(snapshot: Snapshot, location: str, address: int) -> str | None:
    """Returns an expression for a variable's registers at an address, if it has a pair of them."""
    from cuda_dap.ptx.debug_info import register_name

    places = _PLACE.findall(location)
    numbers = [int(number) for start, end, number in places if not start or int(start, 16) <= address < int(end, 16)]
    here = [name for name in map(register_name, numbers) if name.startswith(("%rd", "%fd"))]
    symbol = await symbols.device_symbol_at(snapshot, address) if here else None
    if not (symbol and symbol.module):
        return None
    registers = (await _register_table(snapshot, symbol.module, symbol.start)).registers_of(here[0], 2, address)
    return f"(unsigned long)(unsigned int)${registers[1]} << 32 | (unsigned int)${registers[0]}" if registers else None


@per_session
async def _register_table(snapshot: Snapshot, cubin: str, start: int) -> "RegisterTable":
    from cuda_dap.binary.register_table import read_table

    return await anyio.to_thread.run_sync(read_table, cubin, start)
