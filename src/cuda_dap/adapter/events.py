"""Turns what the debugger reports into DAP events."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

import anyio

from cuda_dap.adapter.session import Session
from cuda_dap.debugger.breakpoints.model import Breakpoint, Change
from cuda_dap.debugger.control.intents import Intent
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.output import Category
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.system.errors import CudaDapError, RequestAborted
from cuda_dap.views.report import describe_groups
from cuda_dap.views.tree import Page
from cuda_dap.views.watch import watch


class SecondDebugger(Protocol):
    """Another debugger in the same process, such as debugpy, which is frozen whenever cuda-gdb stops."""

    async def approves(self, stop: Stop, intent: Intent) -> bool: ...

    def native_stopped(self) -> None: ...

    def native_resumed(self) -> None: ...

    def is_stopped(self) -> bool: ...

    def explain_end(self) -> str | None: ...


class Reporter(Listener):
    """Sends one debugger's events to the client.

    It is muted when a restart replaces that debugger, so that the client doesn't take its end for the session's.
    """

    def __init__(self, session: Session, on_death: Callable[[], None]) -> None:
        self.muted = False
        self.passes_stops = False  # Set once the program has been asked to end.
        self.has_exited = anyio.Event()
        self.second_debugger: SecondDebugger | None = None
        self._session = session
        self._outbox = session.outbox
        self._on_death = on_death

    async def approves(self, stop: Stop, intent: Intent) -> bool:
        if self.passes_stops:
            return False
        if not self.muted and self._session.debugger.config.no_debug and stop.reason is StopReason.EXCEPTION:
            self.output(f"{stop.text}\n", "stderr")
            return False
        return not self.second_debugger or await self.second_debugger.approves(stop, intent)

    def stopped(self, stop: Stop) -> None:
        if self.muted:
            return
        echoes = self._session.debugger.config.echo_stops
        if echoes and stop.text:
            self.output(stop.text + "\n", "stderr" if stop.reason is StopReason.EXCEPTION else "console")
        if echoes and len(stop.groups) > 1 and not stop.fault:
            self.output(describe_groups(stop.groups) + "\n")
        if self.second_debugger:
            self.second_debugger.native_stopped()
        self._session.show_stop(stop)

    def resumed(self, requested: bool) -> None:
        self._session.leave_stop(announce=not (requested or self.muted))
        if self.second_debugger and not self.muted:
            self.second_debugger.native_resumed()

    def is_stopped_elsewhere(self) -> bool:
        return self.second_debugger is not None and self.second_debugger.is_stopped()

    def started(self, pid: int) -> None:
        debugger = self._session.debugger
        body = {"name": debugger.plan.program or str(pid), "systemProcessId": pid, "isLocalProcess": True}
        self._outbox.event("process", {**body, "startMethod": "launch" if debugger.target.starts_program else "attach"})

    def exited(self, code: int | None) -> None:
        self.has_exited.set()
        if self.muted:
            return
        self._session.leave_stop(announce=False)
        self._session.exit_code = code
        if self.second_debugger and (cause := self.second_debugger.explain_end()):
            self.output(cause + "\n", "stderr")
        if code is not None:
            self._outbox.event("exited", {"exitCode": code})
        self._session.announce_end()

    def died(self, cause: str) -> None:
        if self.muted:
            return
        self.output(cause + "\n", "stderr")
        self._session.leave_stop(announce=False)
        self._session.failure = cause
        self._session.announce_end()
        self._on_death()

    async def describe(self, snapshot: Snapshot, place: Place, expression: str) -> str:
        try:
            return (await watch(snapshot, place, expression, Page())).value
        except RequestAborted:
            raise
        except CudaDapError as error:
            return f"<{error}>"

    def breakpoint_changed(self, breakpoint: Breakpoint, change: Change) -> None:
        if change == "new":
            self._session.breakpoints.adopt(breakpoint)
        elif change == "removed":
            self._session.breakpoints.drop(breakpoint.id)
        if not self.muted:
            self._session.report_breakpoint(breakpoint, change)

    def host_thread_changed(self, number: int, alive: bool) -> None:
        # Python's frameworks start dozens of native threads, which are listed only at a native stop.
        if self.second_debugger or (self.muted and alive):
            return
        if self._session.is_for_helix:  # It would select that thread, and then ignore the next stop.
            return
        self._outbox.event("thread", {"reason": "started" if alive else "exited", "threadId": number})

    def output(self, text: str, category: Category = "console") -> None:
        if not self.muted:
            self._outbox.output(text, category)

    async def output_drained(self) -> None:
        await self._outbox.connection.writer.drain()

    @contextmanager
    def progress(self, title: str, cancel: Callable[[], None] | None = None) -> Iterator[Callable[[str], None]]:
        with self._outbox.progress(title, cancel) as report:
            yield report
