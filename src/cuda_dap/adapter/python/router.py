"""Joins debugpy to the session: one thread list, one space of ids, and each request to the debugger that owns it."""

import os
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import anyio

from cuda_dap.adapter.python.breakpoints import PythonBreakpoints
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.debugger.state import grid
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.python.expressions import has_effects, try_first
from cuda_dap.python.link import Link
from cuda_dap.python.stacks import PythonFrame, read_stacks
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views.tree import Node, fixed

if TYPE_CHECKING:
    from cuda_dap.adapter.session import Session

Native = Callable[[], Awaitable[Message | None]]

_THREAD_OFFSET = 500_000  # Between the ids of host threads and those of GPU threads.
_SOURCE_OFFSET = 1_000_000
_PAUSE_SECONDS = 1.5
_RESUMING = ("continue", "next", "stepIn", "stepOut")
_FRAMELESS = ("evaluate", "completions", "setExpression")
_HELD = "cuda-gdb holds the whole process, so Python can't answer. Continue to a Python stop first."


class Python:
    """Without a link, as after an attach, it offers only the stacks that py-spy reads."""

    def __init__(self, session: "Session", debugger: Debugger, linked: bool) -> None:
        self.link = Link(session.outbox.connection.trace, self._on_event) if linked else None
        self.breakpoints = PythonBreakpoints(session, self.link) if self.link else None
        self.stop: Message | None = None
        self._session = session
        self._debugger = debugger
        self._threads: dict[int, str] = {} if linked else {1: "MainThread"}
        self._theirs: dict[int, int] = {}
        self._frame_of: dict[int, int | None] = {}
        self._spied: dict[int, PythonFrame] = {}
        self._asking: set[anyio.CancelScope] = set()
        self._stopped = anyio.Event()

    async def serve(self) -> None:
        if self.link:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self.link.serve)
                await self.link.connected.wait()
                with suppress(RequestFailed):  # The program's end tells the rest.
                    await self._configure(self.link)

    async def _configure(self, link: Link) -> None:
        assert self.breakpoints
        config, client = self._debugger.config, self._session.outbox.client
        await link.request("initialize", {**client.wire(), "adapterID": "debugpy", "supportsInvalidatedEvent": False})
        options = {"justMyCode": config.just_my_code, "stopOnEntry": config.stop_at_entry, "showReturnValue": True}
        await link.request("launch", {**options, "program": config.program, "cwd": config.folder})
        # By default, a condition that raises counts as false, and a mistyped name isn't even reported.
        loud: Message = {"skipSuspendOnBreakpointException": [], "skipPrintBreakpointException": []}
        await link.request("setDebuggerProperty", loud)
        await self.breakpoints.send_all()
        await link.request("configurationDone")
        for thread in (await link.request("threads")).get("threads", ()):
            self._threads[thread["id"]] = thread["name"]

    def native_stopped(self) -> None:
        self._spied.clear()
        for scope in self._asking:
            scope.cancel()
        if self.stop:
            self._announce_resume()

    def native_resumed(self) -> None:
        """Python may have been at a stop of its own all along."""
        if self.breakpoints:
            self._stopped = self._stopped if self.stop else anyio.Event()
            self._session.tasks.start_soon(self.breakpoints.catch_up, self._stopped)
        if self.stop:
            self._announce_resume()
            self._session.outbox.event("stopped", self.stop)

    def explain_end(self) -> str | None:
        if self.link and not self.link.connected.is_set():
            return f"debugpy did not start in {self._debugger.plan.program}; the program's output says why."
        return None

    async def route(self, command: str, arguments: Message, native: Native) -> Message | None:
        held = self._session.shown is not None
        is_python_thread = self._is_python_thread(arguments.get("threadId"))
        if command == "threads":
            return await self._list_threads(native)
        if command == "pause" and self.link and not held:
            self._session.tasks.start_soon(self._pause, self.link)
            return None
        if command == "continue" and (held or not self.stop):
            return await native()
        if command == "stackTrace" and is_python_thread and held:
            return await self._spy(arguments)
        if command == "scopes" and held and (frame := self._spied.get(arguments.get("frameId", 0))):
            reference = self._session.handles.publish(fixed(*(Node(*pair) for pair in frame.locals.items())))
            return {"scopes": [{"name": "Locals", "variablesReference": reference, "expensive": False}]}
        ids = [arguments.get(key) for key in ("frameId", "variablesReference")]
        if held and arguments.get("frameId") in self._spied:
            raise CudaDapError(_HELD)
        ours = is_python_thread or any(id in self._theirs for id in ids) or command == "continue"
        ours |= command in _FRAMELESS and not held and not any(ids) and bool(self.stop)
        ours |= command == "source" and arguments.get("sourceReference", 0) >= _SOURCE_OFFSET
        if command == "evaluate" and str(arguments.get("expression")).lstrip().startswith(("`", "-exec ")):
            ours = False
        return await self._forward(command, arguments) if ours else await native()

    def _is_python_thread(self, id: object) -> bool:
        return isinstance(id, int) and _THREAD_OFFSET < id < 2 * _THREAD_OFFSET

    async def _list_threads(self, native: Native) -> Message:
        """A framework's dozens of native threads are listed only while they can be looked at."""
        if self.stop and not self._session.shown:
            with suppress(CudaDapError):
                self._threads |= {t["id"]: t["name"] for t in (await self._ask("threads", {}))["threads"]}
        own = [{"id": id + _THREAD_OFFSET, "name": f"Python {name}"} for id, name in self._threads.items()]
        others = (await native() or {})["threads"] if self._session.shown or not own else []
        on_gpu = [thread for thread in others if thread["id"] >= 2 * _THREAD_OFFSET]
        return {"threads": [*on_gpu, *own, *others[len(on_gpu) :]]}

    async def _ask(self, command: str, arguments: Message) -> Message:
        if self.link and not self._session.shown:
            with anyio.CancelScope() as scope:
                self._asking.add(scope)
                try:
                    return await self.link.request(command, arguments)
                finally:
                    self._asking.discard(scope)
        raise CudaDapError(_HELD if self.link else "After an attach, Python's stack can be read but not debugged.")

    async def _forward(self, command: str, arguments: Message) -> Message | None:
        theirs = {key: self._theirs[arguments[key]] for key in ("frameId", "variablesReference") if arguments.get(key)}
        if "threadId" in arguments:
            thread = arguments["threadId"]
            theirs["threadId"] = (
                thread if self._is_python_thread(thread) else (self.stop or {})["threadId"]
            ) - _THREAD_OFFSET
        frame = theirs.get("frameId") or self._frame_of.get(arguments.get("variablesReference", 0))
        arguments = await self._checked(command, arguments, frame)
        if command == "source":
            arguments = {"sourceReference": arguments["sourceReference"] - _SOURCE_OFFSET}
        if command not in _RESUMING or self._session.shown:
            answer = await self._ask(command, {**arguments, **theirs})
            return dict(self._translate(answer, command, frame))
        stop, self.stop = self.stop, None
        if not stop:
            raise CudaDapError("Python is running. Pause it first.")
        self._theirs.clear()
        self._frame_of.clear()
        assert self.link
        # A kernel breakpoint may freeze debugpy before it answers, and the step has begun all the same.
        self._session.tasks.start_soon(self._tell, self.link, command, {**arguments, **theirs}, stop)
        return {"allThreadsContinued": True} if command == "continue" else None

    async def _checked(self, command: str, arguments: Message, frame: int | None) -> Message:
        """debugpy runs any hover, and answers a failed assignment with success."""
        if arguments.get("context") == "hover" and has_effects(str(arguments.get("expression"))):
            raise CudaDapError("A hover calls no functions. Use a watch or the console.")
        if command not in ("setVariable", "setExpression"):
            return arguments
        trial, value = try_first(str(arguments.get("value")))
        await self._ask("evaluate", {"expression": trial, "frameId": frame, "context": "watch"})
        return {**arguments, "value": value}

    async def _tell(self, link: Link, command: str, arguments: Message, stop: Message) -> None:
        try:
            await link.request(command, arguments)
        except RequestFailed as error:
            if link.is_open:
                self._session.outbox.output(f"debugpy refused `{command}`: {error}\n", "stderr")
                self._on_event("stopped", {**stop, "threadId": stop["threadId"] - _THREAD_OFFSET})

    def _translate(self, value: Any, within: str, frame: int | None) -> Any:
        if isinstance(value, list):
            return [self._translate(item, within, frame) for item in value]
        if not isinstance(value, dict):
            return value
        translated = {key: self._translate(item, key, frame) for key, item in value.items() if item is not None}
        for key in ("variablesReference", "id" if within == "stackFrames" else ""):
            if value.get(key):
                translated[key] = self._session.new_handle()
                self._theirs[translated[key]], self._frame_of[translated[key]] = value[key], frame
        if value.get("sourceReference"):
            translated["sourceReference"] += _SOURCE_OFFSET
        elif within == "source" and value.get("path"):
            translated["path"] = self._session.sources.map.to_editor(value["path"])
        return translated

    async def _spy(self, arguments: Message) -> Message:
        snapshot, sources = self._session.handles.stop.snapshot, self._session.sources
        try:
            stacks = await snapshot.remember(read_stacks, lambda: read_stacks(self._debugger.debuggee.pid or 0))
        except CudaDapError as error:
            label = f"Python's stack can't be read while cuda-gdb holds the process: {error}"
            frame = {
                "id": self._session.new_handle(),
                "name": label,
                "line": 0,
                "column": 0,
                "presentationHint": "label",
            }
            return {"stackFrames": [frame], "totalFrames": 1}
        stack = stacks.get(self._threads.get(arguments["threadId"] - _THREAD_OFFSET, ""), [])
        start, frames = arguments.get("startFrame") or 0, []
        for spied in stack[start : start + (arguments.get("levels") or len(stack))]:
            self._spied[id := self._session.new_handle()] = spied
            place = {"line": sources.line_out(spied.line), "column": sources.first_column}
            source = {"source": sources.describe(spied.file).wire()} if os.path.isabs(spied.file) else {}
            frames.append({"id": id, "name": spied.function, **source, **place})
        return {"stackFrames": frames, "totalFrames": len(stack)}

    async def _pause(self, link: Link) -> None:
        """A running kernel is what a hung program waits for. Otherwise Python is, unless it is stuck in native code."""
        execution = self._debugger.execution

        async def look(snapshot: Snapshot) -> None:
            if await grid.kernels(snapshot):
                execution.pause()

        with suppress(CudaDapError):
            if self._debugger.debuggee.uses_cuda:
                await execution.peek(look)
            if not (execution.pausing or execution.stop or self.stop):
                self._stopped = anyio.Event()
                with anyio.move_on_after(_PAUSE_SECONDS):
                    await link.request("pause", {"threadId": "*"})
                    return await self._stopped.wait()
                execution.pause()

    def _on_event(self, name: str, body: Message) -> None:
        outbox = self._session.outbox
        if name == "stopped" and not self.stop:
            self._threads.setdefault(body["threadId"], f"thread {body['threadId']}")
            self.stop = {key: body[key] for key in ("reason", "description", "text") if body.get(key)}
            self.stop |= {"threadId": body["threadId"] + _THREAD_OFFSET, "allThreadsStopped": True}
            self._stopped.set()
            self._debugger.target.flush_output()
            if not self._session.shown:
                outbox.event("stopped", self.stop)
        elif name == "thread" and body["reason"] == "exited":
            self._threads.pop(body["threadId"], None)
        elif name == "output" and body.get("category") != "telemetry":
            outbox.output(body.get("output", ""), body.get("category", "console"))
        elif name == "breakpoint" and self.breakpoints:
            self.breakpoints.changed(body["breakpoint"])

    def _announce_resume(self) -> None:
        self._session.outbox.event(
            "continued", {"threadId": (self.stop or {})["threadId"], "allThreadsContinued": True}
        )
