"""Where the debugger writes what the user should read."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Literal

Category = Literal["console", "stdout", "stderr", "important"]


class Output:
    """Takes text and progress reports. This base class drops them, and each owner overrides what it shows."""

    def output(self, text: str, category: Category = "console") -> None: ...

    async def output_drained(self) -> None:
        """Waits until the reader has caught up, so that a flood of output can't fill our memory."""

    @contextmanager
    def progress(self, title: str, cancel: Callable[[], None] | None = None) -> Iterator[Callable[[str], None]]:
        """Brackets long work, and yields a function that reports on it. With `cancel`, the user can end it."""
        yield lambda message: None
