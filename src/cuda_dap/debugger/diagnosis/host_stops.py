"""Says what a stop of a host thread doesn't show by its own line."""

import os

from cuda_dap.debugger.coords import Place, Thread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state.memory import PAGE
from cuda_dap.mi.quoting import evaluate

_BELOW_BYTES = 1024
_FAULT_ADDRESS = "(long)$_siginfo._sifields._sigfault.si_addr"
# A SIGSEGV that a process has sent has no positive code, and no address. A jump into the stack faults at the pc.
# Above the stack pointer only its own page counts, because an overrun past the stack's top faults in the next.
_IS_AT_STACK_POINTER = (
    f"(int)($_siginfo.si_code > 0 && {_FAULT_ADDRESS} != (long)$pc"
    f" && {_FAULT_ADDRESS} > (long)$sp - {_BELOW_BYTES} && {_FAULT_ADDRESS} <= ((long)$sp | {PAGE - 1}))"
)


async def about_write(snapshot: Snapshot, pc: int) -> str | None:
    """The CPU stops after the instruction that has written watched memory, and so often on the next line."""
    before, here = [await symbols.line_at(snapshot.gdb, address) for address in (pc - 1, pc)]
    if not before or (here and (here.file, here.line) == (before.file, before.line)):
        return None
    return f"This stop is just after the write. The code before it is at {os.path.basename(before.file)}:{before.line}."


async def about_segfault(snapshot: Snapshot, thread: Thread) -> str | None:
    (reply,) = await snapshot.read(Place(thread), evaluate(_IS_AT_STACK_POINTER))
    if reply.ok and reply.value == "1":
        return "The fault is at the stack pointer, which is the sign of a stack overflow."
    return None
