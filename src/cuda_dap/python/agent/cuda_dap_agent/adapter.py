"""Asks the adapter that started the program. `cuda_dap/python/agent_server.py` is the other end."""

from __future__ import annotations

import _socket
import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

VARIABLE = "CUDA_DAP_AGENT"
_ADDRESS = os.environ.get(VARIABLE, "")


def ask(question: str, **details: object) -> dict[str, Any]:
    """Returns the answer, which is empty if the adapter is gone.

    Each question has a connection of its own, so that threads and forks never share one.
    """
    try:
        return _exchange({"question": question, "pid": os.getpid(), **details})
    except (OSError, EOFError):
        return {}


def _exchange(message: dict[str, Any]) -> dict[str, Any]:
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(None)
        connection.connect(_ADDRESS)
        connection.sendall(marshal.dumps(message), _socket.MSG_NOSIGNAL)
        return dict(marshal.loads(b"".join(iter(lambda: connection.recv(65536), b""))))
    finally:
        connection.close()
