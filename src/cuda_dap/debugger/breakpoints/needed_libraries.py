"""Finds the libraries that a breakpoint could be in, among those whose symbols are not read yet."""

import re
from collections.abc import Iterable
from functools import lru_cache

from cuda_dap.binary import elf
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind, Spec
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import library_symbols


async def read(snapshot: Snapshot, breakpoints: Iterable[Breakpoint]) -> None:
    specs = tuple(breakpoint.spec for breakpoint in breakpoints)
    await library_symbols.read(
        snapshot, [path for path in sorted(snapshot.debuggee.unread_libraries) if _is_needed(path, specs)]
    )


@lru_cache(maxsize=4096)
def _is_needed(path: str, specs: tuple[Spec, ...]) -> bool:
    return library_symbols.is_always_needed(path) or any(_may_hold(path, spec) for spec in specs)


def _may_hold(path: str, spec: Spec) -> bool:
    """It errs towards yes. Lines and inlined functions are only in debug information, which may be in another file."""
    if spec.kind in (Kind.DATA, Kind.INSTRUCTION) or spec.where.endswith(".py"):
        return False
    if elf.has_section(path, "debug_info") or elf.has_section(path, ".gnu_debuglink"):
        return True
    if spec.kind is Kind.SOURCE:
        return False
    name = last_name(spec.where)
    return not name or elf.mentions(path, name)


def last_name(function: str) -> str | None:
    """Returns a part of a function's name that its mangled name spells out too. Operators are not spelled out."""
    names = re.findall(r"[A-Za-z_]\w*", re.split(r"[(<]|\boperator\b", function)[0])
    return names[-1] if names else None
