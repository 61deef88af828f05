"""The names of the checks. Imports little, so that `cuda-dap run` can refuse a wrong one at once."""

from typing import Literal, get_args

_KernelCheck = Literal["nan", "inf", "writes"]
_SanitizerCheck = Literal["memory", "race", "uninitialized", "sync", "leaks"]
Check = Literal[_KernelCheck, _SanitizerCheck]

KERNEL_CHECKS: tuple[str, ...] = get_args(_KernelCheck)
SANITIZER_CHECKS: tuple[str, ...] = get_args(_SanitizerCheck)
CHECKS: tuple[str, ...] = get_args(Check)
