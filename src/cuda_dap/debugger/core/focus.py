"""The only code that selects threads and frames in cuda-gdb.

MI has no `--thread` for GPU threads, so a command acts on whatever is selected. Each batch names its place, and
runs under a lock right after the selection.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import pairwise

import anyio

from cuda_dap.debugger.coords import WARP_SIZE, Dim3, GpuThread, HostThread, Kernel, Place, RecordedThread, Thread
from cuda_dap.debugger.core.call_switch import CallSwitch
from cuda_dap.debugger.core.users_settings import UsersSettings
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.records import Reply
from cuda_dap.system.errors import CudaDapError

Visit = tuple[Place | None, Sequence[str]]
Guard = Callable[[], None]

_QUERIED = re.compile(r'kernel[ ="]+(\d+).*?(\([\d,]+\)).*?(\([\d,]+\))')  # Fields, or in 12.4 words.


class Unreachable(CudaDapError):
    """The thread or frame can't be selected."""


class Focus:
    """Sends each batch of commands to its thread and frame, and remembers which of them cuda-gdb has selected."""

    def __init__(self, gdb: Gdb, launches: Mapping[int, Kernel]) -> None:
        self._launches = launches
        self._gdb = gdb
        self._lock = anyio.Lock(fast_acquire=True)
        self._selected: Place | None = None
        self._moves = 0
        self._calls = CallSwitch(gdb)
        self.users_settings = UsersSettings(gdb)
        self.users_command_start: float | None = None  # When the console command began that is under way.

    @contextmanager
    def marking_users_command(self) -> Iterator[None]:
        """Brackets a console command, which unlike ours may never end. A cancellation interrupts it."""
        self.users_command_start = start = time.clock_gettime(time.CLOCK_BOOTTIME)
        try:
            yield
        except anyio.get_cancelled_exc_class():
            if self._gdb.is_busy and self.users_command_start == start:
                self._gdb.interrupt_command(start)
            raise
        finally:
            if self.users_command_start == start:
                self.users_command_start = None

    def moved(self, place: Place | None) -> None:
        """Records a selection that cuda-gdb made by itself; None if it isn't known."""
        self._selected = place
        self._moves += 1

    async def read(self, visits: Sequence[Visit], guard: Guard) -> list[list[Reply] | Unreachable]:
        """Runs commands that change nothing, with function calls switched off.

        They follow the selection without waiting for it, and their replies are dropped if it failed.
        """
        async with self._lock:
            guard()
            if not any(place and isinstance(place.thread, HostThread) and commands for place, commands in visits):
                return await self._visit(visits)  # Only a host frame can call functions.
            off, back = await self._calls.off_and_back()
            guard()  # The program may have resumed meanwhile.
            outcomes = await self._visit([(place, [off, *commands, back]) for place, commands in visits])
            return [outcome if isinstance(outcome, Unreachable) else outcome[1:-1] for outcome in outcomes]

    async def act(self, place: Place | None, commands: Sequence[str], guard: Guard) -> list[Reply]:
        """Runs commands that must not reach the wrong thread."""
        async with self._lock:
            guard()
            await self._select(place)
            return await self._gdb.pipeline(commands)

    async def follow(
        self, place: Place | None, commands: Sequence[str], guard: Guard
    ) -> tuple[list[Reply], Thread | None]:
        """Runs a user's commands, which may select anything, and finds out which thread they left selected."""
        async with self._lock:
            guard()
            await self._select(place)
            self.moved(None)
            self._calls.forget_users_choice()
            queries = ["-cuda-focus-query kernel block thread", "-thread-list-ids"]
            *replies, gpu, host = await self.users_settings.run([*commands, *queries])
        if gpu.ok and (found := _QUERIED.search(gpu.body)):
            return replies, GpuThread(int(found[1]), Dim3.parse(found[2]), Dim3.parse(found[3]))
        current = host.fields.get("current-thread-id") if host.ok else None
        return replies, HostThread(int(current)) if current else None

    async def _select(self, place: Place | None) -> None:
        if isinstance(outcome := (await self._visit([(place, ())]))[0], Unreachable):
            raise outcome

    async def _visit(self, visits: Sequence[Visit]) -> list[list[Reply] | Unreachable]:
        plans = [self._plan(place, self._selected, sure=True) for place, _ in visits[:1]]
        plans += [self._plan(place, before, sure=False) for (before, _), (place, _) in pairwise(visits)]
        selected, moves = self._selected, self._moves
        if any(plans):
            self._selected = None  # Stays unknown if the caller is cancelled.
        batch = [command for plan, (_, commands) in zip(plans, visits, strict=True) for command in (*plan, *commands)]
        replies = iter(await self._gdb.pipeline(batch))
        outcomes: list[list[Reply] | Unreachable] = []
        for plan, (place, commands) in zip(plans, visits, strict=True):
            refusal = _refusal(place, [next(replies) for _ in plan], plan)
            answers = [next(replies) for _ in commands]
            outcomes.append(refusal or answers)
            if plan:
                selected = None if refusal else place  # A refused switch can be partly applied.
        if moves == self._moves:
            self._selected = selected
        for index, plan in enumerate(plans):
            # A switch by lane starts from the one before it, so it may have failed only because that one did.
            if index and isinstance(outcomes[index], Unreachable) and plan[0].startswith("-cuda-focus-switch lane"):
                self._selected = None
                (outcomes[index],) = await self._visit(visits[index : index + 1])
        return outcomes

    def _plan(self, place: Place | None, before: Place | None, sure: bool) -> list[str]:
        """Unless `sure`, the selection of `before` is still on its way and may fail, so the reply must tell."""
        if place is None or (sure and place == before):
            return []
        thread, frame = place.thread, [f"-stack-select-frame {place.level}"]
        if isinstance(thread, RecordedThread):
            raise Unreachable(thread.why)
        if sure and before and before.thread == thread:
            return frame
        if isinstance(thread, HostThread):
            return [f"-thread-select {thread.id}", *frame]
        target = f"kernel {thread.kernel} block {thread.block} thread {thread.thread}"
        if before and isinstance(other := before.thread, GpuThread) and (kernel := self._launches.get(thread.kernel)):
            warp, lane = divmod(kernel.block.rank(thread.thread), WARP_SIZE)
            fits = kernel.block.at(warp * WARP_SIZE + lane) == thread.thread
            # A switch by coordinates searches the whole GPU. One by lane is several times quicker.
            if fits and other.sibling(thread.thread) == thread and kernel.block.rank(other.thread) // WARP_SIZE == warp:
                target = f"lane {lane}"
        return [f"-cuda-focus-switch {target}", *([] if before and not (before.level or place.level) else frame)]


def _refusal(place: Place | None, replies: list[Reply], plan: list[str]) -> Unreachable | None:
    for command, reply in zip(plan, replies, strict=True):
        assert place
        thread = place.thread
        if isinstance(thread, GpuThread) and command.startswith("-cuda"):
            wanted = f'kernel="{thread.kernel}"', f'blockIdx="{thread.block}",threadIdx="{thread.thread}"'
            # 12.4 answers a switch to the selected thread in words.
            stayed = reply.ok and " kernel " in command and "CUDA focus unchanged" in reply.body
            if not (stayed or all(part in reply.body for part in wanted)):
                return Unreachable(
                    f"Block {thread.block} thread {thread.thread} is not resident on the GPU: "
                    "it has exited, has not started yet, or lies outside the launch."
                )
        elif not reply.ok:
            return Unreachable(f"Cannot select frame {place.level} of {thread}: {reply.error}")
    return None
