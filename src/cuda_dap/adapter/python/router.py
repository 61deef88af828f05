"""Sends each request to the debugger that it is for, debugpy or cuda-gdb, and merges their threads."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio

from cuda_dap.adapter.python import native_stops
from cuda_dap.adapter.python.arrays import PythonArrays
from cuda_dap.adapter.python.breakpoints import PythonBreakpoints
from cuda_dap.adapter.python.debugpy_side import FROZEN_MESSAGE, DebugpySide, agent_call
from cuda_dap.adapter.python.frozen_stacks import FrozenStacks
from cuda_dap.adapter.python.hidden_sessions import HiddenSessions
from cuda_dap.adapter.python.ids import SOURCE_OFFSET, THREAD_OFFSET, PythonIds, is_python_thread
from cuda_dap.adapter.python.startup import Startup
from cuda_dap.adapter.session import Session
from cuda_dap.adapter.threads import FIRST_GPU_ID
from cuda_dap.debugger.control.intents import Intent
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.stop import Stop
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.protocol.responses import ExceptionInfoBody
from cuda_dap.python.expressions import has_effects, try_first
from cuda_dap.python.link import Link
from cuda_dap.system import scratch
from cuda_dap.system.errors import CudaDapError

Native = Callable[[], Awaitable[Message | None]]

_PAUSE_SECONDS = 1.5
_RESUMING = ("continue", "next", "stepIn", "stepOut")
_FRAME_IS_OPTIONAL = ("evaluate", "completions", "setExpression", "cuda/array")


class Python:
    """The Python side of a session. After an attach there is no link to debugpy, and only stacks can be read."""

    def __init__(self, session: Session, debugger: Debugger) -> None:
        has_debugpy = debugger.plan.kind == "launch" or debugger.plan.is_child
        self.link = Link(session.outbox.connection.trace, self._on_event) if has_debugpy else None
        self.breakpoints = PythonBreakpoints(session, self.link, debugger.config) if self.link else None
        self.stop: Message | None = None  # The `stopped` event, for as long as debugpy is at a stop.
        self._session = session
        self._debugger = debugger
        self._debugpy = DebugpySide(session, self.link)
        self._hidden = HiddenSessions(session, lambda: bool(self.stop or session.shown))
        debugger.resources.callback(self._hidden.close)
        folder = debugger.resources.enter_context(scratch.folder(scratch.FOR_SOCKETS))
        self.startup = None
        if self.link and self.breakpoints:
            self.startup = Startup(
                session, debugger, self.link, self.breakpoints, self._hidden, folder, self._threads_known
            )
        self._arrays = PythonArrays(session, debugger, self._debugpy, folder)
        self._threads: dict[int, str] = {} if self.link else {1: "MainThread"}
        self._ids = PythonIds(session)
        self._frozen_stacks = FrozenStacks(session)
        self._agents_reason: Message = {}  # Why the next stop happens, if it is the agent that makes it.
        self._is_agents_stop = False
        self._stopped = anyio.Event()
        self._passes_stops = False

    def _threads_known(self, threads: dict[int, str]) -> None:
        self._threads = threads

    async def approves(self, stop: Stop, intent: Intent) -> bool:
        await native_stops.add_launching_line(stop)
        pending_call = self.startup and not self.stop and self.startup.step_end
        return not (pending_call and await native_stops.end_step_in_python(stop, intent, pending_call))

    def native_stopped(self) -> None:
        self._frozen_stacks.frames.clear()
        self._debugpy.give_up_requests()
        if self.stop:
            self._announce_resume()

    def native_resumed(self) -> None:
        """Shows Python's own stop again, if it was at one while cuda-gdb held the process."""
        if self.breakpoints:
            if not self.stop:
                self._stopped = anyio.Event()
            self._session.tasks.start_soon(self.breakpoints.send_unsent, self._stopped)
        if self.stop:
            self._announce_resume()
            self._session.outbox.event("stopped", self.stop)

    def is_stopped(self) -> bool:
        return self.stop is not None

    def pass_stops(self) -> None:
        """Lets Python run on, now and at every later stop, because the program has been asked to end."""
        self._passes_stops = True
        if self.stop:
            self._announce_resume()
            self._resume("continue", {"threadId": self._stopped_thread() - THREAD_OFFSET})

    def explain_end(self) -> str | None:
        if self.link and not self.link.connected.is_set():
            return f"debugpy did not start in {self._debugger.plan.program}; the program's output says why."
        return None

    async def route(self, command: str, arguments: Message, native: Native) -> Message | None:
        """Answers a request through debugpy, or through `native` if it is for cuda-gdb."""
        if self._hidden.takes(command):
            return await self._hidden.forward(command, arguments)
        await self._hidden.share_breakpoints(command, arguments)
        if command == "threads":
            return await self._list_threads(native)
        if self._session.shown:
            if (answer := await self._answer_at_native_stop(command, arguments)) is not None:
                return answer
        elif command == "pause" and self.link:
            self._session.tasks.start_soon(self.pause, self.link)
            return None
        if self._is_for_debugpy(command, arguments):
            return await self._forward(command, arguments)
        return await native()

    async def _answer_at_native_stop(self, command: str, arguments: Message) -> Message | None:
        """Answers what can be known of Python from outside. Returns None for any other request."""
        if command == "stackTrace" and is_python_thread(arguments.get("threadId")):
            name = self._threads.get(arguments["threadId"] - THREAD_OFFSET, "")
            return await self._frozen_stacks.stack_trace(name, arguments)
        if arguments.get("frameId") not in self._frozen_stacks.frames:
            return None
        if command == "evaluate":
            return await self._frozen_stacks.evaluate(arguments["frameId"], str(arguments.get("expression", "")))
        if command != "scopes":
            raise CudaDapError(FROZEN_MESSAGE)
        return self._frozen_stacks.scopes(arguments["frameId"])

    def _is_for_debugpy(self, command: str, arguments: Message) -> bool:
        at_python_stop = bool(self.stop) and not self._session.shown
        if command == "continue":
            return at_python_stop
        if command == "evaluate" and str(arguments.get("expression")).lstrip().startswith(("`", "-exec ")):
            return False
        if command == "source":
            return bool(arguments.get("sourceReference", 0) >= SOURCE_OFFSET)
        if command in _FRAME_IS_OPTIONAL and not arguments.get("frameId"):
            return at_python_stop
        is_about_python = is_python_thread(arguments.get("threadId")) or self._ids.are_used_in(arguments)
        return is_about_python or self._arrays.has_children(arguments)

    async def _list_threads(self, native: Native) -> Message:
        """Lists GPU threads, Python's threads and host threads, in that order.

        A framework starts dozens of host threads, so those are listed only at a native stop, where they can be
        inspected.
        """
        if self.stop and not self._session.shown:
            with suppress(CudaDapError):
                self._threads |= {t["id"]: t["name"] for t in (await self._debugpy.ask("threads", {}))["threads"]}
        python_threads = [{"id": id + THREAD_OFFSET, "name": f"Python {name}"} for id, name in self._threads.items()]
        native_threads = (await native() or {})["threads"] if self._session.shown or not python_threads else []
        on_gpu = [thread for thread in native_threads if thread["id"] >= FIRST_GPU_ID]
        return {"threads": [*on_gpu, *python_threads, *native_threads[len(on_gpu) :]]}

    async def _forward(self, command: str, arguments: Message) -> Message | None:
        frame = self._ids.frame_of(arguments)
        asked = await self._checked_arguments(command, arguments, frame)
        if self._arrays.is_ours(command, asked):
            return await self._arrays.answer(command, asked, frame or await self._top_frame())
        if command == "dataBreakpointInfo":  # debugpy would never answer.
            return {"dataId": None, "description": "Python's variables can't be watched."}
        if command == "exceptionInfo" and self.stop and self._is_agents_stop:
            return ExceptionInfoBody.of(self.stop["description"], self.stop["text"]).wire()
        arguments = self._ids.for_debugpy(asked)
        if "threadId" in arguments:
            thread = arguments["threadId"] if is_python_thread(arguments["threadId"]) else self._stopped_thread()
            arguments["threadId"] = thread - THREAD_OFFSET
        if command == "source":
            arguments = {"sourceReference": arguments["sourceReference"] - SOURCE_OFFSET}
        if command in _RESUMING and not self._session.shown:
            return self._resume(command, arguments)
        body = dict(self._ids.for_client(await self._debugpy.ask(command, arguments), frame))
        await self._arrays.put_into_words(body, asked, frame)
        return body

    async def _top_frame(self) -> int | None:
        asked = {"threadId": self._stopped_thread() - THREAD_OFFSET, "levels": 1}
        return next((frame["id"] for frame in (await self._debugpy.ask("stackTrace", asked))["stackFrames"]), None)

    def _stopped_thread(self) -> int:
        if not self.stop:
            raise CudaDapError("Python is running. Pause it first.")
        return int(self.stop["threadId"])

    def _resume(self, command: str, arguments: Message) -> Message | None:
        stop, self.stop = self.stop, None
        if not (stop and self.link):
            raise CudaDapError("Python is running. Pause it first.")
        self._ids.clear()
        self._arrays.clear()
        # A kernel breakpoint may freeze debugpy before it answers, and the step has begun all the same.
        self._session.tasks.start_soon(self._send_resume, self.link, command, arguments, stop)
        return {"allThreadsContinued": True} if command == "continue" else None

    async def _send_resume(self, link: Link, command: str, arguments: Message, stop: Message) -> None:
        with suppress(RequestFailed):
            await link.request("evaluate", agent_call("forget_arrays"))
        try:
            await link.request(command, arguments)
        except RequestFailed as error:
            if link.is_open:
                self._session.outbox.output(f"debugpy refused `{command}`: {error}\n", "stderr")
                self._on_event("stopped", {**stop, "threadId": stop["threadId"] - THREAD_OFFSET})

    async def _checked_arguments(self, command: str, arguments: Message, frame: int | None) -> Message:
        """Returns the arguments to forward, or raises for a request that debugpy would get wrong.

        debugpy runs the calls in any hover, and answers a failed assignment with success.
        """
        if arguments.get("context") == "hover" and has_effects(str(arguments.get("expression"))):
            raise CudaDapError("A hover calls no functions. Use a watch or the console.")
        if command not in ("setVariable", "setExpression"):
            return arguments
        trial, value = try_first(str(arguments.get("value")))
        await self._debugpy.ask("evaluate", {"expression": trial, "frameId": frame, "context": "watch"})
        return {**arguments, "value": value}

    async def pause(self, link: Link) -> None:
        """Pauses in a running kernel if there is one, or else in Python, or natively if Python doesn't answer."""
        execution = self._debugger.execution

        async def pause_if_kernel_runs(snapshot: Snapshot) -> None:
            if await grid.kernels(snapshot):
                execution.pause()

        with suppress(CudaDapError):
            if self._debugger.debuggee.uses_cuda:
                await execution.peek(pause_if_kernel_runs)
            if not (execution.pause_requested or execution.stop or self.stop):
                self._stopped = anyio.Event()
                with anyio.move_on_after(_PAUSE_SECONDS):
                    await link.request("pause", {"threadId": "*"})
                    return await self._stopped.wait()
                if self._debugger.debuggee.pid:
                    execution.pause()

    def _on_event(self, name: str, body: Message) -> None:
        outbox = self._session.outbox
        if name == "stopped" and not self.stop:
            self._on_stop(body)
        elif name == "cudaDapStop":
            self._agents_reason = body
        elif name == "cudaDapTensorLayout":
            self._frozen_stacks.tensor_layout = body
        elif name == "thread" and body["reason"] == "exited":
            self._threads.pop(body["threadId"], None)
        elif name == "output" and body.get("category") != "telemetry":
            outbox.output(body.get("output", ""), body.get("category", "console"))
        elif name == "breakpoint" and self.breakpoints:
            self.breakpoints.changed(body["breakpoint"])

    def _on_stop(self, body: Message) -> None:
        reason, self._agents_reason = self._agents_reason, {}
        self._is_agents_stop = "text" in reason
        self._threads.setdefault(body["threadId"], f"thread {body['threadId']}")
        self.stop = reason or {key: body[key] for key in ("reason", "description", "text") if body.get(key)}
        self.stop |= {"threadId": body["threadId"] + THREAD_OFFSET, "allThreadsStopped": True}
        self._stopped.set()
        if self._passes_stops:
            self._resume("continue", {"threadId": body["threadId"]})
            return
        self._debugger.target.flush_output()
        if self._is_agents_stop:
            self._debugger.checks.operator_stops += 1
        if self._is_agents_stop and self._debugger.config.echo_stops:
            self._session.outbox.output(reason["text"] + "\n", "stderr")
        if not self._session.shown:
            self._session.outbox.event("stopped", self.stop)

    def _announce_resume(self) -> None:
        self._session.outbox.event("continued", {"threadId": self._stopped_thread(), "allThreadsContinued": True})
