"""Breakpoints of every kind, and exception filters."""

from cuda_dap.adapter.handles import parse_memory_reference
from cuda_dap.adapter.registry import CAPABILITIES, request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.breakpoints.model import Kind, Spec
from cuda_dap.debugger.values.parser import parse
from cuda_dap.protocol import types
from cuda_dap.protocol.requests import (
    DataBreakpointInfoArguments,
    SetBreakpointsArguments,
    SetDataBreakpointsArguments,
    SetExceptionBreakpointsArguments,
    SetFunctionBreakpointsArguments,
    SetInstructionBreakpointsArguments,
)
from cuda_dap.protocol.responses import BreakpointsBody, DataBreakpointInfoBody
from cuda_dap.system.errors import CudaDapError, RequestAborted

_FILTERS = {
    "launch": ("CUDA kernel launch", "Stop at the first line of every kernel."),
    "apiError": ("CUDA API error", "Stop in the caller of a CUDA function that fails."),
    "nan": ("CUDA: NaN made", "Stop where a kernel or a PyTorch operator makes a NaN."),
    "inf": ("CUDA: infinity made", "Stop where a kernel overflows or divides by zero."),
    "throw": ("C++ throw", "Stop where host code throws."),
    "raised": ("Python: raised exception", "Stop where Python raises."),
    "uncaught": ("Python: uncaught exception", "Stop at an exception that ends a Python thread."),
}
CAPABILITIES["exceptionBreakpointFilters"] = [
    {"filter": name, "label": label, "description": description, "default": name == "uncaught"}
    for name, (label, description) in _FILTERS.items()
]


async def _replace(session: Session, group: str, specs: list[Spec]) -> BreakpointsBody:
    """Replaces a group of breakpoints. A group is a file's path, or a name with a NUL that no path can have."""
    return BreakpointsBody(breakpoints=await session.breakpoints.replace(session.loaded_debugger, group, specs))


@request(
    "setBreakpoints",
    "supportsConditionalBreakpoints",
    "supportsHitConditionalBreakpoints",
    "supportsLogPoints",
    ordered=True,
)
async def set_breakpoints(session: Session, args: SetBreakpointsArguments) -> BreakpointsBody:
    path = session.sources.path_of(args.source)
    wanted = args.breakpoints or [types.SourceBreakpoint(line=line) for line in args.lines or ()]
    specs = [
        Spec(
            Kind.SOURCE,
            path,
            session.sources.line_in(at.line),
            at.condition or None,
            at.hit_condition or None,
            at.log_message or None,
        )
        for at in wanted
    ]
    return await _replace(session, path, specs)


@request("setFunctionBreakpoints", "supportsFunctionBreakpoints", ordered=True)
async def set_function_breakpoints(session: Session, args: SetFunctionBreakpointsArguments) -> BreakpointsBody:
    specs = [Spec(Kind.FUNCTION, at.name, 0, at.condition, at.hit_condition) for at in args.breakpoints]
    return await _replace(session, "\0functions", specs)


@request("setInstructionBreakpoints", "supportsInstructionBreakpoints", ordered=True)
async def set_instruction_breakpoints(session: Session, args: SetInstructionBreakpointsArguments) -> BreakpointsBody:
    specs = []
    for at in args.breakpoints:
        address = parse_memory_reference(at.instruction_reference)[0] + (at.offset or 0)
        specs.append(Spec(Kind.INSTRUCTION, f"{address:#x}", 0, at.condition, at.hit_condition))
    return await _replace(session, "\0instructions", specs)


@request("dataBreakpointInfo", "supportsDataBreakpoints", reads_stop=True)
async def data_breakpoint_info(session: Session, args: DataBreakpointInfoArguments) -> DataBreakpointInfoBody:
    handles = session.handles
    if args.variables_reference:
        node = handles.container(args.variables_reference).shown.get(args.name)
        if not (node and node.lvalue):
            return DataBreakpointInfoBody(data_id=None, description=f"`{args.name}` is not in memory.")
        (place, expression), label = node.lvalue, node.expression or node.name
    else:
        place, expression, label = handles.place(args.frame_id), parse(args.name), args.name
    watchpoints = session.debugger.breakpoints.watchpoints
    try:
        watched, description = await watchpoints.expression_for(handles.stop.snapshot, place, expression, label)
    except RequestAborted:
        raise
    except CudaDapError as error:
        return DataBreakpointInfoBody(data_id=None, description=str(error))
    return DataBreakpointInfoBody(
        data_id=watched, description=description, access_types=watchpoints.access_types(watched)
    )


@request("setDataBreakpoints", ordered=True)
async def set_data_breakpoints(session: Session, args: SetDataBreakpointsArguments) -> BreakpointsBody:
    specs = [
        Spec(Kind.DATA, at.data_id, 0, at.condition, at.hit_condition, access=at.access_type) for at in args.breakpoints
    ]
    return await _replace(session, "\0data", specs)


@request("setExceptionBreakpoints", ordered=True)
async def set_exception_breakpoints(session: Session, args: SetExceptionBreakpointsArguments) -> BreakpointsBody:
    session.breakpoints.filters = filters = set(args.filters)
    debugger = session.loaded_debugger
    if debugger and not debugger.execution.ended and not debugger.config.no_debug:
        await debugger.execution.while_halted(lambda: debugger.exception_filters.set(filters))
    if session.breakpoints.python:
        session.tasks.start_soon(session.breakpoints.python.send_filters)
    unknown = types.Breakpoint(verified=False, message="cuda-dap has no such exception filter.")
    return BreakpointsBody(
        breakpoints=[types.Breakpoint(verified=True) if f in _FILTERS else unknown for f in args.filters]
    )
