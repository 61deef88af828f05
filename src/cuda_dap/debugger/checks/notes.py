"""Reads and answers the note in which a trapped thread says what it has found. `ptx/layout.py` has its form."""

from dataclasses import dataclass

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid, memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.mi.quoting import evaluate
from cuda_dap.ptx.layout import NOTE_MARK, Answer, Note

_MARK = NOTE_MARK.to_bytes(8, "little")
_SMALLEST_READ = 256
_END_OF_STACK = 1 << 24


@dataclass(frozen=True)
class ThreadNote:
    """One thread's note, and its address in that thread's local memory."""

    thread: GpuThread
    address: int
    data: bytes

    def number(self, field: Note, size: int = 4) -> int:
        return int.from_bytes(self.data[field : field + size], "little")

    async def flagged_threads(self, snapshot: Snapshot) -> list[GpuThread]:
        """Returns the threads of its warp for which the condition holds, or is undecided."""
        warp = (await grid.kernel(snapshot, self.thread.kernel)).warp_of(self.thread)
        return [thread for lane, thread in enumerate(warp) if self.number(Note.LANES) >> lane & 1]

    async def address_wanted_by(self, snapshot: Snapshot, thread: GpuThread) -> int:
        """Returns the address that a condition needs in a thread of the warp, or 0 if knowing one would not help."""
        data = await memory.read(snapshot, Address(self.address + Note.ADDRESS, "local", Place(thread)), 8)
        return int.from_bytes(data, "little")

    async def answer(self, snapshot: Snapshot, answer: Answer, thread: GpuThread | None = None) -> None:
        """Answers its thread, or another of the warp, whose note is at the same address."""
        write = evaluate(f"*(@local unsigned int*){self.address + Note.ANSWER:#x} = {answer.value}")
        (await snapshot.act(Place(thread or self.thread), write))[0].checked()


class Notes:
    """Finds notes. ptxas chooses their place in the frame, so the first at each trap is searched for by its mark."""

    def __init__(self) -> None:
        self._offsets: dict[int, int] = {}  # From the stack pointer, by the trap's address.

    async def read(self, snapshot: Snapshot, thread: GpuThread, pc: int) -> ThreadNote | None:
        """Returns None if the thread stands at no trap of ours."""
        place = Place(thread)
        stack = Address(int((await snapshot.ask(place, evaluate("(unsigned int)$R1"))).value, 0), "local", place)
        if pc in self._offsets:
            data = await memory.read(snapshot, stack + self._offsets[pc], Note.SIZE)
            if data.startswith(_MARK):
                return ThreadNote(thread, stack.value + self._offsets[pc], data)
        # cuda-gdb answers a read that reaches past the stack with the host's memory, so the last reads are small.
        data = b""
        while (left := _END_OF_STACK - stack.value - len(data)) > 0:
            size = min(max(left // 2, _SMALLEST_READ), left)
            if not (part := await memory.read(snapshot, stack + len(data), size)):
                break
            data += part
            if 0 <= (offset := data.find(_MARK)) <= len(data) - Note.SIZE:
                self._offsets[pc] = offset
                return ThreadNote(thread, stack.value + offset, data[offset : offset + Note.SIZE])
        return None
