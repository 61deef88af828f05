"""Everything that the adapter sends to its client."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import anyio
from anyio.abc import TaskGroup

from cuda_dap.protocol.connection import Connection
from cuda_dap.protocol.framing import Message
from cuda_dap.protocol.requests import InitializeArguments

_QUIET_SECONDS = 0.5
_UPDATE_SECONDS = 0.25


class _Progress:
    """The state of a long operation: its title, its latest message, and whether it has finished."""

    def __init__(self, title: str, is_cancellable: bool) -> None:
        self.title = title
        self.is_cancellable = is_cancellable
        self.message = ""
        self.finished = anyio.Event()

    def report(self, message: str) -> None:
        self.message = message


class Outbox:
    """Sends responses, events and progress, in the forms that this client can take."""

    def __init__(self, connection: Connection, tasks: TaskGroup) -> None:
        self.connection = connection
        self.client = InitializeArguments()
        self.cancellable: dict[str, Callable[[], None]] = {}  # By the id of its progress, what cancels some work.
        self.repeats_next_stop = False  # Helix 25.07 selects a thread only from a session's second stop on.
        self._tasks = tasks
        self._holds = 0
        self._held: list[tuple[str, Message | None]] = []
        self._progress_ids = itertools.count(1)

    def respond(self, request: Message, body: Message | None) -> None:
        outcome: Message = {"success": True}
        if body is not None:
            outcome["body"] = body
        self._send_response(request, outcome)

    def refuse(self, request: Message, message: str, show_user: bool = False) -> None:
        # Clients replace `{name}` in the format by a variable. So a text with braces must itself be a variable.
        error = {"id": 1, "format": "{reason}", "variables": {"reason": message}, "showUser": show_user}
        if "{" not in message:
            error = {"id": 1, "format": message, "showUser": show_user}
        self._send_response(request, {"success": False, "message": message, "body": {"error": error}})

    def _send_response(self, request: Message, outcome: Message) -> None:
        command = request.get("command")
        head = {
            "type": "response",
            "request_seq": request["seq"],
            "command": command if isinstance(command, str) else "",
        }
        self.connection.send({**head, **outcome})

    def event(self, name: str, body: Message | None = None) -> None:
        if name == "stopped" and body and self.repeats_next_stop:
            self.repeats_next_stop = False
            self.event(name, body)
            self.event("continued", {"threadId": body["threadId"], "allThreadsContinued": True})
        if self._holds:
            self._held.append((name, body))
        else:
            self.connection.send_event(name, body)

    def output(self, text: str, category: str = "console") -> None:
        if text:
            self.connection.send_event("output", {"category": category, "output": text})

    @contextmanager
    def holding_events(self) -> Iterator[None]:
        """Delays events until the block ends, so that a response can go first. Output and progress are not delayed."""
        self._holds += 1
        try:
            yield
        finally:
            self._holds -= 1
            while self._held and not self._holds:
                self.connection.send_event(*self._held.pop(0))

    @contextmanager
    def progress(self, title: str, cancel: Callable[[], None] | None = None) -> Iterator[Callable[[str], None]]:
        """Shows progress, unless the work ends quickly. A client without a display for it gets a console line."""
        work, id = _Progress(title, bool(cancel)), f"cuda-dap-{next(self._progress_ids)}"
        self._tasks.start_soon(self._show_progress, work, id)
        if cancel:
            self.cancellable[id] = cancel
        try:
            yield work.report
        finally:
            self.cancellable.pop(id, None)
            work.finished.set()

    async def _show_progress(self, work: _Progress, id: str) -> None:
        with anyio.move_on_after(_QUIET_SECONDS):
            return await work.finished.wait()
        shown = work.message
        if not self.client.supports_progress_reporting:
            return self.output(f"{work.title} ({shown})...\n" if shown else f"{work.title}...\n")
        progress_id = {"progressId": id}
        start = {**progress_id, "title": work.title, "message": shown, "cancellable": work.is_cancellable}
        self.connection.send_event("progressStart", start)
        while not work.finished.is_set():
            with anyio.move_on_after(_UPDATE_SECONDS):
                await work.finished.wait()
            if work.message != shown:
                shown = work.message
                self.connection.send_event("progressUpdate", {**progress_id, "message": shown})
        self.connection.send_event("progressEnd", progress_id)
