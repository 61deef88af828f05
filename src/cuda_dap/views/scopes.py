"""The scopes of a frame. Listing them reads nothing."""

from dataclasses import dataclass

from cuda_dap.debugger.coords import GpuThread, RecordedThread
from cuda_dap.debugger.state.frame_model import Frame
from cuda_dap.debugger.stop import Stop
from cuda_dap.debugger.values.parser import parse
from cuda_dap.views.across import warp_scope
from cuda_dap.views.cuda import cuda_scope
from cuda_dap.views.frame import frame_locals, why_no_variables
from cuda_dap.views.gpu import GpuTree
from cuda_dap.views.registers import register_groups
from cuda_dap.views.tree import Children, Node, Page, fixed, lazy
from cuda_dap.views.values import FrameValues


@dataclass(frozen=True)
class Scope:
    """One top-level entry of an editor's Variables view."""

    name: str
    children: Children
    hint: str | None = None
    expensive: bool = False


def scopes_of(stop: Stop, frame: Frame) -> list[Scope]:
    snapshot, place, thread = stop.snapshot, frame.place, frame.place.thread
    gpu = Scope("GPU", lazy(GpuTree(stop).roots))
    if isinstance(thread, RecordedThread):
        nothing = Scope("Locals", fixed(Node("(no variables)", thread.why)), "locals")
        return [nothing, gpu] if snapshot.debuggee.uses_cuda else [nothing]

    async def locals_(page: Page) -> list[Node]:
        nodes = await frame_locals(snapshot, frame, page)
        if stop.returned and thread == stop.origin and place.level == 0:
            returned = await FrameValues(snapshot, place).evaluate(parse(stop.returned), page, "(return value)")
            returned.assign = None
            nodes.insert(0, returned)
        return nodes

    own = Scope("Locals", Children(locals_), "locals")
    registers = Scope("Registers", lazy(lambda: register_groups(snapshot, place)), "registers")
    if not isinstance(thread, GpuThread):
        return [own, registers, gpu] if snapshot.debuggee.uses_cuda else [own, registers]

    async def warp(page: Page) -> list[Node]:
        nodes = await warp_scope(snapshot, thread, place.level, page) if frame.has_variables else []
        return nodes or await why_no_variables(snapshot, frame)

    cuda = Scope("CUDA", lazy(lambda: cuda_scope(snapshot, thread)))
    return [own, Scope("Warp", Children(warp), expensive=True), cuda, registers, gpu]
