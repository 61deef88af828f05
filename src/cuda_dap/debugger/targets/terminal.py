"""The program's own tty. On cuda-gdb's, its output would land in the middle of MI lines."""

import codecs
import os
import select
import termios

from cuda_dap.debugger.events import Listener
from cuda_dap.system.streams import read_some

_MOST_LEFT_BEHIND = 64


class Terminal:
    def __init__(self, listener: Listener) -> None:
        self._listener = listener
        self._master, self.fd = os.openpty()
        self.path = os.ttyname(self.fd)
        self.overhear: list[str] | None = None
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        os.set_blocking(self._master, False)
        modes = termios.tcgetattr(self.fd)
        modes[1] &= ~termios.OPOST  # Or each newline would gain a carriage return.
        termios.tcsetattr(self.fd, termios.TCSANOW, modes)

    async def serve(self) -> None:
        """A client that reads slowly holds the program back, rather than filling our memory."""
        while data := await read_some(self._master):
            self._show(data + self._waiting())
            await self._listener.output_drained()

    def flush(self) -> None:
        """What the program printed before a stop or its end comes before that event."""
        self._show(self._waiting())

    def close(self) -> None:
        os.close(self._master)
        os.close(self.fd)

    def _waiting(self) -> bytes:
        parts: list[bytes] = []
        poll = select.poll()
        poll.register(self._master, select.POLLIN)
        while len(parts) < _MOST_LEFT_BEHIND and poll.poll(0):
            try:
                parts.append(os.read(self._master, 65536))
            except OSError:
                break
        return b"".join(parts)

    def _show(self, data: bytes) -> None:
        if text := self._decoder.decode(data):
            if self.overhear is not None:
                self.overhear[:] = [*self.overhear[-200:], text]
            self._listener.output(text, "stdout")
