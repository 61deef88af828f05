"""Work that needs the program to stand still, and waits for its next halt."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio


@dataclass
class WorkAtHalt:
    """One piece of work, and its outcome for the task that waits for it."""

    work: Callable[[], Awaitable[None]]
    done: anyio.Event = field(default_factory=anyio.Event)
    error: Exception | None = None

    async def wait(self) -> None:
        await self.done.wait()
        if self.error:
            raise self.error


class WorkQueue:
    """The work that is waiting for the next halt. It is true while there is any."""

    def __init__(self) -> None:
        self._waiting: list[WorkAtHalt] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, work: Callable[[], Awaitable[None]]) -> WorkAtHalt:
        self._waiting.append(WorkAtHalt(work))
        return self._waiting[-1]

    async def run(self) -> None:
        while self._waiting:
            item = self._waiting.pop(0)
            try:
                await item.work()
            except Exception as error:
                item.error = error
            finally:
                item.done.set()

    def drop(self) -> None:
        """Lets the waiting tasks go on without their work, because no halt will come."""
        while self._waiting:
            self._waiting.pop().done.set()
