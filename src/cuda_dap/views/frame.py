"""A frame's locals, or the reason that it has none."""

from cuda_dap.debugger.breakpoints import explanations
from cuda_dap.debugger.coords import GpuThread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.reading import Cause
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import misplaced_variables
from cuda_dap.debugger.state.frame_model import Frame
from cuda_dap.debugger.values import variables
from cuda_dap.views import release_builds
from cuda_dap.views.tree import Node, Page
from cuda_dap.views.values import FrameValues

_UNRELIABLE = (
    "cuda-gdb reports invalid addresses for this frame, so its debug information is unreliable: "
    "any value here may be wrong, and a pointer that reads as NULL may not be."
)
_UNCHECKED = (
    "This function is too large to check the registers of {}. After a line such as `y = c ? 1 : x`, the debug "
    "information can give `y`'s value for `x`."
)


async def frame_locals(snapshot: Snapshot, frame: Frame, page: Page, prefix: str = "") -> list[Node]:
    values = FrameValues(snapshot, frame.place, prefix)
    found = await variables.read_locals(values.queries(page)) if frame.has_variables else []
    nodes = [values.node(variable) for variable in found]
    if any(variable.missing and variable.missing.cause is Cause.BAD_DEBUG_INFORMATION for variable in found):
        nodes.insert(0, Node("(warning)", _UNRELIABLE))
    if unchecked := await misplaced_variables.unchecked(snapshot, frame.place):
        nodes.append(Node("(note)", _UNCHECKED.format(", ".join(f"`{name}`" for name in unchecked))))
    if (
        not found
        and isinstance(frame.place.thread, GpuThread)
        and not await symbols.has_variables(snapshot.gdb, frame.pc)
    ):
        return [*await release_builds.launch_nodes(values, page), *await why_no_variables(snapshot, frame)]
    if len(name := symbols.tidy_name(frame.function)) > 60:
        nodes.append(Node("(function)", name))
    return nodes or await why_no_variables(snapshot, frame)


async def why_no_variables(snapshot: Snapshot, frame: Frame) -> list[Node]:
    if not frame.has_variables:
        why = "The warp had left this function before the GPU stopped."
    elif not isinstance(frame.place.thread, GpuThread):
        why = "" if frame.file else "This code has no debug information. If it is yours, build it with -g."
    elif (frame.file or "").endswith(".py"):
        why = explanations.NO_PYTHON_VARIABLES
    elif not frame.file:
        why = "Built without -G, or part of the CUDA runtime: beyond the arguments, there are only registers and SASS."
    elif await symbols.has_variables(snapshot.gdb, frame.pc):
        why = ""
    else:
        why = "Built without -G: -lineinfo gives lines but no variables. See Registers, or rebuild with -g -G."
    return [Node("(no variables)", why)] if why else []
