"""The state of one DAP session."""

import itertools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import anyio
from anyio.abc import TaskGroup, TaskStatus

from cuda_dap.adapter.client_breakpoints import Wishes
from cuda_dap.adapter.events import Reporter
from cuda_dap.adapter.handles import Handles
from cuda_dap.adapter.outbox import Outbox
from cuda_dap.adapter.sources import Sources
from cuda_dap.adapter.threads import ThreadIds
from cuda_dap.config.launch import Config
from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.control.execution import NotStopped
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.debugger import Debugger, open_debugger
from cuda_dap.debugger.state import frames, grid
from cuda_dap.debugger.stop import Stop
from cuda_dap.debugger.targets.plan import Plan
from cuda_dap.mi.spawn import Spare
from cuda_dap.protocol.connection import Connection
from cuda_dap.system.errors import CudaDapError

if TYPE_CHECKING:
    from cuda_dap.adapter.python.router import Python
    from cuda_dap.adapter.ranks.job import Job
    from cuda_dap.adapter.ranks.relay import Relay


@dataclass
class _Run:
    """One debugger's life. A restart begins another."""

    reporter: Reporter
    debugger: Debugger
    release: anyio.Event = field(default_factory=anyio.Event)
    over: anyio.Event = field(default_factory=anyio.Event)


class Session:
    def __init__(self, connection: Connection, tasks: TaskGroup, spare: Spare | None) -> None:
        self.tasks = tasks
        self.outbox = Outbox(connection, tasks)
        self.sources = Sources(self.outbox)
        self.wishes = Wishes(self.sources)
        self.threads = ThreadIds()
        self.keys: dict[str, Any] | None = None  # The configuration as the client sent it.
        self.configured = anyio.Event()
        self.in_order = anyio.Lock(fast_acquire=True)
        self.in_flight: dict[int, anyio.CancelScope] = {}
        self.ending = False  # `terminate` has come, perhaps in the middle of a restart.
        self.closing = False
        self.exit_code: int | None = None
        self.draws_gpu = False  # Whether the client knows our own requests, and so our own events.
        self.python: Python | None = None
        self.job: Job | None = None
        self.relay: Relay | None = None
        self.failure: str | None = None
        self.shown: Handles | None = None
        self._spare = spare
        self._handle_ids = itertools.count(1)
        self._run: _Run | None = None
        self._end_announced = False

    @property
    def ready_debugger(self) -> Debugger | None:
        """The debugger, if it can take breakpoints."""
        return (
            self._run.debugger
            if self._run and self._run.debugger.is_loaded and not self._run.release.is_set()
            else None
        )

    @property
    def debugger(self) -> Debugger:
        if not self._run or self._run.release.is_set():
            raise CudaDapError(self.failure or "No program is being debugged. Send `launch` or `attach` first.")
        return self._run.debugger

    @property
    def handles(self) -> Handles:
        if not self.shown:
            self.debugger.execution.current()
            raise NotStopped("The program is not stopped.")
        return self.shown

    def new_handle(self) -> int:
        return next(self._handle_ids)

    def report_breakpoint(self, breakpoint: Breakpoint, change: str = "changed") -> None:
        if breakpoint.id in self.wishes.known_to_client:
            self.outbox.event("breakpoint", {"reason": change, "breakpoint": self.wishes.describe(breakpoint).wire()})

    def thread(self, id: int) -> Thread:
        return self.threads.thread(id, self.debugger)

    async def open_debugger(self, config: Config, plan: Plan) -> Debugger:
        self._run = run = await self.tasks.start(self._own_debugger, config, plan)
        self._end_announced, self.failure = False, None
        self.sources.map = run.debugger.debuggee.sources
        self.threads.new_run()
        debugger: Debugger = run.debugger
        return debugger

    async def _own_debugger(self, config: Config, plan: Plan, task_status: TaskStatus[_Run]) -> None:
        reporter, trace, run = Reporter(self), self.outbox.connection.trace, None
        try:
            async with open_debugger(config, plan, reporter, trace, self.wishes.new_id, self._spare) as debugger:
                task_status.started(run := _Run(reporter, debugger))
                await run.release.wait()
        finally:
            if run:
                run.over.set()

    def release_debugger(self) -> None:
        if self._run:
            self._run.reporter.muted = True
            self._run.release.set()

    async def close_debugger(self, kill: bool | None = None) -> None:
        self.python = self.wishes.python = None
        if self.relay:
            self.relay.hang_up()
        if self.job:
            await self.job.end()
        if run := self._run:
            if kill is not None:
                run.debugger.kill_at_end = kill
            self.leave_stop(announce=False)
            self.release_debugger()
            await run.over.wait()

    def show_stop(self, stop: Stop) -> None:
        if self.python:
            self.python.native_stopped()
        self.shown = Handles(stop, self._handle_ids, self.threads, bool(self.outbox.client.supports_variable_paging))
        self._announce_stop(stop)
        self.tasks.start_soon(self._read_ahead, stop)

    async def _read_ahead(self, stop: Stop) -> None:
        """Every editor asks for these next. cuda-gdb can work on them while the event is on its way."""

        async def quietly(read: Callable[..., Awaitable[object]], *arguments: object) -> None:
            with suppress(CudaDapError):
                await read(stop.snapshot, *arguments)

        async with anyio.create_task_group() as tasks:
            tasks.start_soon(quietly, grid.kernels)
            if isinstance(stop.thread, GpuThread):
                tasks.start_soon(quietly, grid.warps, stop.thread.kernel, stop.thread.block)
            tasks.start_soon(quietly, frames.rows, stop.thread)
            tasks.start_soon(quietly, frames.variables, Place(stop.thread))

    def select(self, thread: Thread) -> None:
        """Moves the editor's selection. A second `stopped` with no `continued` before it makes nvim-dap resume."""
        stop = self.handles.stop
        self._announce_resume(stop.thread)
        stop.thread = thread
        self._announce_stop(stop, moved=True)

    def leave_stop(self, announce: bool) -> None:
        if shown := self.shown:
            self.shown = None
            shown.cancel_reads()
            if announce:
                self._announce_resume(shown.stop.thread)

    def after_response(self, action: Callable[[], None]) -> None:
        """Call this last in a handler: the response goes out before any other task runs."""

        async def run() -> None:
            action()

        self.tasks.start_soon(run)

    def values_changed(self) -> None:
        if self.outbox.client.supports_invalidated_event:
            self.outbox.event("invalidated", {"areas": ["variables"]})

    def announce_end(self) -> None:
        if not self._end_announced:
            self._end_announced = True
            self.outbox.event("terminated")

    def _announce_resume(self, thread: Thread) -> None:
        self.outbox.event("continued", {"threadId": self.threads.id_of(thread), "allThreadsContinued": True})

    def _announce_stop(self, stop: Stop, moved: bool = False) -> None:
        self.threads.focused(stop.thread)
        body: dict[str, Any] = {"reason": "goto", "description": "Focus changed"}
        if not moved:
            body = {"reason": stop.reason.value, "description": stop.description, "hitBreakpointIds": stop.breakpoints}
            body["text"] = stop.fault.headline if stop.fault else stop.text
        body = {key: value for key, value in body.items() if value}
        self.outbox.event("stopped", {**body, "threadId": self.threads.id_of(stop.thread), "allThreadsStopped": True})
        if self.draws_gpu:
            self.outbox.event("cuda/focusChanged", self.threads.describe_focus(stop.thread).wire())
