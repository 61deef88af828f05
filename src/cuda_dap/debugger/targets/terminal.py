"""A terminal for the program alone. If it shared cuda-gdb's, its output would land in the middle of MI lines."""

import codecs
import os
import select
import termios
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from cuda_dap.debugger.core.output import Output
from cuda_dap.system.streams import read_some

_READS_PER_FLUSH = 64
_RECORDED_READS = 200


class Terminal:
    """A pseudo-terminal whose output goes to the debug console."""

    def __init__(self, output: Output) -> None:
        self._output = output
        self._master, self.fd = os.openpty()
        self.path = os.ttyname(self.fd)
        self._recording: deque[str] | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        os.set_blocking(self._master, False)
        modes = termios.tcgetattr(self.fd)
        modes[1] &= ~termios.OPOST  # Otherwise each newline would gain a carriage return.
        termios.tcsetattr(self.fd, termios.TCSANOW, modes)

    async def serve(self) -> None:
        """Passes output on as it comes. A slow client holds the program back, so that our memory can't fill."""
        while data := await read_some(self._master):
            self._show(data + self._read_available())
            await self._output.output_drained()

    def flush(self) -> None:
        """Passes on what has been printed so far, so that it comes before the event of a stop or an exit."""
        self._show(self._read_available())

    @contextmanager
    def recording(self) -> Iterator[deque[str]]:
        """Yields a queue that keeps the latest output, in addition to showing it."""
        self._recording = deque(maxlen=_RECORDED_READS)
        try:
            yield self._recording
        finally:
            self._recording = None

    def close(self) -> None:
        os.close(self._master)
        os.close(self.fd)

    def _read_available(self) -> bytes:
        parts: list[bytes] = []
        poll = select.poll()
        poll.register(self._master, select.POLLIN)
        while len(parts) < _READS_PER_FLUSH and poll.poll(0):
            try:
                parts.append(os.read(self._master, 65536))
            except OSError:
                break
        return b"".join(parts)

    def _show(self, data: bytes) -> None:
        if text := self._decoder.decode(data):
            if self._recording is not None:
                self._recording.append(text)
            self._output.output(text, "stdout")
