"""Why a breakpoint is not bound, or was never hit, and what to do. The answers come from the binary's device code."""

import os
from dataclasses import replace

from cuda_dap.binary import elf
from cuda_dap.binary.device_code import Unit
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind, Status
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.state.users_code import source_lines
from cuda_dap.system.gpus import list_gpus_once
from cuda_dap.system.toolchain import has_gpu

LINEINFO = (
    "This kernel was built with -lineinfo only, or with `-G -dopt on`, which comes to the same: stops work, variables "
    "don't. Build with -g -G and no -dopt to see them."
)
NO_PYTHON_VARIABLES = "Triton emits no variables, only lines and registers. Numba needs debug=True, opt=False."
LOADING = "Not bound yet: it binds when the kernel is loaded, usually at its first launch."
WAITING = "Not bound yet: it binds when its kernel or library is loaded."
LOST_HIT = "The driver may have lost a hit, because another debugger had the same GPU."
SET_SUB_PROCESS = 'Set `"subProcess": true` to debug child processes.'

# These end the sentence "It can't run in the kernel, because ...".
NOT_LAUNCHED = "only a program that cuda-dap launches on this machine can be rewritten"
LOADED_EARLIER = "the kernel was loaded before it was set; a restart makes it fast"

_BUILT_WITHOUT_G = "The device code was built without -G, so this breakpoint cannot bind. Rebuild with `nvcc -g -G`."
_CUDA_SOURCES = (".cu", ".cuh")
_SYSTEM_FOLDERS = ("/lib", "/usr/lib", "/usr/local/cuda", "/usr/local/nvidia")


def modules_of(debuggee: Debuggee, breakpoint: Breakpoint) -> list[str]:
    """Returns the executables and libraries that may hold the breakpoint's code."""
    placements = breakpoint.binding.placements.values()
    hosts = [placement.module for placement in placements if placement.module and not placement.on_device]
    return list(dict.fromkeys(hosts or filter(None, [debuggee.program])))


async def _units(debuggee: Debuggee, breakpoint: Breakpoint, ended: bool) -> list[Unit] | None:
    """Returns the device code that may hold the breakpoint, or None if some of it can't be read."""
    modules = modules_of(debuggee, breakpoint)
    if ended:
        # We add only the user's own libraries, because a framework's device code takes minutes to read.
        own = [p for p in debuggee.libraries if not p.startswith(_SYSTEM_FOLDERS) and "-packages/" not in p]
        modules += [path for path in own if path not in modules]
    found = [await debuggee.device_code.units(module) for module in modules]
    return None if None in found else [unit for units in found for unit in units or ()]


async def unbound(debuggee: Debuggee, breakpoint: Breakpoint, ended: bool = False) -> Status:
    """Returns the status of a breakpoint that has no real location, before or after the program has `ended`."""
    spec = breakpoint.spec
    if breakpoint.binding.library_in_child:
        return Status("pending", in_child(debuggee, breakpoint))
    units = await _units(debuggee, breakpoint, ended)
    if units is None:
        return Status("pending", f"{WAITING} cuobjdump is missing or failed, so the device code can't be checked.")
    in_stub = any(location.function for location in breakpoint.binding.locations_of_kind("host stub"))
    if spec.kind is not Kind.SOURCE:
        return await _unbound_function(debuggee, breakpoint, units, in_stub, ended)
    path = debuggee.sources.readable(breakpoint.binding.built_path) or breakpoint.binding.built_path
    units_with_lines = []
    for unit in units:
        if lines := unit.lines_of(breakpoint.binding.built_path) or unit.lines_of(path):
            units_with_lines.append((unit, lines))
    if owners := [unit for unit, lines in units_with_lines if spec.line in lines]:
        return await _awaiting_kernel(debuggee, owners, ended)
    if units_with_lines:
        return await _line_without_code(debuggee, breakpoint, units_with_lines, in_stub, ended)
    without_debug_info = [unit for unit in units if unit.level == "none"]
    if without_debug_info and (
        in_stub or (path.endswith(_CUDA_SOURCES) and _is_in_device_function(debuggee, breakpoint))
    ):
        return Status("failed", _BUILT_WITHOUT_G)
    return _unbound_on_host(debuggee, breakpoint, units, ended)


