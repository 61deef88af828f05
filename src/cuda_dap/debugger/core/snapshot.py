"""Everything read at one stop. Resuming expires it, so nothing stale can be read or kept."""

import itertools
from collections.abc import Awaitable, Callable, Coroutine, Hashable, Sequence
from contextlib import AbstractAsyncContextManager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar

import anyio

from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.focus import Focus, Unreachable, Visit
from cuda_dap.debugger.core.memo import Memo
from cuda_dap.debugger.core.output import Output
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import console
from cuda_dap.mi.records import Reply
from cuda_dap.system.errors import RequestAborted

T = TypeVar("T")
P = ParamSpec("P")

# Other requests get their turn between chunks of a long sweep.
_VISITS_PER_TURN = 32


class Resumed(RequestAborted):
    """The stop that a read belongs to is over."""

    def __init__(self) -> None:
        super().__init__("The program has resumed since.")


class CallControl(Protocol):
    """What run control offers to code that calls the program's functions."""

    def calling(self, may_continue: bool = False) -> AbstractAsyncContextManager[None]:
        """Brackets a command that may run a function, so that a pause can reach it and a resume waits for it.

        `may_continue` says that the command is a script which resumes the program only to continue, never to step.
        """

    def interrupt_call(self) -> None: ...

    def enabled_breakpoints(self) -> list[str]: ...


class Snapshot:
    """The program at one halt. All reads go through it, and it caches their results."""

    def __init__(
        self,
        gdb: Gdb,
        focus: Focus,
        debuggee: Debuggee,
        session_memo: Memo,
        control: CallControl,
        output: Output,
    ) -> None:
        self.gdb = gdb
        self.debuggee = debuggee
        self.expired = False
        self.session_memo = session_memo
        self.control = control
        self.mirroring = anyio.Lock(fast_acquire=True)  # Whoever copies device memory to the host holds it.
        self.around_device_reads: tuple[str, str] | None = None  # Commands of `memory_guard.py`, once it is set up.
        self.last_pages: dict[int, bytes] = {}  # What `last_page.py` has had the driver copy, by address.
        self.output = output
        self._focus = focus
        self._memo = Memo()
        self._names = itertools.count()
        self._cleanup: list[str] = []

    async def read(self, place: Place | None, *commands: str) -> list[Reply]:
        if isinstance(outcome := (await self._read([(place, commands)]))[0], Unreachable):
            raise outcome
        return outcome

    async def ask(self, place: Place | None, command: str) -> Reply:
        return (await self.read(place, command))[0].checked()

    async def text(self, place: Place | None, line: str) -> str:
        """What a console command prints, or nothing if it fails."""
        (reply,) = await self.read(place, console(line))
        return reply.output if reply.ok else ""

    async def sweep(self, visits: Sequence[Visit]) -> list[list[Reply] | Unreachable]:
        outcomes = []
        for start in range(0, len(visits), _VISITS_PER_TURN):
            outcomes += await self._read(visits[start : start + _VISITS_PER_TURN])
        return outcomes

    async def act(self, place: Place | None, *commands: str) -> list[Reply]:
        """Runs commands that change something, and only if the place can be selected."""
        return await self._focus.act(place, commands, self._check)

    async def run_users_commands(self, place: Place | None, *commands: str) -> tuple[list[Reply], Thread | None]:
        """Runs commands that may do anything. Also returns the thread that they left selected."""
        if not (around := self._around(place)):
            return await self._focus.follow(place, commands, self._check)
        replies, selected = await self._focus.follow(place, [around[0], *commands, around[1]], self._check)
        return replies[1:-1], selected

    def new_name(self, cleanup: str | None = None) -> str:
        """A name for an object in cuda-gdb. `cleanup`, with `{}` for the name, runs before the program resumes."""
        name = f"cuda_dap_{next(self._names)}"
        if cleanup:
            self._cleanup.append(cleanup.format(name))
        return name

    def before_resuming(self, command: str) -> None:
        self._cleanup.append(command)

    def take_cleanup(self) -> list[str]:
        commands, self._cleanup = self._cleanup, []
        return commands[::-1]

    def forget(self) -> None:
        """Drops what was read, after a write or a console command."""
        self.last_pages.clear()
        self._memo.clear()

    async def remember(self, key: Hashable, compute: Callable[[], Awaitable[T]]) -> T:
        self._check()
        return await self._memo.get(key, compute)

    async def _read(self, visits: Sequence[Visit]) -> list[list[Reply] | Unreachable]:
        if not (around := self._around(visits[0][0])):
            return await self._focus.read(visits, self._check)
        batch = [(place, list(commands)) for place, commands in visits]
        batch[0][1].insert(0, around[0])
        batch[-1][1].append(around[1])
        outcomes = await self._focus.read(batch, self._check)
        for outcome, position in ((outcomes[0], 0), (outcomes[-1], -1)):
            if not isinstance(outcome, Unreachable):
                del outcome[position]
        return outcomes

    def _around(self, place: Place | None) -> tuple[str, str] | None:
        return self.around_device_reads if place and isinstance(place.thread, GpuThread) else None

    def _check(self) -> None:
        if self.expired:
            raise Resumed()


def per_stop(
    function: Callable[Concatenate[Snapshot, P], Awaitable[T]],
) -> Callable[Concatenate[Snapshot, P], Coroutine[Any, Any, T]]:
    """Keeps a function's results for as long as the snapshot lasts."""

    @wraps(function)
    async def remembered(snapshot: Snapshot, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, tuple(kwargs.items()))
        return await snapshot.remember(key, lambda: function(snapshot, *args, **kwargs))

    return remembered


def per_session(
    function: Callable[Concatenate[Snapshot, P], Awaitable[T]],
) -> Callable[Concatenate[Snapshot, P], Coroutine[Any, Any, T]]:
    """Keeps a function's results for as long as cuda-gdb runs. It suits facts about code, which no resume changes."""

    @wraps(function)
    async def remembered(snapshot: Snapshot, /, *args: P.args, **kwargs: P.kwargs) -> T:
        key = (function, args, tuple(kwargs.items()))
        return await snapshot.session_memo.get(key, lambda: function(snapshot, *args, **kwargs))

    return remembered
