"""The connection to debugpy. We accept one connection and then stop listening, so no other client can get in."""

import socket
from collections.abc import Callable
from contextlib import suppress

import anyio

from cuda_dap.protocol import tcp
from cuda_dap.protocol.connection import Connection, RequestFailed
from cuda_dap.protocol.framing import FramingError, Message
from cuda_dap.system.trace import Trace


class Link:
    """Listens on `port` until debugpy connects, then sends it requests and passes its events to `on_event`."""

    def __init__(self, trace: Trace, on_event: Callable[[str, Message], None]) -> None:
        self._trace = trace
        self._on_event = on_event
        self.listen()

    def listen(self) -> None:
        """Prepares for one connection, which `serve` then takes. An exec calls for another."""
        self.connected = anyio.Event()
        self._listener = tcp.listen("127.0.0.1", 0)
        self.port: int = self._listener.getsockname()[1]
        self._connection: Connection | None = None

    async def serve(self) -> None:
        with self._listener:
            peer = await tcp.accept(self._listener)
        with peer, suppress(FramingError):
            self._connection = connection = Connection(peer.fileno(), peer.fileno(), self._trace, "py")
            # debugpy holds a message's body back until its header is acknowledged, which Linux delays by 40 ms.
            connection.after_read = lambda: peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            self.connected.set()
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(connection.writer.serve)
                await connection.receive(self._on_message, lambda text: None)
                tasks.cancel_scope.cancel()

    @property
    def is_open(self) -> bool:
        return bool(self._connection and not self._connection.closed)

    async def request(self, command: str, arguments: Message | None = None) -> Message:
        if not self._connection:
            raise RequestFailed("Python has not started yet.")
        return await self._connection.request(command, arguments)

    def _on_message(self, message: Message) -> None:
        if message.get("type") == "event":
            self._on_event(message["event"], message.get("body") or {})
