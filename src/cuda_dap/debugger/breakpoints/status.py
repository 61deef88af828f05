"""Works out a breakpoint's status from its locations."""

from collections.abc import Callable
from dataclasses import replace

from cuda_dap.binary.device_code import Level, level_of_cubin
from cuda_dap.debugger.breakpoints import explanations
from cuda_dap.debugger.breakpoints.device_watches import DeviceWatch, WriteCoverage
from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind, Location, Placement, Status
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import quote


async def status_of(gdb: Gdb, debuggee: Debuggee, breakpoint: Breakpoint, warn: Callable[[str], None]) -> Status | None:
    """Returns the status to show, or None to keep the current one. `warn` gets what the console should say too."""
    spec, binding, current = breakpoint.spec, breakpoint.binding, breakpoint.status
    real = binding.real_locations()
    if binding.refusal and (binding.disabled or not real):
        return Status("failed", f"cuda-gdb gave up on it: {binding.refusal}")
    if binding.disabled:
        return replace(current, state="failed", message="Disabled from the debug console.")
    if enabled := [location for location in real if location.enabled or binding.in_kernel]:
        return _bound(debuggee, breakpoint, enabled, warn)
    if any(location.rejects_condition for location in real):
        if current.state == "failed":  # Once the module is unloaded, cuda-gdb would blame whichever name comes first.
            return None
        problem = await _problem_with_condition(gdb, breakpoint)
        return Status("failed", f"The condition `{spec.condition}` is wrong here: {problem}")
    return await _without_locations(debuggee, breakpoint)


def status_of_device_watch(watch: DeviceWatch, coverage: WriteCoverage) -> Status:
    if coverage.impossible:
        return Status("bound", f"It sees only the host's writes. {coverage.impossible}")
    return Status("pending" if coverage.sees_nothing and not watch.on_host else "bound", coverage.caveats)


def _bound(debuggee: Debuggee, breakpoint: Breakpoint, enabled: list[Location], warn: Callable[[str], None]) -> Status:
    spec, binding = breakpoint.spec, breakpoint.binding
    best = next((location for location in enabled if location.line == spec.line), enabled[0])
    notes, warnings = [], []
    if spec.kind is Kind.SOURCE and best.line != spec.line:
        notes.append(f"Line {spec.line} has no code of its own; stopping at line {best.line}.")
    if stale := explanations.staleness(debuggee, breakpoint):
        warnings.append(stale)
    level = _debug_level(binding.placements[best.address])
    if level == "none" and not best.file:
        warnings.append("This kernel has no debug information: only registers and SASS can be shown.")
    elif level == "lineinfo":
        warnings.append(explanations.NO_PYTHON_VARIABLES if spec.where.endswith(".py") else explanations.LINEINFO)
    if binding.was_on_device and breakpoint.filter.picks_threads and binding.slow_reason:
        warnings.append(explanations.slow_condition(breakpoint))
    for warning in warnings:
        warn(warning)
    return Status("bound", " ".join(notes + warnings) or None, best.file, best.line or None)


def _debug_level(placement: Placement) -> Level | None:
    return level_of_cubin(placement.module) if placement.on_device else None


async def _without_locations(debuggee: Debuggee, breakpoint: Breakpoint) -> Status | None:
    kind, binding, current = breakpoint.spec.kind, breakpoint.binding, breakpoint.status
    if kind is Kind.DATA or (kind is Kind.CONSOLE and not (current.file or binding.locations)):
        return Status("bound")  # Watchpoints and catchpoints never have a location.
    if current.state == "bound" or (current.state == "failed" and binding.was_on_device):
        return None  # Its module was unloaded, as every module is at the program's end.
    if kind is Kind.CONSOLE:
        return replace(current, state="pending", message=explanations.WAITING)
    return explanations.with_staleness(debuggee, breakpoint, await explanations.unbound(debuggee, breakpoint))


async def _problem_with_condition(gdb: Gdb, breakpoint: Breakpoint) -> str:
    """Sets the condition again, without force, which makes cuda-gdb say what is wrong with it."""
    condition = quote(breakpoint.filter.condition.whole)
    (reply,) = await gdb.pipeline([f"-break-condition {breakpoint.binding.number} {condition}"])
    return reply.error or "it has a syntax error, or a name that is unknown there."
