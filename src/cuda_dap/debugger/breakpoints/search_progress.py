"""Shows progress while GPU halts go by unseen, or cuda-gdb tests a condition lane by lane."""

from collections.abc import Callable
from contextlib import ExitStack

from cuda_dap.debugger.events import Listener


class Search:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._shown = ExitStack()
        self._report: Callable[[str], None] | None = None
        self._halts = 0

    def report(self, label: str, message: str) -> None:
        title = f"Looking for a matching GPU thread at {label}"
        self._report = self._report or self._shown.enter_context(self._listener.progress(title))
        self._report(message)

    def count_halt(self, label: str) -> None:
        self._halts += 1
        self.report(label, f"{self._halts} batches of warps checked")

    def end(self) -> None:
        self._shown.close()
        self._report, self._halts = None, 0
