"""Tells a breakpoint's real locations from the wrong places where cuda-gdb puts it.

Before a kernel's module loads, its lines resolve to the closing brace of its host stub, or to other code, such as the
next function. While the module loads, they pass through unrelocated addresses.
"""

import os
import re

from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind, Location, Placement
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.state.users_code import source_lines
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import console

_LOWEST_LOADED_ADDRESS = 0x400000
_HOST_SOURCES = (".c", ".cc", ".cpp", ".cxx", ".f90", ".rs")


async def classify(gdb: Gdb, debuggee: Debuggee, breakpoint: Breakpoint, location: Location) -> Placement:
    if debuggee.pid and location.address < _LOWEST_LOADED_ADDRESS:
        return Placement("unrelocated")
    symbol = await symbols.symbol_at(gdb, location.address)
    if not symbol:
        return Placement("real")
    module = symbol.module or debuggee.program
    if breakpoint.spec.kind is Kind.INSTRUCTION:
        return Placement("real", symbol.on_device, module)
    moved = breakpoint.spec.kind is Kind.SOURCE and location.line != breakpoint.spec.line
    may_be_stub = not symbol.on_device and (moved or not is_host_source(location))
    if may_be_stub and await _is_stub(gdb, symbol, location):
        return Placement("host stub", False, module)
    if moved and not await _may_move(gdb, debuggee, breakpoint, symbol, location):
        return Placement("other code", symbol.on_device, module)
    return Placement("real", symbol.on_device, module)


def is_host_source(location: Location) -> bool:
    return (location.file or "").endswith(_HOST_SOURCES)


async def _is_stub(gdb: Gdb, symbol: symbols.Symbol, location: Location) -> bool:
    """Whether the location is in the host function that nvcc makes for each device function.

    A kernel's stub calls a `__device_stub_` function. Any other device function's stub has a variable named `___`.
    """
    scope, listing = await gdb.pipeline(
        [console(f"info scope *{location.address:#x}"), console(f"disassemble {symbol.start:#x},{location.address:#x}")]
    )
    if re.search(r"(?m)^Symbol (___|__cuda_0) ", scope.output):
        return True
    # Optimised host code has launches inlined into ordinary functions, whose locations cuda-gdb leaves enabled.
    disabled_by_gdb = not (location.enabled or location.rejects_condition)
    return disabled_by_gdb or ("__device_stub_" in listing.output and listing.output.count("call") == 1)


async def _may_move(
    gdb: Gdb, debuggee: Debuggee, breakpoint: Breakpoint, symbol: symbols.Symbol, location: Location
) -> bool:
    """Whether the breakpoint may move from the wanted line, which has no code, to this location.

    The location must be in the same function.
    """
    wanted = breakpoint.spec.line
    lines = source_lines(debuggee, breakpoint.binding.built_path)
    if symbol.on_device and holds_statement(lines, wanted) and not await symbols.has_variables(gdb, location.address):
        return False
    start = await symbols.line_at(gdb, symbol.start)
    if not start or os.path.basename(start.file) != os.path.basename(location.file or start.file):
        # The code was inlined from a header, so only the source can tell whether a function ends in between.
        return not any(line.startswith("}") for line in lines[wanted - 1 : location.line - 1])
    if start.line <= wanted:
        return True
    # The wanted line lies above the function's first code, which is right only if it is part of the signature.
    signature = lines[wanted - 1 : start.line - 1]
    return bool(signature) and all(line.strip() and not re.search(r"[;}]|^\s*(//|/\*|#)", line) for line in signature)


def holds_statement(lines: list[str], number: int) -> bool:
    text = lines[number - 1] if 0 < number <= len(lines) else ""
    return ";" in re.sub(r"//.*|/\*.*|^\s*\* .*", "", text)
