"""Asynchronous reads and writes on plain file descriptors: pipes, sockets and ttys."""

import fcntl
import os
import stat
from contextlib import suppress

import anyio
import anyio.lowlevel

_CHUNK = 120 * 1024  # Larger buffers are mapped afresh for every read.
_HIGH_WATER = 1024 * 1024


async def read_some(fd: int) -> bytes:
    """The next bytes from `fd`, or none at its end."""
    while True:
        try:
            await anyio.wait_readable(fd)
        except PermissionError:  # Regular files can't be polled, and never block.
            await anyio.lowlevel.checkpoint()
        try:
            return os.read(fd, _CHUNK)
        except BlockingIOError:
            continue
        except OSError:  # A tty without writers, or a reset connection.
            return b""


class Writer:
    """Writes in call order without blocking. `serve` sends what the reader could not take at once."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._backlog = bytearray()
        self._filled = anyio.Event()
        self._progress = anyio.Event()
        self._broken = False
        mode = os.fstat(fd).st_mode
        if stat.S_ISFIFO(mode) or stat.S_ISSOCK(mode):  # A terminal's mode is shared with the user's shell.
            os.set_blocking(fd, False)
        if stat.S_ISFIFO(mode):
            with suppress(OSError):
                fcntl.fcntl(fd, fcntl.F_SETPIPE_SZ, _HIGH_WATER)  # A large reply then takes few wake-ups.

    def write(self, data: bytes) -> None:
        if self._broken:
            return
        idle = not self._backlog
        self._backlog += data
        if idle:
            self._send()
        if self._backlog:
            self._filled.set()

    async def serve(self) -> None:
        while True:
            await self._filled.wait()
            while self._backlog:
                await anyio.wait_writable(self._fd)
                self._send()
                self._progress.set()
                self._progress = anyio.Event()
            self._filled = anyio.Event()

    async def drain(self, down_to: int = _HIGH_WATER) -> None:
        while len(self._backlog) > down_to:
            await self._progress.wait()

    def _send(self) -> None:
        try:
            del self._backlog[: os.write(self._fd, self._backlog)]
        except BlockingIOError:
            pass
        except OSError:  # The peer is gone; its reader finds out and says so.
            self._broken = True
            self._backlog.clear()