def in_child(debuggee: Debuggee, breakpoint: Breakpoint) -> str | None:
    """Says so if the breakpoint's code is in a child process, or may be."""
    advice = "It stops in that process's own session." if debuggee.debugs_children else SET_SUB_PROCESS
    if library := breakpoint.binding.library_in_child:
        return f"A child process has loaded this code, in {library}. {advice}"
    may_be_kernel = breakpoint.spec.kind is Kind.FUNCTION or breakpoint.spec.where.endswith((*_CUDA_SOURCES, ".py"))
    if debuggee.child_may_use_cuda and may_be_kernel:
        return f"A child process may run this code on the GPU. {advice}"
    return None


async def _unbound_function(
    debuggee: Debuggee, breakpoint: Breakpoint, units: list[Unit], in_stub: bool, ended: bool
) -> Status:
    spec = breakpoint.spec
    owners = [unit for unit in units if spec.kind is Kind.FUNCTION and unit.defines(spec.where)]
    if owners:
        return await _awaiting_kernel(debuggee, owners, ended)
    if in_stub:
        return Status("failed", "This device function was inlined or removed. Rebuild with `nvcc -g -G`.")
    missing = f"No function `{spec.where}` {'was ever' if ended else 'is'} loaded."
    if debuggee.runs_python:
        missing += " For a Python function, set the breakpoint on one of its lines."
    elif debuggee.program and not elf.has_section(debuggee.program, "symtab"):
        missing += " The program is stripped of its functions' names."
    return Status("pending", in_child(debuggee, breakpoint) or missing)


def _is_in_device_function(debuggee: Debuggee, breakpoint: Breakpoint) -> bool:
    """Whether the last function that starts above the line is a device function."""
    above = source_lines(debuggee, breakpoint.binding.built_path)[: breakpoint.spec.line]
    for distance, line in enumerate(reversed(above)):
        if "__global__" in line or "__device__" in line:
            return True
        if line.startswith("}") and distance > 0:  # The line itself may end the function that we look for.
            return False
    return not above


async def _line_without_code(
    debuggee: Debuggee,
    breakpoint: Breakpoint,
    units_with_lines: list[tuple[Unit, list[int]]],
    in_stub: bool,
    ended: bool,
) -> Status:
    line = breakpoint.spec.line
    units = [unit for unit, _ in units_with_lines]
    later = min((number for _, lines in units_with_lines for number in lines if number > line), default=None)
    between = source_lines(debuggee, breakpoint.binding.built_path)[line - 1 : later - 1] if later else []
    if not (in_stub or _is_in_device_function(debuggee, breakpoint)):
        return _unbound_on_host(debuggee, breakpoint, units, ended)
    if all(unit.level == "lineinfo" for unit in units):
        hint = f" The next line with code is {later}." if later else ""
        return Status("failed", f"Line {line} was optimized away in this -lineinfo build.{hint} Rebuild with -g -G.")
    is_loaded = any(placement.on_device for placement in breakpoint.binding.placements.values())
    if later and not is_loaded and not any(text.startswith("}") for text in between):
        return await _awaiting_kernel(debuggee, units, ended)
    return Status("failed", f"Line {line} has no device code: no kernel uses it, or the compiler removed it.")


def _unbound_on_host(debuggee: Debuggee, breakpoint: Breakpoint, units: list[Unit], ended: bool) -> Status:
    spec, program = breakpoint.spec, debuggee.program
    if breakpoint.binding.locations or breakpoint.binding.file_is_known:
        return Status("pending", f"Line {spec.line} has no code in the modules loaded{'' if ended else ' so far'}.")
    name = os.path.basename(breakpoint.binding.built_path)
    namesake = next((file for unit in units for file in unit.lines if os.path.basename(file) == name), None)
    namesake = namesake or breakpoint.binding.namesake
    if namesake and os.path.realpath(namesake) != os.path.realpath(breakpoint.binding.built_path):
        mapping = f'{{"{os.path.dirname(namesake)}": "{os.path.dirname(spec.where)}"}}'
        return Status(
            "pending", f'The program was built from {namesake}. If this is that file, set "sourceFileMap": {mapping}.'
        )
    if program and not debuggee.runs_python and not elf.has_section(program, "debug_info"):
        return Status("pending", f"{os.path.basename(program)} has no host debug information. Rebuild with -g.")
    if elsewhere := in_child(debuggee, breakpoint):
        return Status("pending", elsewhere)
    if ended:
        advice = "Build it with -g -G." if os.path.exists(spec.where) else "Check the name, and build with -g -G."
        return Status("pending", f"No module with debug information for {name} was loaded. {advice}")
    return Status("pending", WAITING)


