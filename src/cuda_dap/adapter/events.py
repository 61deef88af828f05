"""Turns what the debugger reports into DAP events."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Literal

from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.output import Category
from cuda_dap.debugger.core.snapshot import Resumed, Snapshot
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.stop import Stop
from cuda_dap.mi.records import DebuggerDied
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views.report import describe_groups
from cuda_dap.views.tree import Page
from cuda_dap.views.watch import watch

if TYPE_CHECKING:
    from cuda_dap.adapter.session import Session


class Reporter(Listener):
    """Speaks for one debugger, and falls silent when a restart replaces it."""

    def __init__(self, session: "Session") -> None:
        self.muted = False
        self._session = session
        self._outbox = session.outbox

    def stopped(self, stop: Stop) -> None:
        if stop.text:
            self.output(stop.text + "\n", "stderr" if stop.reason == "exception" else "console")
        if len(stop.groups) > 1 and not stop.fault:
            self.output(describe_groups(stop.groups) + "\n")
        if not self.muted:
            self._session.show_stop(stop)

    async def describe(self, snapshot: Snapshot, place: Place, expression: str) -> str:
        try:
            return (await watch(snapshot, place, expression, Page())).value
        except (DebuggerDied, Resumed):
            raise
        except CudaDapError as error:
            return f"<{error}>"

    def resumed(self, requested: bool) -> None:
        self._session.leave_stop(announce=not (requested or self.muted))
        if self._session.python and not self.muted:
            self._session.python.native_resumed()

    def started(self, pid: int) -> None:
        plan = self._session.debugger.plan
        body = {"name": plan.program or str(pid), "systemProcessId": pid, "isLocalProcess": True}
        self._outbox.event("process", {**body, "startMethod": "attach" if plan.kind == "attach" else "launch"})

    def exited(self, code: int | None) -> None:
        if not self.muted:
            self._session.leave_stop(announce=False)
            self._session.exit_code = code
            if cause := self._session.python and self._session.python.explain_end():
                self.output(cause + "\n", "stderr")
            if code is not None:
                self._outbox.event("exited", {"exitCode": code})
            self._session.announce_end()

    def died(self, cause: str) -> None:
        self.output(cause + "\n", "stderr")
        if not self.muted:
            self._session.leave_stop(announce=False)
            self._session.failure = cause
            self._session.announce_end()
            self._session.release_debugger()

    def output(self, text: str, category: Category = "console") -> None:
        if not self.muted:
            self._outbox.output(text, category)

    async def output_drained(self) -> None:
        await self._outbox.connection.writer.drain()

    def breakpoint_changed(self, breakpoint: Breakpoint, change: Literal["new", "changed", "removed"]) -> None:
        wishes = self._session.wishes
        if change == "new":
            wishes.adopt(breakpoint)
        elif change == "removed":
            wishes.drop(breakpoint.id)
        if not self.muted:
            self._session.report_breakpoint(breakpoint, change)

    def host_thread_changed(self, number: int, alive: bool) -> None:
        if (not self.muted or not alive) and not self._session.python:
            self._outbox.event("thread", {"reason": "started" if alive else "exited", "threadId": number})

    @contextmanager
    def progress(self, title: str) -> Iterator[Callable[[str], None]]:
        with self._outbox.progress(title) as report:
            yield report
