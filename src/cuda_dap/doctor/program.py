"""Checks of how a program was built."""

import mmap
import os
import re

from cuda_dap.binary import elf
from cuda_dap.binary.device_code import FLAGS, DeviceCode, Unit, fatbin_entries
from cuda_dap.doctor.check import Check, ok
from cuda_dap.doctor.rewriting import check_rewriting
from cuda_dap.doctor.tools import Version, dotted
from cuda_dap.system.gpus import Gpu
from cuda_dap.system.plurals import counted

# For each toolchain: the strings that show that a program uses it, and advice on how to build it.
_UNTESTED_TOOLCHAINS = {
    "SYCL": (
        (b"libsycl.so", b"__CLANG_OFFLOAD_BUNDLE__sycl", b"libacpp-rt.so", b"libhipSYCL-rt.so"),
        "Build with `-g -O0 -fsycl -fsycl-targets=nvptx64-nvidia-cuda`. Pointers may read as NULL when they are not.",
    ),
    "OptiX": (
        (b"libnvoptix.so", b"optixQueryFunctionTable"),
        "Use `nvcc -G --optix-ir`, OPTIX_COMPILE_DEBUG_LEVEL_FULL and OPTIX_COMPILE_OPTIMIZATION_LEVEL_0.",
    ),
}
_LTO = Check(
    "device code",
    "warning",
    "It was built with -dlto, so its kernels are made only when it is linked, and can't have variables.",
    "Check the linked program. For lines, give -lineinfo to both steps; for variables, replace -dlto by -G.",
)
_REBUILD = "Rebuild with `nvcc -g -G`, and without -dopt or -dlto if you use them."


async def check_program(path: str, code: DeviceCode, gpus: list[Gpu], debugger: Version | None) -> list[Check]:
    try:
        with open(path, "rb") as file:
            outline = elf.outline(file)
            if not outline and path.endswith(".py"):
                return [ok("program", "a Python script, whose kernels can be checked only as they load")]
            is_dump = outline.kind == elf.CORE if outline else path.endswith(elf.DUMP_SUFFIXES)
            if is_dump:
                return [Check("program", "blocker", f"{path} is a core dump.", "Open it with `cuda-dap triage`.")]
            if not outline:
                return [Check("program", "blocker", f"{path} is not an ELF executable.", "Name the built program.")]
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
                toolchain_warnings = _check_toolchains(image)
                toolkit = _toolkit_version(image)
    except OSError as error:
        return [Check("program", "blocker", f"Cannot read {path}: {error.strerror}.", "Check the path.")]
    except elf.Truncated:
        return [Check("program", "blocker", f"{path} is truncated.", "Build it again.")]
    checks = [ok("host code", "has debug information")]
    if not outline.has_section("debug_info"):
        checks = [Check("host code", "warning", "No debug information: host breakpoints can't bind.", "Add -g.")]
    if not os.access(path, os.X_OK) and not re.search(r"\.(so[.\d]*|o|cubin)$", path):
        checks.append(Check("program", "blocker", f"{path} is not executable.", "Run `chmod +x` on it."))
    checks += toolchain_warnings
    if toolkit and debugger and toolkit[0] > debugger[0]:
        detail = f"Built with CUDA {dotted(toolkit)}, whose code cuda-gdb {dotted(debugger)} may misread."
        checks.append(
            Check("toolkit", "warning", detail, f"Run `cuda-dap install-debugger --version {dotted(toolkit)}`.")
        )
    if any(entry.is_for_lto for entry in fatbin_entries(path)):
        return [*checks, _LTO]
    units = await code.units(path)
    checks += _check_device_code(units, gpus, next((each.fix for each in toolchain_warnings), None) or _REBUILD)
    return [*checks, await check_rewriting(path, units, toolkit, code.cuobjdump)] if units else checks


def _check_toolchains(image: mmap.mmap) -> list[Check]:
    checks = []
    for name, (marks, advice) in _UNTESTED_TOOLCHAINS.items():
        if any(image.find(mark) >= 0 for mark in marks):
            checks.append(Check(name, "warning", f"This program uses {name}, which cuda-dap is untested with.", advice))
    return checks


def _toolkit_version(image: mmap.mmap) -> Version | None:
    """Returns the CUDA version that the program was built with, if the compiler left it in the file."""
    match = re.search(rb"Cuda compilation tools, release (\d+)\.(\d+)", image)
    return (int(match[1]), int(match[2])) if match else None


def _check_device_code(units: list[Unit] | None, gpus: list[Gpu], rebuild: str) -> list[Check]:
    if units is None:
        return [Check("device code", "warning", "cuobjdump can't read it.", "Run `cuda-dap install-debugger`.")]
    if not units:
        return [ok("device code", "none in this file; it may be in a library, or be compiled at run time")]
    checks = list(dict.fromkeys(_check_debug_level(unit, rebuild) for unit in units))
    if all(unit.level == "none" for unit in units):
        checks = [Check(check.name, "blocker", check.detail, check.fix) for check in checks]
    targets = ", ".join(dict.fromkeys(unit.target for unit in units))
    unsupported = [gpu for gpu in gpus if not any(unit.runs_on(gpu.capability) for unit in units)]
    if unsupported:
        detail = f"Built for {targets}, none of which runs on the {unsupported[0].name}."
        fix = f"Add -arch=sm_{unsupported[0].capability}."
        return [*checks, Check("architectures", "blocker" if unsupported == gpus else "warning", detail, fix)]
    return [*checks, ok("architectures", targets)]


def _named_by_kernels(unit: Unit) -> str:
    """A file's PTX and its cubin list their kernels in different orders, and must get the same name."""
    from cuda_dap.binary import cubin

    if not unit.kernels:
        return "data"
    shortest = min(unit.kernels, key=lambda symbol: (len(symbol), symbol))
    others = f" and {counted(len(unit.kernels) - 1, 'other kernel')}" if len(unit.kernels) > 1 else ""
    return f"{cubin.kernel_name(shortest)}{others}"


def _check_debug_level(unit: Unit, rebuild: str) -> Check:
    files = [file for file in unit.lines if file.endswith(".cu")] or list(unit.lines)[:1]
    name = f"device code of {', '.join(map(os.path.basename, files)) or _named_by_kernels(unit)}"
    detail = f"built with {FLAGS[unit.level]}"
    if unit.level == "debug":
        return ok(name, detail)
    if unit.level == "lineinfo":
        return Check(name, "warning", f"{detail}, or with `-G -dopt on`: stops work, variables don't.", rebuild)
    return Check(name, "warning", f"{detail}: its breakpoints can't bind.", rebuild)
