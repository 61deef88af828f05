"""Serves DAP on a TCP port. Whoever connects can run programs, so local peers must be the same user."""

import ipaddress
import os
import socket
import sys
from collections.abc import Awaitable, Callable

import anyio

from cuda_dap.system.errors import SetupError


def listen(host: str, port: int) -> socket.socket:
    if not 0 <= port < 1 << 16:  # getaddrinfo would wrap it around.
        raise SetupError(f"There is no port {port}: ports run from 0 to 65535.")
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))
        listener = socket.create_server(address[:2], family=family)
    except (OSError, OverflowError) as error:
        raise SetupError(f"Cannot listen on {host}:{port}: {getattr(error, 'strerror', None) or error}.") from None
    listener.setblocking(False)
    return listener


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


async def accept(listener: socket.socket) -> socket.socket:
    """Returns the next connection that is not from another user of this machine."""
    while True:
        await anyio.wait_readable(listener)
        try:
            peer, address = listener.accept()
        except OSError:
            continue
        owner = _local_owner(address[1], peer.getsockname()[1])
        if owner == os.getuid() or (owner is None and not is_loopback(address[0])):
            peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return peer
        if owner is not None:
            print(f"cuda-dap: refused a connection from another user (uid {owner}).", file=sys.stderr, flush=True)
        peer.close()


async def serve(listener: socket.socket, session: Callable[[int], Awaitable[None]]) -> None:
    async def serve_peer(peer: socket.socket) -> None:
        with peer:
            await session(peer.fileno())

    async with anyio.create_task_group() as tasks:
        while True:
            tasks.start_soon(serve_peer, await accept(listener))


def _local_owner(their_port: int, our_port: int) -> int | None:
    """Returns the uid that owns the other end of a connection, if that end is on this machine and still open."""
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        if os.path.exists(table):
            with open(table) as rows:
                for row in map(str.split, rows):
                    # A socket that was closed loses its inode and reads as root's.
                    if row[1].endswith(f":{their_port:04X}") and row[2].endswith(f":{our_port:04X}") and row[9] != "0":
                        return int(row[7])
    return None
