"""Judges the native libraries that a child process loads: whether they can use CUDA, or have a breakpoint's code."""

import os
import re
from functools import lru_cache

from cuda_dap.binary import elf
from cuda_dap.binary.device_code import has_device_code
from cuda_dap.debugger.breakpoints import needed_libraries
from cuda_dap.debugger.breakpoints.model import Kind, Spec
from cuda_dap.debugger.state import library_symbols


@lru_cache(maxsize=4096)
def may_start_cuda(library: str) -> bool:
    """An extension of PyTorch's doesn't count, since the agent tells when PyTorch starts CUDA."""
    if elf.mentions(library, "libc10"):
        return False
    name = library.rpartition("-packages/")[2] if "-packages/" in library else os.path.basename(library)
    return bool(re.search(r"cuda|cupy", name)) or has_device_code(library) or elf.mentions(library, "libcuda")


@lru_cache(maxsize=4096)
def has_code_of(library: str, spec: Spec) -> bool:
    """Whether a library names the breakpoint's function or source file in full."""
    if spec.kind is Kind.FUNCTION and (name := needed_libraries.last_name(spec.where)):
        is_foreign = library_symbols.is_installed(library) and not has_device_code(library)
        return not is_foreign and any(elf.mentions(library, text) for text in (f"\0{name}\0", f"{len(name)}{name}"))
    if spec.kind is not Kind.SOURCE or spec.where.endswith(".py") or not elf.has_section(library, "debug_"):
        return False
    name = os.path.basename(spec.where)
    return elf.contains(library, f"\0{name}\0") or elf.contains(library, f"/{name}\0")
