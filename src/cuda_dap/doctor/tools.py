"""Checks that ask cuda-gdb and the driver."""

import re

import anyio.to_thread

from cuda_dap.doctor.check import Check, ok
from cuda_dap.system import nvml
from cuda_dap.system.children import capture
from cuda_dap.system.gpus import Gpu

Version = tuple[int, int]

OLDEST = (12, 4)
_INSTALL = "Run `cuda-dap install-debugger`, and point debuggerPath or $CUDA_DAP_GDB at the path that it prints."
GPUS_UNKNOWN = Check(
    "GPUs",
    "warning",
    "nvidia-smi is missing, failed or did not answer in time, so no GPU was checked, nor whether a program fits one.",
    "Run `nvidia-smi` to see why. If it hangs, the driver is stuck: end other debuggers on this GPU, and try again.",
)


def dotted(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


async def debugger_version(path: str) -> Version | None:
    """Returns cuda-gdb's version, or None if it doesn't run or isn't cuda-gdb.

    All its output is searched, because the toolkit's wrapper script prints an `exec:` line first.
    """
    text = await capture([path, "--version"], 30) or ""
    match = re.search(r"NVIDIA \(R\) (?:cuda-gdb |CUDA Debugger\s+)(\d+)\.(\d+)", text)
    return (int(match[1]), int(match[2])) if match else None


async def driver_cuda_version() -> Version | None:
    return await anyio.to_thread.run_sync(nvml.cuda_version)


def check_debugger(path: str, version: Version | None, driver: Version | None) -> Check:
    if not version:
        return Check("cuda-gdb", "blocker", f"{path} does not run, or is not cuda-gdb.", _INSTALL)
    found = f"{path} is version {dotted(version)}"
    if version < OLDEST:
        return Check("cuda-gdb", "blocker", f"{found}; cuda-dap needs {dotted(OLDEST)} or later.", _INSTALL)
    if driver and version[0] < driver[0]:
        return Check("cuda-gdb", "warning", f"{found}, older than the driver's CUDA {dotted(driver)}.", _INSTALL)
    if driver and version[0] > driver[0]:
        fix = f"Update the driver, or run `cuda-dap install-debugger --version {dotted(driver)}`."
        return Check("cuda-gdb", "warning", f"{found}, too new for the driver's CUDA {dotted(driver)}.", fix)
    return ok("cuda-gdb", found)


def check_gpus(gpus: list[Gpu]) -> list[Check]:
    checks = []
    for gpu in gpus:
        detail = f"{gpu.name}, sm_{gpu.capability}, driver {gpu.driver}"
        if gpu.drives_display:
            other = next((other for other in gpus if not other.drives_display), None)
            fix = "Use another GPU, or debug from another machine."
            if other:  # CUDA numbers GPUs by their speed, and nvidia-smi by their bus, so an index may name another.
                fix = f"Set CUDA_VISIBLE_DEVICES={nvml.uuid_of(int(other.index)) or other.index}."
            problem = f"{detail}. It also drives the desktop, which can freeze for seconds while a kernel is stopped."
            checks.append(Check(f"GPU {gpu.index}", "warning", problem, fix))
        else:
            checks.append(ok(f"GPU {gpu.index}", detail))
    return checks


def check_sharing(debugged: list[int]) -> Check:
    if not debugged:
        return ok("other debuggers", "none")
    detail = (
        f"cuda-gdb is debugging process {', '.join(map(str, debugged))}. "
        "With two debuggers on one GPU, the driver can lose a breakpoint hit, and the kernel then stalls."
    )
    return Check(
        "other debuggers", "warning", detail, "End that session, or choose another GPU with CUDA_VISIBLE_DEVICES."
    )
