"""Memory in the program for the rewritten modules.

Getting memory takes a call, and cuda-gdb lets the other threads run during a call, past any breakpoint. So one large
range is reserved before the program has other threads. Only the pages that are written take up memory.
"""

from contextlib import suppress

from cuda_dap.debugger.coords import Place, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import host_calls, memory
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import MiError
from cuda_dap.system import limits

_RESERVED_BYTES = 256 * limits.MIB
_MARK = b"cuda-dap modules"
_READ_AND_WRITE = 0x3
_PRIVATE_ANONYMOUS_UNRESERVED = 0x4022
_MMAP = "((long(*)(long, long, int, int, int, long))mmap)"


class CodeSpace:
    """The range that is being filled. The driver may read an image for as long as the program runs."""

    def __init__(self) -> None:
        self._start = self._next = self._end = 0

    async def reserve_early(self, snapshot: Snapshot, thread: Thread) -> None:
        with suppress(MiError):  # It is tried again when it is needed, and then the user hears of a failure.
            await self._reserve(snapshot, Place(thread), _RESERVED_BYTES)

    async def take(self, snapshot: Snapshot, place: Place, size: int) -> int:
        """Returns the address of so many bytes."""
        fits = self._next + size <= self._end
        # The mark is gone if the program has been replaced by another, with exec.
        if not fits or await memory.read_host(snapshot, self._start, len(_MARK)) != _MARK:
            await self._reserve(snapshot, place, max(size + memory.PAGE, _RESERVED_BYTES))
        address = self._next
        self._next += (size // memory.PAGE + 1) * memory.PAGE
        return address

    async def _reserve(self, snapshot: Snapshot, place: Place, size: int) -> None:
        call = evaluate(f"{_MMAP}(0, {size}, {_READ_AND_WRITE}, {_PRIVATE_ANONYMOUS_UNRESERVED}, -1, 0)")
        before, after = await host_calls.settings(snapshot)
        async with snapshot.control.calling():
            replies = await snapshot.act(place, *before, call, *after)
        start = int(replies[len(before)].checked().value, 0)
        if start == -1:
            raise MiError("The program has no memory left for the rewritten code.")
        (await snapshot.act(place, memory.host_write(start, _MARK)))[0].checked()
        self._start, self._next, self._end = start, start + memory.PAGE, start + size
