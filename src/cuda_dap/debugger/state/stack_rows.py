"""A thread's frames as cuda-gdb reports them, with the symbols of the libraries that they lead through."""

from cuda_dap.debugger.coords import HostThread, Place, Thread
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import library_symbols


@per_stop
async def innermost(snapshot: Snapshot, thread: Thread, count: int) -> list[dict[str, str]]:
    """Returns that many frames, or all if there are fewer."""
    while True:
        (reply,) = await snapshot.read(Place(thread), f"-stack-list-frames 0 {count - 1}")
        if reply.ok or not isinstance(thread, HostThread):
            listed = reply.records()
        else:
            listed = await _one_by_one(snapshot, thread, count)
        if not (library := library_symbols.first_unread(snapshot.debuggee, listed)):
            break
        await library_symbols.read(snapshot, [library])
    if not reply.ok:
        snapshot.output.output(f"Only the innermost part of a stack is shown, since cuda-gdb says: {reply.error}\n")
    return listed


async def _one_by_one(snapshot: Snapshot, thread: HostThread, count: int) -> list[dict[str, str]]:
    """Lists a stack up to the first unread library, or up to the first frame that can't be unwound.

    Past an unread library or a damaged frame, cuda-gdb guesses at return addresses, and may take one for device code.
    Its `-stack-list-frames` then fails as a whole, and gives none of the true frames.
    """
    listed = (await snapshot.ask(Place(thread), "-stack-info-frame")).records()
    for level in range(1, count):
        if library_symbols.first_unread(snapshot.debuggee, listed[-1:]):
            break
        try:
            (row,) = (await snapshot.ask(Place(thread, level), "-stack-info-frame")).records()
        except Unreachable:
            break
        if row["level"] != str(level):  # Asked for a frame past the last, cuda-gdb makes one up.
            break
        listed.append(row)
    return listed
