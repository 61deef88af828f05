"""Answers the agents that run in the program's Python processes. `agent/cuda_dap_agent/adapter.py` is the other end."""

import marshal
import os
import socket
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
from anyio.abc import SocketListener, SocketStream

from cuda_dap.protocol.framing import Message

AGENT_FOLDER = os.path.join(os.path.dirname(__file__), "agent")

_VARIABLE = "CUDA_DAP_AGENT"
_MARSHAL_VERSION = 4  # Every Python from 3.4 on reads this.
_LEFT = (anyio.EndOfStream, anyio.BrokenResourceError)


class AgentServer:
    """Listens in a folder that only this user can enter. Each connection carries one question and its answer."""

    def __init__(self, folder: str, answer: Callable[[Message], Awaitable[Message]]) -> None:
        self.address = os.path.join(folder, "agents")
        self._answer = answer

    def with_agent(self, environment: dict[str, str]) -> dict[str, str]:
        """Returns the environment in which every Python process starts an agent."""
        path = os.pathsep.join(filter(None, [AGENT_FOLDER, environment.get("PYTHONPATH")]))
        return {**environment, "PYTHONPATH": path, _VARIABLE: self.address}

    async def listen(self) -> SocketListener:
        return await anyio.create_unix_listener(self.address, backlog=socket.SOMAXCONN)

    async def serve(self, listener: SocketListener) -> None:
        async with listener:
            await listener.serve(self._serve_one)

    async def _serve_one(self, peer: SocketStream) -> None:
        """Some answers take long, so the work is given up if the process ends."""

        async def notice_end() -> None:
            with suppress(*_LEFT):
                await peer.receive()
            tasks.cancel_scope.cancel()

        async with peer, anyio.create_task_group() as tasks:
            with suppress(*_LEFT):
                question = await _receive(peer)
                tasks.start_soon(notice_end)
                await peer.send(marshal.dumps(await self._answer(question), _MARSHAL_VERSION))
            tasks.cancel_scope.cancel()


async def _receive(peer: SocketStream) -> Message:
    data = b""
    while True:
        data += await peer.receive()
        with suppress(EOFError):  # The rest is still to come.
            return dict(marshal.loads(data))


async def ask(address: str, question: Message) -> Message:
    """Asks another adapter's server, as an agent would. The answer is empty if that adapter is gone."""
    with suppress(OSError, *_LEFT):
        async with await anyio.connect_unix(address) as peer:
            await peer.send(marshal.dumps(question, _MARSHAL_VERSION))
            return await _receive(peer)
    return {}
