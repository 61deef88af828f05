"""Explains a fault whose warp had exited before the GPU stopped. That is how a release kernel usually ends.

Only the SM recorded it: the exception and its instruction. The warps that are still there had no part in it.
"""

from cuda_dap.debugger.coords import Place, RecordedThread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import exceptions
from cuda_dap.debugger.diagnosis.fault_model import Fault
from cuda_dap.debugger.state import disassembly, frames, grid
from cuda_dap.debugger.state.frame_model import Corrections, Frame

_WHY = "The faulting warp exited before the GPU stopped, so its variables and registers are gone."


async def explain(snapshot: Snapshot, name: str, pc: int | None) -> Fault:
    thread = RecordedThread("The faulting warp (exited)", _WHY)
    symbol = await symbols.device_symbol_at(snapshot, pc) if pc else None
    function = symbols.without_parameters(symbols.tidy_name(symbol.name)) if symbol else "??"
    stack = [Frame(Place(thread), function, pc or 0, None, 0)]
    instruction = None
    if pc:
        stack = await frames.frames_at(snapshot, stack[0], pc)
        if resident := await grid.any_thread(snapshot):  # cuda-gdb disassembles device code only in a GPU thread.
            instruction = (await disassembly.sass(snapshot, Place(resident), pc)).get(pc)
    return Fault(
        name=name,
        kernel=await _kernel_name(snapshot, function),
        focus=thread,
        warp=[],
        pc=pc or 0,
        cause=exceptions.cause_of(name),
        access=instruction.access() if instruction else None,
        instruction=instruction,
        doubt="the faulting warp exited before the GPU stopped, and only its SM recorded the fault",
        frame=next((frame for frame in stack if frame.is_users), stack[0]),
        corrections=Corrections(recorded={thread: stack}),
    )


async def _kernel_name(snapshot: Snapshot, function: str) -> str:
    """Optimised code is inlined into its kernel, or else copied for each kernel, under a name that says which."""
    if "[clone " in function:
        return symbols.without_parameters(function.partition("[clone ")[2].removesuffix("]"))
    names = [kernel.name for kernel in (await grid.kernels(snapshot)).values()]
    # A template's symbol starts with its return type, which cuda-gdb's name for a kernel leaves out.
    return next((name for name in names if function.removeprefix("void ") == name), function)
