"""The breakpoints that belong to debugpy. It can't answer before Python starts, or while cuda-gdb has stopped it."""

from contextlib import suppress

import anyio

from cuda_dap.adapter.python.debugpy_side import agent_call
from cuda_dap.adapter.session import Session
from cuda_dap.config.launch import Config
from cuda_dap.debugger.breakpoints.model import Breakpoint, Spec, Status
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.python.breakpoints import options
from cuda_dap.python.code_lines import CodeLines
from cuda_dap.python.link import Link
from cuda_dap.system.errors import CudaDapError

_WAIT_SECONDS = 0.5
_FILTERS = ("raised", "uncaught")


class PythonBreakpoints:
    """Keeps debugpy's breakpoints equal to the client's, and sends changes as soon as it can take them."""

    def __init__(self, session: Session, link: Link, config: Config) -> None:
        self._config = config
        self._session = session
        self._link = link
        self._files: dict[str, list[Breakpoint]] = {}
        self._by_debugpy_id: dict[int, Breakpoint] = {}
        self._configured = False
        self._unsent: set[str] = set()

    @property
    def checks_nan(self) -> bool:
        return "nan" in self._config.checks or "nan" in self._session.breakpoints.filters

    def all(self) -> list[Breakpoint]:
        return [point for points in self._files.values() for point in points]

    def get(self, id: int) -> Breakpoint | None:
        return next((point for point in self.all() if point.id == id), None)

    async def replace(self, path: str, specs: dict[int, Spec]) -> None:
        message = "Not bound yet: it binds when Python runs."
        if self._configured:
            message += " A line that runs right after you continue may be passed first."
        waiting = Status("pending", message)
        keeps_some = any(self.get(id) for id in specs)
        is_frozen = self._session.shown is not None  # At a native stop, debugpy can't answer.
        self._files[path] = [self.get(id) or Breakpoint(id, spec, waiting) for id, spec in specs.items()]
        if self._configured and is_frozen and keeps_some:
            self._unsent.add(path)
        elif self._configured:
            self._unsent.discard(path)
            done = anyio.Event()
            self._session.tasks.start_soon(self._send, path, done)
            with anyio.move_on_after(0 if is_frozen else _WAIT_SECONDS):
                await done.wait()

    async def send_unsent(self, python_stopped: anyio.Event) -> None:
        """Sends the changes made while cuda-gdb held the process, after a short wait for Python to stop.

        debugpy clears a file's breakpoints before it sets them, so a running thread could miss one that stays.
        """
        if self._unsent:
            with anyio.move_on_after(_WAIT_SECONDS / 2):
                await python_stopped.wait()
        while self._unsent:
            await self._send(self._unsent.pop(), anyio.Event())

    async def send_all(self) -> None:
        self._configured = True
        for path in list(self._files):
            await self._send(path, anyio.Event())
        await self.send_filters()

    async def send_filters(self) -> None:
        if self._configured:
            with suppress(RequestFailed):
                wanted = [name for name in _FILTERS if name in self._session.breakpoints.filters]
                await self._link.request("setExceptionBreakpoints", {"filters": wanted})
                answer = await self._link.request("evaluate", agent_call("set_checks_nan", self.checks_nan))
                if answer["result"] == "false":
                    self._session.outbox.output(
                        "PyTorch's own operators are checked for NaNs from the next start on.\n"
                    )

    def changed(self, theirs: Message) -> None:
        """Takes debugpy's description of a breakpoint, and tells the client if the status has changed."""
        if breakpoint := self._by_debugpy_id.get(theirs.get("id", -1)):
            line = self._session.sources.line_in(theirs["line"]) if "line" in theirs else None
            status = Status("bound" if theirs.get("verified") else "failed", theirs.get("message"), line=line)
            if status != breakpoint.status:
                breakpoint.status = status
                self._session.report_breakpoint(breakpoint)

    async def _send(self, path: str, done: anyio.Event) -> None:
        points, wanted, sources = [], [], self._session.sources
        code_lines = CodeLines(path)
        for point in self._files[path]:
            spec = point.spec
            try:
                line = code_lines.line_for(spec.line)
                debugpy_options = options(point.id, spec)
            except CudaDapError as error:
                point.status = Status("failed", str(error))
                self._session.report_breakpoint(point)
                continue
            points.append(point)
            wanted.append({"line": sources.line_out(line), **debugpy_options})
        with suppress(RequestFailed):
            arguments = {"source": {"path": sources.map.to_build(path)[0]}, "breakpoints": wanted}
            answers = (await self._link.request("setBreakpoints", arguments))["breakpoints"]
            for breakpoint, theirs in zip(points, answers, strict=False):
                self._by_debugpy_id[theirs.get("id", -1)] = breakpoint
                self.changed(theirs)
        done.set()
