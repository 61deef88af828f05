"""A DAP client of an adapter process, for `cuda-dap run`, the demo and the benchmarks."""

import math
import subprocess
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager

import anyio

from cuda_dap.protocol.connection import Connection, RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.system.children import end_family, wait_for_exit
from cuda_dap.system.errors import first_cause


class Client:
    """Sends requests to an adapter, and queues its events until `event` asks for them."""

    def __init__(self, connection: Connection, pid: int, on_output: Callable[[Message], None]) -> None:
        self.request = connection.request
        self.pid = pid
        self._connection = connection
        self._on_output = on_output
        self._event_sender, self._events = anyio.create_memory_object_stream[Message](math.inf)

    async def serve(self) -> None:
        with self._event_sender:
            await self._connection.receive(self._on_message, lambda text: None)

    async def event(self, *names: str) -> Message:
        """Waits for the next event with one of these names, and returns it. Other events before it are dropped."""
        async for event in self._events:
            if event["event"] in names:
                return event
        raise RequestFailed(f"The adapter ended before it sent `{names[0]}`.")

    async def launch(
        self,
        config: Message,
        breakpoints: dict[str, list[Message]] | None = None,
        configure: Callable[[], Awaitable[None]] | None = None,
    ) -> None:
        """Starts the program. `configure` may send more requests just before that."""
        await self.request("initialize", {"adapterID": "cuda-dap", "linesStartAt1": True, "pathFormat": "path"})
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.request, "launch", config)
                await self.event("initialized")
                for path, points in (breakpoints or {}).items():
                    await self.request("setBreakpoints", {"source": {"path": path}, "breakpoints": points})
                if configure:
                    await configure()
                await self.request("configurationDone")
        except Exception as error:
            raise first_cause(error) from None

    def close(self) -> None:
        self._events.close()

    def _on_message(self, message: Message) -> None:
        if message.get("event") == "output":
            self._on_output(message["body"])
        elif message.get("type") == "event":
            self._event_sender.send_nowait(message)


@asynccontextmanager
async def open_client(
    command: Sequence[str], on_output: Callable[[Message], None] = lambda body: None, pass_fds: Sequence[int] = ()
) -> AsyncIterator[Client]:
    """Starts an adapter and yields a client of it. The adapter and its child processes end with the block."""
    pipe = subprocess.PIPE
    # In a session of its own, it doesn't get the terminal's Ctrl+C.
    with subprocess.Popen(
        command, bufsize=0, stdin=pipe, stdout=pipe, pass_fds=pass_fds, start_new_session=True
    ) as process:
        assert process.stdin and process.stdout
        connection = Connection(process.stdout.fileno(), process.stdin.fileno())
        client = Client(connection, process.pid, on_output)
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(connection.writer.serve)
                tasks.start_soon(client.serve)
                yield client
                with anyio.move_on_after(5):
                    await client.request("disconnect", {"terminateDebuggee": True})
                    await wait_for_exit(process, 2)
                tasks.cancel_scope.cancel()
        except Exception as error:
            raise first_cause(error) from None
        finally:
            client.close()
            await end_family(process, grace=2)
