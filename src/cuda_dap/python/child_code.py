"""Judges the native libraries that a child process loads: whether they can use CUDA, or have a breakpoint's code."""

import os
import re
from functools import lru_cache

from cuda_dap.binary import elf
from cuda_dap.binary.device_code import has_device_code
from cuda_dap.debugger.breakpoints import needed_libraries
from cuda_dap.debugger.breakpoints.model import Kind, Spec
from cuda_dap.system import procfs


@lru_cache(maxsize=4096)
def may_start_cuda(library: str) -> bool:
    """An extension of PyTorch's doesn't count, since the agent tells when PyTorch starts CUDA."""
    if elf.mentions(library, "libc10"):
        return False
    name = library.rpartition("-packages/")[2] if "-packages/" in library else os.path.basename(library)
    return bool(re.search(r"cuda|cupy", name)) or has_device_code(library) or elf.mentions(library, "libcuda")


def has_inherited_cuda(pid: int) -> bool:
    """Whether a process was forked after CUDA had started, and so can never use it."""
    return "/dev/nvidia" in procfs.read(pid, "maps")


@lru_cache(maxsize=4096)
def has_code_of(library: str, spec: Spec) -> bool:
    if spec.kind is Kind.FUNCTION:
        return needed_libraries.may_define(library, spec.where)
    is_native_line = spec.kind is Kind.SOURCE and not spec.where.endswith(".py")
    return is_native_line and elf.has_section(library, "debug_") and elf.contains(library, os.path.basename(spec.where))
