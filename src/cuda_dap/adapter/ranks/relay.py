"""Passes a session on to the adapter that runs inside one rank of a job."""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, suppress
from typing import BinaryIO

import anyio

from cuda_dap.adapter.session import Session
from cuda_dap.protocol.connection import Connection, RequestFailed
from cuda_dap.protocol.framing import FramingError, Message
from cuda_dap.protocol.model import Model
from cuda_dap.system.children import end_family, wait_for_exit
from cuda_dap.system.errors import SetupError

_CARRIER_SECONDS = 3


class Rank(Model):
    """Where a rank waits for its session: a Unix socket, which srun or ssh reaches on another node."""

    number: int
    host: str
    socket: str
    slurm_job: str | None = None
    slurm_node: str | None = None

    def command_to_reach(self) -> list[str]:
        """Most clusters allow no ssh to their compute nodes, but another step of one's own job runs there."""
        connect = [sys.executable, "-m", "cuda_dap.cli.rank", "connect", self.socket]
        if not (self.slurm_job and shutil.which("srun")):
            return ["ssh", "-T", "-o", "BatchMode=yes", "--", self.host, shlex.join(connect)]
        step = [f"--jobid={self.slurm_job}", "--overlap", "-N1", "-n1", f"--nodelist={self.slurm_node}"]
        return ["srun", *step, "--unbuffered", "--mpi=none", "--chdir=/", *connect]


class Relay:
    """The connection to one rank's adapter. It forwards requests there, and responses and events back."""

    def __init__(self, session: Session, rank: Rank, ends_session: bool) -> None:
        self.closed = anyio.Event()
        self._session = session
        self._rank = rank
        self._ends_session = ends_session
        self._resources = ExitStack()
        self._carrier: subprocess.Popen[bytes] | None = None  # srun or ssh, for a rank on another node.
        self._carriers_errors: BinaryIO | None = None
        self._failure = ""
        self._has_answered = False
        self._tasks = anyio.create_task_group()
        self._waiting: dict[int, Message] = {}  # The client's unanswered requests, by their `seq` towards the rank.
        self._upstream = Connection(*self._connect(), session.outbox.connection.trace, "rank")

    def _connect(self) -> tuple[int, int]:
        rank = self._rank
        if rank.host != socket.gethostname():
            self._carriers_errors = self._resources.enter_context(open(os.memfd_create("cuda-dap"), "w+b"))  # noqa: SIM115
            command, pipe = rank.command_to_reach(), subprocess.PIPE
            try:
                self._carrier = subprocess.Popen(
                    command, stdin=pipe, stdout=pipe, stderr=self._carriers_errors, env=_without_srun_options()
                )
            except OSError as error:
                self._resources.close()
                raise SetupError(
                    f"Rank {rank.number} is on {rank.host}, and {command[0]} can't be run: {error.strerror}."
                ) from None
            assert self._carrier.stdin and self._carrier.stdout
            reading, writing = map(self._resources.enter_context, (self._carrier.stdout, self._carrier.stdin))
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
        try:
            await self._upstream.request("initialize", {**client, "adapterID": "cuda-dap"})
        except RequestFailed:
            await self.closed.wait()
            raise SetupError(self._failure) from None
        self._has_answered = True
        await self._upstream.request("launch", keys)

    @property
    def is_open(self) -> bool:
        return self._has_answered and not self.closed.is_set()

    async def terminate(self) -> None:
        """Has the rank's adapter end its program, and waits for that."""
        with suppress(RequestFailed):
            await self._upstream.request("terminate", {})
        await self.closed.wait()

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
                    try:
                        await self._upstream.receive(self._on_message, lambda text: None)
                        cause = await self._why_it_ended()
                    except FramingError as error:
                        cause = f"can't be reached. Does the shell there print something at login? {error}"
                    self._failure = f"Rank {self._rank.number} {cause}"
                    self._session.outbox.output(f"{self._failure}\n", "stderr")
                    self._tasks.cancel_scope.cancel()
        finally:
            self.closed.set()
            for request in self._waiting.values():
                self._session.outbox.refuse(request, f"Rank {self._rank.number} has ended.")
            if self._ends_session:
                self._session.announce_end()
            if self._carrier:
                await _end_carrier(self._carrier)

    async def _why_it_ended(self) -> str:
        if not (self._carrier and self._carriers_errors):
            return "was ended from outside."
        await wait_for_exit(self._carrier, 1)
        said = os.pread(self._carriers_errors.fileno(), 2000, 0).decode(errors="replace").strip()
        what = "was ended from outside" if self._has_answered else f"on {self._rank.host} can't be reached"
        return f"{what}. {self._rank.command_to_reach()[0]} says: {said}" if said else f"{what}."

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


async def _end_carrier(carrier: subprocess.Popen[bytes]) -> None:
    """Gives srun or ssh time to pass on the end of its input, and then time to act on a SIGTERM.

    A killed srun can leave its task connected to the rank. The rank would wait for ever, and the job with it.
    """
    with anyio.CancelScope(shield=True):
        await wait_for_exit(carrier, _CARRIER_SECONDS)
        await end_family(carrier, _CARRIER_SECONDS)


def _without_srun_options() -> dict[str, str]:
    """srun takes options from its environment, where those of the user's job or step would misplace or label ours."""
    kept = ("SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SLURM_CLUSTERS")
    return {
        name: value for name, value in os.environ.items() if name in kept or not name.startswith(("SLURM_", "SRUN_"))
    }
