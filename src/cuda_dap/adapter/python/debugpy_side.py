"""Sends requests to debugpy, which can answer only while cuda-gdb lets the process run."""

import json
from typing import Any

import anyio

from cuda_dap.adapter.session import Session
from cuda_dap.protocol.framing import Message
from cuda_dap.python.link import Link
from cuda_dap.system.errors import CudaDapError

FROZEN_MESSAGE = "cuda-gdb holds the whole process, so Python can't answer. Continue to a Python stop first."


def agent_call(name: str, *arguments: object) -> Message:
    """Returns the arguments of an `evaluate` that calls a function of the agent's `session.py`."""
    listed = ", ".join(map(repr, (name, *arguments)))
    expression = f"__import__('cuda_dap_agent.session').session.call({listed})"
    return {"expression": expression, "context": "clipboard", "format": {"rawString": True}}


class DebugpySide:
    """The requests that are under way to debugpy. A native stop ends them, since their answers would never come."""

    def __init__(self, session: Session, link: Link | None) -> None:
        self._session = session
        self._link = link
        self._pending_requests: set[anyio.CancelScope] = set()

    async def ask(self, command: str, arguments: Message) -> Message:
        if self._link and not self._session.shown:
            with anyio.CancelScope() as scope:
                self._pending_requests.add(scope)
                try:
                    return await self._link.request(command, arguments)
                finally:
                    self._pending_requests.discard(scope)
        raise CudaDapError(
            FROZEN_MESSAGE if self._link else "After an attach, Python's stack can be read but not debugged."
        )

    async def call_agent(self, frame: int | None, name: str, *arguments: object) -> Any:
        """With a frame, the call runs in that frame's thread, and so on its CUDA stream."""
        where = {"frameId": frame} if frame else {}
        return json.loads((await self.ask("evaluate", {**agent_call(name, *arguments), **where}))["result"])

    def give_up_requests(self) -> None:
        for scope in self._pending_requests:
            scope.cancel()
