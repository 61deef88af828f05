"""Says whether a program's kernels can be rewritten, which the checks inside kernels need."""

from cuda_dap.binary import elf
from cuda_dap.binary.device_code import Unit
from cuda_dap.doctor.check import Check, ok
from cuda_dap.doctor.tools import Version, dotted
from cuda_dap.ptx.assemble import describe_ptxas
from cuda_dap.system.plurals import counted
from cuda_dap.system.toolchain import installed_copies

_NAME = "checks in kernels"
_EFFECT = "NaNs and writes to device memory can't be looked for, and conditions are slow."


async def check_rewriting(path: str, units: list[Unit], toolkit: Version | None, cuobjdump: str | None) -> Check:
    kernels = {name for unit in units for name in unit.kernels}
    with_lines = {name for unit in units if unit.level != "none" for name in unit.kernels}
    if not with_lines:
        return Check(_NAME, "warning", f"No kernel has line information: {_EFFECT}", "Add -lineinfo or -G.")
    if elf.has_section(path, "__nv_relfatbin"):
        detail = f"It was built with -rdc. Where that has linked several files of device code, {_EFFECT}"
        return Check(_NAME, "warning", detail, "Build it without -rdc.")
    assemblers = await describe_ptxas(list(installed_copies("ptxas", beside=cuobjdump)))
    if not any(each.release >= (toolkit or (0, 0)) for each in assemblers):
        wanted, option = (
            (f" of CUDA {dotted(toolkit)} or later", f" --version {dotted(toolkit)}") if toolkit else ("", "")
        )
        return Check(
            _NAME, "warning", f"There is no ptxas{wanted}: {_EFFECT}", f"Run `cuda-dap install-debugger{option}`."
        )
    return ok(_NAME, f"{len(with_lines):,} of {counted(len(kernels), 'kernel')} can be checked")
