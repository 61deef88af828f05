"""Passes a session on to the adapter that runs inside one rank of a job."""

import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack

import anyio

from cuda_dap.adapter.session import Session
from cuda_dap.protocol.connection import Connection
from cuda_dap.protocol.framing import FramingError, Message
from cuda_dap.protocol.model import Model
from cuda_dap.system.children import end_family
from cuda_dap.system.errors import SetupError


class Rank(Model):
    """Where a rank waits for its session: a Unix socket, which ssh reaches on another node."""

    number: int
    host: str
    socket: str


class Relay:
    """The connection to one rank's adapter. It forwards requests there, and responses and events back."""

    def __init__(self, session: Session, rank: Rank, ends_session: bool) -> None:
        self.closed = anyio.Event()
        self._session = session
        self._rank = rank
        self._ends_session = ends_session
        self._resources = ExitStack()
        self._ssh: subprocess.Popen[bytes] | None = None
        self._tasks = anyio.create_task_group()
        self._waiting: dict[int, Message] = {}  # The client's unanswered requests, by their `seq` towards the rank.
        self._upstream = Connection(*self._connect(), session.outbox.connection.trace, "rank")

    def _connect(self) -> tuple[int, int]:
        rank = self._rank
        if rank.host != socket.gethostname():
            command = [sys.executable, "-m", "cuda_dap.cli.rank", "connect", rank.socket]
            self._ssh = subprocess.Popen(
                ["ssh", "-T", "-o", "BatchMode=yes", "--", rank.host, shlex.join(command)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
            )
            assert self._ssh.stdin and self._ssh.stdout
            reading, writing = map(self._resources.enter_context, (self._ssh.stdout, self._ssh.stdin))
            return reading.fileno(), writing.fileno()
        peer = self._resources.enter_context(socket.socket(socket.AF_UNIX))
        try:
            peer.connect(rank.socket)
        except OSError as error:
            self._resources.close()
            raise SetupError(f"Rank {rank.number} no longer waits for a debugger: {error.strerror}.") from None
        return peer.fileno(), peer.fileno()

    async def start(self, keys: Message) -> None:
        """Starts a session in the rank's adapter, and returns when its program runs."""
        self._session.tasks.start_soon(self._serve)
        client = self._session.outbox.client.wire()
        await self._upstream.request("initialize", {**client, "adapterID": "cuda-dap"})
        await self._upstream.request("launch", keys)

    def forward(self, request: Message) -> None:
        arguments = request.get("arguments")
        if request["command"] == "cancel" and isinstance(arguments, dict):
            upstream_seqs = [
                seq for seq, waiting in self._waiting.items() if waiting["seq"] == arguments.get("requestId")
            ]
            arguments = {"requestId": upstream_seqs[0]} if upstream_seqs else {}
        seq = self._upstream.send({"type": "request", "command": request["command"], "arguments": arguments})
        self._waiting[seq] = request

    async def _serve(self) -> None:
        try:
            with self._resources:
                async with self._tasks:
                    self._tasks.start_soon(self._upstream.writer.serve)
                    cause = "was ended from outside."
                    try:
                        await self._upstream.receive(self._on_message, lambda text: None)
                    except FramingError as error:
                        cause = f"can't be reached. Does the shell there print something at login? {error}"
                    self._session.outbox.output(f"Rank {self._rank.number} {cause}\n", "stderr")
                    self._tasks.cancel_scope.cancel()
        finally:
            self.closed.set()
            for request in self._waiting.values():
                self._session.outbox.refuse(request, f"Rank {self._rank.number} has ended.")
            if self._ends_session:
                self._session.announce_end()
            if self._ssh:
                await end_family(self._ssh)

    def hang_up(self) -> None:
        self._tasks.cancel_scope.cancel()

    def _on_message(self, message: Message) -> None:
        message = {key: value for key, value in message.items() if key != "seq"}
        if message.get("event") == "terminated":
            self.hang_up()  # The launcher waits for the rank, which waits for us to leave.
        elif message["type"] == "event" and (self._ends_session or message["event"] != "exited"):
            self._session.outbox.connection.send(message)
        elif request := self._waiting.pop(message.get("request_seq", 0), None):
            self._session.outbox.connection.send({**message, "request_seq": request["seq"]})
