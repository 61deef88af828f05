"""Asynchronous reads and writes on plain file descriptors: pipes, sockets and ttys."""

import fcntl
import os
import stat
from contextlib import suppress

import anyio
import anyio.lowlevel

_CHUNK = 120 * 1024  # A larger buffer would need a new memory mapping for every read.
_BACKLOG_BYTES = 1024 * 1024


async def read_some(fd: int) -> bytes:
    """Waits for bytes from `fd` and returns them. At the end of the stream, the result is empty."""
    while True:
        try:
            await anyio.wait_readable(fd)
        except PermissionError:  # Regular files can't be polled, and never block.
            await anyio.lowlevel.checkpoint()
        try:
            return os.read(fd, _CHUNK)
        except BlockingIOError:
            continue
        except OSError:  # The tty has no writers left, or the connection was reset.
            return b""


class Writer:
    """Writes in call order without blocking. `serve` sends what the reader could not take at once."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._backlog = bytearray()
        self._has_backlog = anyio.Event()
        self._sent_some = anyio.Event()
        self._broken = False
        mode = os.fstat(fd).st_mode
        # A terminal stays blocking, because the user's shell shares that setting.
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):
            os.set_blocking(fd, False)
        if stat.S_ISFIFO(mode):
            with suppress(OSError):
                fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _BACKLOG_BYTES)  # A large reply then takes few wake-ups.

    def write(self, data: bytes) -> None:
        if self._broken:
            return
        idle = not self._backlog
        self._backlog += data
        if idle:
            self._send()
        if self._backlog:
            self._has_backlog.set()

    async def serve(self) -> None:
        while True:
            await self._has_backlog.wait()
            while self._backlog:
                await anyio.wait_writable(self._fd)
                self._send()
                self._sent_some.set()
                self._sent_some = anyio.Event()
            self._has_backlog = anyio.Event()

    async def drain(self, down_to: int = _BACKLOG_BYTES) -> None:
        """Waits until at most `down_to` bytes are unsent."""
        while len(self._backlog) > down_to:
            await self._sent_some.wait()

    def _send(self) -> None:
        try:
            del self._backlog[: os.write(self._fd, self._backlog)]
        except BlockingIOError:
            pass
        except OSError:  # The peer is gone. The task that reads from it will notice, and report that.
            self._broken = True
            self._backlog.clear()
