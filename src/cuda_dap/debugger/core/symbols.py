"""Looks up the symbol or source line at an address. This reads no process state, so it works while the program runs."""

import re
from dataclasses import dataclass

from cuda_dap.binary import elf
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import console

_SYMBOL = re.compile(r"(.+?)(?: \+ (\d+))? in section (\S+)(?: of (.+))?")
_LINE = re.compile(r'Line (\d+) of "(.*?)"(?:.* inlined from (\S+) at line)?', re.DOTALL)
_GENERATED_PARTS = re.compile(r"_INTERNAL_\w+::|\[abi:[^\]]*\]| \[clone .*\]$")
# SYCL gives a kernel the symbol of its type's name, and OptiX adds a hash and a variant to a program's.
_SYCL_PREFIX = "typeinfo name for "
_SYCL_LAMBDA = re.compile(r"\{lambda\(.*?\)(#\d+)\}")
_OPTIX_PROGRAM = re.compile(r"(__[a-z_]+__\w+?)_0x[0-9a-f]{8,16}(?:_\w+)?(?:\(|$)")


@dataclass(frozen=True)
class Symbol:
    """The function or variable that an address lies in."""

    name: str
    start: int
    section: str
    module: str | None

    @property
    def on_device(self) -> bool:
        return is_cubin(self.module or "")


@dataclass(frozen=True)
class SourceLine:
    """The line of source that an address was compiled from."""

    file: str  # As the compiler was given it, which may be relative.
    line: int
    inlined_function: str | None
    start: int | None  # The address where this stretch of the line's code begins.
    end: int | None = None


def is_cubin(path: str) -> bool:
    """Whether the path is one of the copies that cuda-gdb keeps of loaded device code, on disk or in its memory."""
    return "/cuda-dbg/" in path or "<cuda-cubin:" in path


async def symbol_at(gdb: Gdb, address: int) -> Symbol | None:
    (reply,) = await gdb.pipeline([console(f"info symbol {address:#x}")])
    match = _SYMBOL.fullmatch(reply.output.partition("\n")[0])
    return Symbol(match[1], address - int(match[2] or 0), match[3], match[4]) if match else None


@per_stop
async def device_symbol_at(snapshot: Snapshot, address: int) -> Symbol | None:
    """Returns the symbol at an address if it is the device's. Explaining a hang asks for the same few many times.

    The host's symbols are not kept, because a library's may be read in the middle of a stop.
    """
    symbol = await symbol_at(snapshot.gdb, address)
    return symbol if symbol and symbol.on_device else None


async def line_at(gdb: Gdb, address: int) -> SourceLine | None:
    (reply,) = await gdb.pipeline([console(f"info line *{address:#x}")])
    match = _LINE.match(reply.output)
    if not match:
        return None
    start, end = (re.search(rf"{words} (0x[0-9a-f]+)", reply.output) for words in ("starts at address", "ends at"))
    return SourceLine(match[2], int(match[1]), match[3], *(int(edge[1], 16) if edge else None for edge in (start, end)))


async def has_variables(gdb: Gdb, address: int) -> bool:
    """Whether the device code at an address was built with -G."""
    symbol = await symbol_at(gdb, address)
    return bool(symbol and symbol.module and elf.has_section(symbol.module, ".debug_info"))


async def demangled(gdb: Gdb, name: str) -> str:
    if re.fullmatch(r"_Z\w+", name):
        (reply,) = await gdb.pipeline([console(f"demangle -l c++ {name}")])
        name = reply.output.strip() if reply.ok else name
    return tidy_name(name)


def without_parameters(name: str) -> str:
    return re.sub(r"\((?:[^()]|\([^()]*\))*\)( const)?$", "", name)


def tidy_name(name: str) -> str:
    """Returns a function's name without the parts that a compiler added."""
    name = _GENERATED_PARTS.sub("", name)
    if name.startswith(_SYCL_PREFIX):
        return _SYCL_LAMBDA.sub(r"{lambda \1}", name.removeprefix(_SYCL_PREFIX))
    if optix := _OPTIX_PROGRAM.match(name):
        return optix[1]
    if "__main__::" not in name and "mutable, aligned>" not in name:
        return name
    # Numba wraps a kernel's name in its module's, and appends the argument types.
    numba = re.match(r"(?:cudapy::)?(?:\w+::)+?(?:_3clocals_3e::)?(\w+)(?:\(|$)", name)
    return numba[1] if numba else name