async def _awaiting_kernel(debuggee: Debuggee, units: list[Unit], ended: bool) -> Status:
    """Returns the status of a breakpoint whose code is in these units, but has no location on the GPU yet."""
    # nvidia-smi would slow the program's own start, so it is asked only at the end.
    gpus = await list_gpus_once() if ended and debuggee.is_local else []
    if gpus and not any(unit.runs_on(gpu.capability) for unit in units for gpu in gpus):
        built, gpu = ", ".join(dict.fromkeys(unit.target for unit in units)), gpus[0]
        fix = f"Add -arch=sm_{gpu.capability}."
        return Status("failed", f"The kernel is built for {built}, which the {gpu.name} can't run. {fix}")
    if ended:
        return Status("pending", never_ran(debuggee) or "The kernel was never launched.")
    caveat = f" {LINEINFO}" if all(unit.level == "lineinfo" for unit in units) else ""
    return Status("pending", LOADING + caveat)


def never_ran(debuggee: Debuggee) -> str | None:
    """Returns what kept kernels from running or stopping, if we know of anything."""
    if debuggee.backend_error:
        return f"The GPU debugger back end is unavailable: {debuggee.backend_error} Run `cuda-dap doctor`."
    if error := debuggee.launch_error:
        cause = f"A kernel launch failed: {error}."
        if "resources" in error.lower():
            cause += " -G needs more registers: use fewer threads per block, or -maxrregcount."
        return cause
    if debuggee.is_local and not has_gpu():
        return "No kernel could run: this machine has no NVIDIA GPU or driver. Run `cuda-dap doctor`."
    return None


def never_hit(debuggee: Debuggee, breakpoint: Breakpoint) -> str:
    """Returns why a breakpoint that was bound never stopped the program."""
    binding = breakpoint.binding
    if (binding.was_on_device or binding.in_kernel) and debuggee.may_have_lost_hits:
        return f"{never_ran(debuggee) or 'It was bound.'} {LOST_HIT}"
    if breakpoint.hits.reached or ((binding.condition_in_gdb or binding.in_kernel) and not debuggee.launch_error):
        return "It was bound, but no thread reached it with its condition and hit count met."
    cause = "It was bound, but no thread reached it."
    if binding.was_on_device:
        unreached = "It was bound, but no thread reached it: its kernel was never launched, or did not come that way."
        cause = never_ran(debuggee) or unreached
    if elsewhere := in_child(debuggee, breakpoint):
        return f"It was bound, but no thread of this process reached it. {elsewhere}"
    if debuggee.forked and not debuggee.debugs_children and not (binding.was_on_device and never_ran(debuggee)):
        cause += " The program forked, and its child processes run without breakpoints."
    return cause


def slow_condition(breakpoint: Breakpoint) -> str:
    """Says why cuda-gdb has to test a filter, and how long that takes. docs/performance.md has the measurements."""
    condition = breakpoint.filter.condition
    wait = "8 minutes" if condition.expression and not condition.is_narrow else "4 seconds"
    reason = breakpoint.binding.slow_reason if breakpoint.spec.kind is Kind.SOURCE else "it is not set on a line"
    return (
        f"The condition at {breakpoint.label} can't run in the kernel, because {reason}. "
        f"Expect about {wait} for each million threads that come there."
    )


def staleness(debuggee: Debuggee, breakpoint: Breakpoint) -> str | None:
    """Returns a warning if the source file was changed after the build."""
    source = debuggee.sources.readable(breakpoint.binding.built_path) if breakpoint.spec.kind is Kind.SOURCE else None
    modules = [module for module in modules_of(debuggee, breakpoint) if os.path.exists(module)]
    known = breakpoint.binding.file_is_known and not (debuggee.runs_python and modules == [debuggee.program])
    if source and debuggee.sources.is_copy(source):  # We wrote it as the program ran.
        return None
    if source and known and modules and os.path.getmtime(source) > max(map(os.path.getmtime, modules)) + 1:
        binary = os.path.basename(modules[0])
        return f"{os.path.basename(source)} is newer than {binary}, so its lines may not match. Rebuild."
    return None


def with_staleness(debuggee: Debuggee, breakpoint: Breakpoint, status: Status) -> Status:
    stale = staleness(debuggee, breakpoint)
    return replace(status, message=f"{status.message} {stale}") if stale else status
