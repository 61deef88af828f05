"""The protocol log behind `logFile` and `verboseLogging`."""

import os
import time
from collections.abc import Callable

from cuda_dap.system.errors import SetupError


class Trace:
    """Records protocol traffic in a file once one is opened, and passes MI traffic to `echo` if that is set."""

    def __init__(self) -> None:
        self.echo: Callable[[str], None] | None = None
        self._fd: int | None = None
        self._start = time.monotonic()

    def open(self, path: str) -> None:
        self.close()
        try:
            self._fd = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            if os.path.isfile(path):
                os.fchmod(self._fd, 0o600)  # It holds the program's values and environment.
        except OSError as error:
            raise SetupError(f"Cannot write logFile {path}: {error.strerror}.") from None

    def record(self, channel: str, data: bytes) -> None:
        if self._fd is not None:
            try:
                os.write(self._fd, b"%10.4f %s %s\n" % (time.monotonic() - self._start, channel.encode(), data))
            except OSError:  # A full disk must not end the debugging.
                self.close()
        if self.echo and channel.startswith("mi"):
            self.echo(f"{channel} {data[:2000].decode(errors='replace')}\n")

    def close(self) -> None:
        if self._fd is not None:
            os.close(self._fd)
            self._fd = None
