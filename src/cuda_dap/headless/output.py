"""Where `cuda-dap run` writes: its own words to stderr, and the report to a file or to stdout."""

import os
import sys
from contextlib import suppress

from cuda_dap.headless.advice import for_a_terminal
from cuda_dap.system.errors import CudaDapError
from cuda_dap.system.ranks import rank_in_job
from cuda_dap.triage.report import ProcessReport
from cuda_dap.triage.states import into_states
from cuda_dap.triage.stop_text import Style
from cuda_dap.triage.text_parts import printable


class Console:
    """Writes to a file descriptor. Each call is one write, so that the reports of several ranks don't mix."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self.style = Style(os.isatty(fd) and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb")
        rank = rank_in_job()
        self.prefix = "cuda-dap: " if rank is None else f"cuda-dap, rank {rank}: "

    def say(self, text: str) -> None:
        self.write(f"{self.style.faint(self.prefix)}{printable(for_a_terminal(text.rstrip()))}")

    def write(self, text: str) -> None:
        with suppress(OSError):  # The reader may have gone, as `head` does. The program must still be ended.
            os.set_blocking(self._fd, True)
            os.write(self._fd, f"{text}\n".encode(errors="replace"))


def own_path(name: str, option: str) -> str:
    """Returns the path for a file that this process writes. Each rank of a job gets its own, such as report.3.json."""
    stem, extension = os.path.splitext(os.path.abspath(name))
    rank = rank_in_job()
    path = f"{stem}{extension}" if rank is None else f"{stem}.{rank}{extension}"
    folder = os.path.dirname(path)
    is_writable = os.access(path, os.W_OK) if os.path.exists(path) else os.access(folder, os.W_OK)
    if os.path.isdir(path) or not is_writable:
        raise CudaDapError(f"{option} {name} can't be written.")
    return path


def write_report(process: ProcessReport, path: str | None) -> None:
    """Writes to stdout if there is no path. There it stays on one line, so that many reports can share a file."""
    report = into_states([process])
    try:
        if path:
            with open(path, "w", encoding="utf-8") as file:
                print(report.as_json(indent=2), file=file)
        else:
            print(report.as_json(indent=2 if sys.stdout.isatty() else None), flush=True)
    except OSError as error:
        raise CudaDapError(f"The report could not be written to {path or 'stdout'}: {error.strerror}.") from None
