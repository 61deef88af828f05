"""The state of one DAP session, which the request handlers work on."""

import itertools
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import anyio
from anyio.abc import TaskGroup

from cuda_dap.adapter.client_breakpoints import ClientBreakpoints
from cuda_dap.adapter.handles import Handles
from cuda_dap.adapter.outbox import Outbox
from cuda_dap.adapter.sources import Sources
from cuda_dap.adapter.threads import ThreadIds
from cuda_dap.debugger.breakpoints.model import Breakpoint, Change
from cuda_dap.debugger.control.intents import ResumeRequest
from cuda_dap.debugger.control.run_state import NotStopped
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.debugger.state import frames, grid
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.protocol.connection import Connection
from cuda_dap.system.errors import CudaDapError

# Each request runs in a task of its own. This holds how many pauses had come when the task's request arrived.
_PAUSES_AT_ARRIVAL: ContextVar[int] = ContextVar("pauses_at_arrival")


class Session:
    """What one client has asked for and has been shown. It outlives a debugger, which a restart replaces."""

    def __init__(self, connection: Connection, tasks: TaskGroup) -> None:
        self.tasks = tasks
        self.outbox = Outbox(connection, tasks)
        self.sources = Sources(self.outbox)
        self.breakpoints = ClientBreakpoints(self.sources)
        self.threads = ThreadIds()
        self.configured = anyio.Event()
        self.in_order = anyio.Lock(fast_acquire=True)  # The requests that are declared `ordered` hold it.
        self.cancellable: dict[int, anyio.CancelScope] = {}  # Requests under way, by their `seq`.
        self.shown: Handles | None = None  # The stop that the client is looking at.
        self.draws_gpu = False  # Whether the client uses our `cuda/` requests, and so knows our `cuda/` events.
        self.is_for_helix = False
        self.exit_code: int | None = None
        self.failure: str | None = None  # Why there is no debugger any longer.
        self._debugger: Debugger | None = None
        self._handle_ids = itertools.count(1)
        self._end_announced = False
        self._pauses = 0

    @property
    def debugger(self) -> Debugger:
        if not self._debugger:
            raise CudaDapError(self.failure or "No program is being debugged. Send `launch` or `attach` first.")
        return self._debugger

    @property
    def loaded_debugger(self) -> Debugger | None:
        """The debugger, if it can take breakpoints."""
        return self._debugger if self._debugger and self._debugger.is_loaded else None

    @property
    def handles(self) -> Handles:
        """The ids of the current stop. Raises with the reason if there is none."""
        if not self.shown:
            self.debugger.execution.current()
            raise NotStopped("The program is not stopped.")
        return self.shown

    def use_debugger(self, debugger: Debugger) -> None:
        self._debugger, self._end_announced, self.failure = debugger, False, None
        self.is_for_helix = self.outbox.repeats_next_stop = "helix" in debugger.config.workarounds
        self.sources.use(debugger.debuggee.sources)
        self.threads.forget_gpu_threads()

    def drop_debugger(self) -> None:
        self._debugger = None

    def new_handle(self) -> int:
        return next(self._handle_ids)

    def thread(self, id: int) -> Thread:
        return self.threads.thread(id, self.debugger)

    def note_arrival(self) -> None:
        """Records how many pauses came before the current task's request. Call it before the task first waits."""
        _PAUSES_AT_ARRIVAL.set(self._pauses)

    def pause(self) -> None:
        if not (self.debugger.debuggee.can_resume or self.shown) and self.debugger.target.starts_program:
            raise CudaDapError("A program under compute-sanitizer can't be paused. Its findings come when it ends.")
        self._pauses += 1
        self.debugger.execution.pause()

    async def resume(self, request: ResumeRequest, from_console: bool = False) -> None:
        """Resumes the program, and pauses it again if a pause has come since this request arrived.

        A pause doesn't wait for earlier requests, so it may have run before the resume that it was meant to follow.
        """
        execution = self.debugger.execution
        await execution.resume(request, from_console)
        if self._pauses > _PAUSES_AT_ARRIVAL.get():
            execution.pause()

    def report_breakpoint(self, breakpoint: Breakpoint, change: Change = "changed") -> None:
        if breakpoint.id in self.breakpoints.known_to_client:
            described = self.breakpoints.describe(breakpoint).wire()
            self.outbox.event("breakpoint", {"reason": change, "breakpoint": described})

    def show_stop(self, stop: Stop) -> None:
        self.shown = Handles(stop, self.new_handle, self.threads, bool(self.outbox.client.supports_variable_paging))
        self._announce_stop(stop.thread, _details_of(stop))
        self.tasks.start_soon(_read_ahead, stop)

    def select(self, thread: Thread) -> None:
        """Makes the editor select another thread, by announcing a resume and a new stop.

        A second `stopped` with no `continued` before it would make nvim-dap resume the program.
        """
        stop = self.handles.stop
        self._announce_resume(stop.thread)
        stop.thread = thread
        if thread == stop.origin and stop.reason is StopReason.EXCEPTION:  # This brings back the editor's marker.
            self._announce_stop(thread, _details_of(stop))
        else:
            self._announce_stop(thread, {"reason": "goto", "description": "Focus changed"})

    def leave_stop(self, announce: bool) -> None:
        if shown := self.shown:
            self.shown = None
            shown.cancel_reads()
            if announce:
                self._announce_resume(shown.stop.thread)

    def after_response(self, action: Callable[[], None]) -> None:
        """Runs the action once the response is out. Call it last in a handler, so that no other task runs between."""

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

    def _announce_stop(self, thread: Thread, details: dict[str, Any]) -> None:
        self.threads.focused(thread)
        self.outbox.event("stopped", {**details, "threadId": self.threads.id_of(thread), "allThreadsStopped": True})
        if self.draws_gpu:
            self.outbox.event("cuda/focusChanged", self.threads.describe_focus(thread).wire())


def _details_of(stop: Stop) -> dict[str, Any]:
    details = {
        "reason": stop.reason.value,
        "description": stop.description,
        "hitBreakpointIds": stop.breakpoints,
        "text": stop.fault.headline if stop.fault else stop.text,
    }
    return {key: value for key, value in details.items() if value}


async def _read_ahead(stop: Stop) -> None:
    """Reads what every editor asks for next. cuda-gdb can work on it while the event is on its way."""

    async def ignoring_errors(read: Callable[..., Awaitable[object]], *arguments: object) -> None:
        with suppress(CudaDapError):
            await read(stop.snapshot, *arguments)

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(ignoring_errors, grid.kernels)
        if isinstance(stop.thread, GpuThread):
            tasks.start_soon(ignoring_errors, grid.warps, stop.thread.kernel, stop.thread.block)
        tasks.start_soon(ignoring_errors, frames.rows, stop.thread)
        tasks.start_soon(ignoring_errors, frames.variables, Place(stop.thread))
