"""One end of a DAP conversation. The adapter uses it towards editors, and as a client of other adapters."""

import itertools
from collections.abc import Callable
from typing import Any

import anyio

from cuda_dap.protocol.framing import BadMessage, Deframer, Message, decode, encode, frame
from cuda_dap.system.errors import CudaDapError
from cuda_dap.system.streams import Writer, read_some
from cuda_dap.system.trace import Trace


class RequestFailed(CudaDapError):
    """The peer answered a request with an error, or left without answering."""


class Connection:
    """Sends and receives DAP messages on a pair of file descriptors, and matches responses to our requests."""

    def __init__(self, read_fd: int, write_fd: int, trace: Trace | None = None, label: str = "dap") -> None:
        self.trace = trace or Trace()
        self.writer = Writer(write_fd)
        self._label = label
        self._read_fd = read_fd
        self._seq = itertools.count(1)
        self._waiting: dict[int, anyio.Event] = {}
        self._responses: dict[int, Message] = {}
        self.closed = False
        self.after_read: Callable[[], None] = lambda: None

    def send(self, message: Message) -> int:
        """Sends a message, and returns the `seq` that it was given."""
        seq = next(self._seq)
        body = encode({"seq": seq, **message})
        self.trace.record(f"{self._label}>", body)
        self.writer.write(frame(body))
        return seq

    def send_event(self, name: str, body: Message | None = None) -> None:
        self.send({"type": "event", "event": name, **({} if body is None else {"body": body})})

    def _refuse(self, request: Message, why: str) -> None:
        answer = {"request_seq": request["seq"], "command": request["command"], "success": False, "message": why}
        self.send({"type": "response", **answer, "body": {}})

    async def request(self, command: str, arguments: Message | None = None) -> dict[str, Any]:
        """Sends a request and returns its response's body."""
        seq = self.send({"type": "request", "command": command, "arguments": arguments or {}})
        self._waiting[seq] = answered = anyio.Event()
        try:
            if not self.closed:
                await answered.wait()
        finally:
            del self._waiting[seq]
            response = self._responses.pop(seq, None)
        if response is None:
            raise RequestFailed(f"The connection closed before `{command}` was answered.")
        if not response.get("success"):
            raise RequestFailed(str(response.get("message") or f"`{command}` failed."))
        body = response.get("body")
        return body if isinstance(body, dict) else {}

    async def receive(self, handle: Callable[[Message], None], complain: Callable[[str], None]) -> None:
        """Reads messages until the peer leaves.

        `handle` gets every message except the responses that `request` waits for, and `complain` gets the reason why a
        message is unreadable. `writer.serve` must run at the same time.
        """
        deframer = Deframer()
        try:
            while chunk := await read_some(self._read_fd):
                self.after_read()
                for body in deframer.feed(chunk):
                    self.trace.record(f"{self._label}<", body)
                    try:
                        message = decode(body)
                    except BadMessage as error:
                        complain(str(error))
                        if error.request:
                            self._refuse(error.request, str(error))
                        continue
                    seq = message.get("request_seq") if message.get("type") == "response" else None
                    if isinstance(seq, int) and seq in self._waiting:
                        self._responses[seq] = message
                        self._waiting[seq].set()
                    else:
                        handle(message)
        finally:
            self.closed = True
            for answered in self._waiting.values():
                answered.set()
