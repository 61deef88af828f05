"""Shows progress while GPU halts go by unseen, or cuda-gdb tests a condition lane by lane."""

from collections.abc import Callable
from contextlib import ExitStack

from cuda_dap.debugger.core.output import Output


class SearchProgress:
    """One progress display, which opens with the first report and lasts until `end`."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._display = ExitStack()
        self._report: Callable[[str], None] | None = None
        self._halts = 0

    def report(self, label: str, message: str) -> None:
        if not self._report:
            title = f"Looking for a matching GPU thread at {label}"
            self._report = self._display.enter_context(self._output.progress(title))
        self._report(message)

    def count_halt(self, label: str) -> None:
        self._halts += 1
        self.report(label, f"{self._halts} batches of warps checked")

    def end(self) -> None:
        self._display.close()
        self._report, self._halts = None, 0
