"""Debugs child processes for a client that has no child sessions.

Each child gets an adapter of which we are the client. When one stops, our own client is shown that stop, and its
requests go there until it continues. Other stops, the parent's too, wait their turn.
"""

import subprocess
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

import anyio
from anyio.abc import TaskGroup

from cuda_dap.adapter.session import Session
from cuda_dap.protocol.connection import Connection, RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.system.children import end_family
from cuda_dap.system.errors import first_cause

_POLL_SECONDS = 0.05
_EXIT_SECONDS = 1.0
_FOR_THE_PARENT = ("disconnect", "terminate", "restart", "launch", "attach", "configurationDone", "cancel")
_SETTING_BREAKPOINTS = ("setBreakpoints", "setFunctionBreakpoints", "setExceptionBreakpoints")
_EVENTS_OF_A_STOP = ("stopped", "continued", "invalidated", "cuda/focusChanged")


class _Child:
    """The connection to one child's adapter."""

    def __init__(self, name: str, connection: Connection) -> None:
        self.name = name
        self.connection = connection
        self.initialized = anyio.Event()
        self.thread = 0  # The one that stopped last.
        self.is_continuing = False  # Its next stop may come before we have let go of this one, and must queue too.


class HiddenSessions:
    """The children's adapters, and which of them the client is looking at."""

    def __init__(self, session: Session, parent_is_stopped: Callable[[], bool]) -> None:
        self._session = session
        self._parent_is_stopped = parent_is_stopped
        self._children: list[_Child] = []
        self._scopes: list[anyio.CancelScope] = []
        self._shown: _Child | None = None
        self._holding_events = ExitStack()

    def close(self) -> None:
        self._release()
        for scope in self._scopes:
            scope.cancel()

    def takes(self, command: str) -> bool:
        return bool(self._shown) and command not in (*_FOR_THE_PARENT, *_SETTING_BREAKPOINTS)

    async def forward(self, command: str, arguments: Message) -> Message:
        assert self._shown
        child = self._shown
        if command != "continue":
            return await child.connection.request(command, arguments)
        child.is_continuing = True
        try:
            body = await child.connection.request(command, arguments)
        except RequestFailed:
            child.is_continuing = False
            raise
        self._session.after_response(lambda: self._release() if self._shown is child else None)
        return body

    async def share_breakpoints(self, command: str, arguments: Message) -> None:
        """Sets breakpoints in every child too, and remembers them for those to come."""
        if command in _SETTING_BREAKPOINTS:
            self._session.breakpoints.requests[command, str(arguments.get("source", {}).get("path"))] = arguments
            for child in list(self._children):
                with suppress(RequestFailed):
                    await child.connection.request(command, arguments)

    async def serve(self, keys: Message) -> None:
        """Runs one child's session to its end. Raises RequestFailed if it doesn't start."""
        command, pipe = [sys.executable, "-m", "cuda_dap"], subprocess.PIPE
        # In the user's folder, Python would import the user's modules in place of the standard library's.
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd="/", start_new_session=True) as process:
            assert process.stdin and process.stdout
            trace = self._session.outbox.connection.trace
            child = _Child(keys["name"], Connection(process.stdout.fileno(), process.stdin.fileno(), trace, "child"))
            try:
                await self._talk_to(child, keys)
            except Exception as error:
                raise first_cause(error) from None
            finally:
                self._forget(child)
                await end_family(process, _EXIT_SECONDS)

    async def _talk_to(self, child: _Child, keys: Message) -> None:
        async with anyio.create_task_group() as tasks:
            self._scopes.append(tasks.cancel_scope)
            tasks.start_soon(child.connection.writer.serve)
            tasks.start_soon(self._attach, child, keys, tasks)
            await child.connection.receive(lambda message: self._on_message(child, message, tasks), lambda text: None)
            tasks.cancel_scope.cancel()

    async def _attach(self, child: _Child, keys: Message, tasks: TaskGroup) -> None:
        request = child.connection.request
        await request("initialize", {**self._session.outbox.client.wire(), "adapterID": "cuda-dap"})
        tasks.start_soon(request, "attach", keys)
        await child.initialized.wait()
        self._children.append(child)
        for (command, _), arguments in list(self._session.breakpoints.requests.items()):
            await request(command, arguments)
        await request("configurationDone")

    def _on_message(self, child: _Child, message: Message, tasks: TaskGroup) -> None:
        name, body = message.get("event"), message.get("body") or {}
        body.pop("hitBreakpointIds", None)  # They are that adapter's own.
        if name == "initialized":
            child.initialized.set()
        elif name == "terminated":
            tasks.cancel_scope.cancel()
        elif name == "output":
            self._session.outbox.output(f"[{child.name}] {body.get('output', '')}", body.get("category", "console"))
        elif name in _EVENTS_OF_A_STOP and self._shown is child and not child.is_continuing:
            self._pass_on(child, name, body)
        elif name == "stopped":
            tasks.start_soon(self._show_in_turn, child, body)

    async def _show_in_turn(self, child: _Child, stop: Message) -> None:
        while self._shown or self._parent_is_stopped():
            await anyio.sleep(_POLL_SECONDS)
        self._shown, child.is_continuing = child, False
        self._holding_events.enter_context(self._session.outbox.holding_events())
        self._session.outbox.output(f"This stop is in {child.name}. Other processes run on.\n")
        self._pass_on(child, "stopped", stop)

    def _pass_on(self, child: _Child, name: str, body: Message) -> None:
        """An event waits for the answers that came before it, which other tasks have yet to pass on."""
        child.thread = body.get("threadId", child.thread)
        self._session.after_response(lambda: self._session.outbox.connection.send_event(name, body))

    def _forget(self, child: _Child) -> None:
        if child in self._children:
            self._children.remove(child)
        if self._shown is child:
            resumed = {"threadId": child.thread, "allThreadsContinued": True}
            self._session.outbox.connection.send_event("continued", resumed)
            self._release()

    def _release(self) -> None:
        self._shown = None
        self._holding_events.close()
