"""Decides what becomes of the program's child processes, as their agents report what they do.

A child runs without a debugger until it nears a breakpoint or may start CUDA. With `subProcess` it then waits for a
session of its own. Without, it runs on, and the user is told what goes unseen.
"""

import os
from collections.abc import Callable

import anyio

from cuda_dap.adapter.python.child_sessions import ChildSessions
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.breakpoints.explanations import SET_SUB_PROCESS
from cuda_dap.debugger.breakpoints.model import Breakpoint, Status
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.protocol.framing import Message
from cuda_dap.python import child_code


class Children:
    """The child processes that have an agent."""

    def __init__(
        self,
        session: Session,
        debugger: Debugger,
        sessions: ChildSessions,
        python_points: Callable[[], list[Breakpoint]],
    ) -> None:
        self._session = session
        self._debugger = debugger
        self._sessions = sessions
        self._python_points = python_points
        self._opens_sessions = debugger.config.sub_process
        self._libraries: dict[int, list[str]] = {}  # What each living child has loaded.
        self._said: set[str] = set()

    async def answer(self, question: Message) -> Message:
        """An answer has a `session` once the agent need report no more."""
        pid, kind = question["pid"], question["question"]
        if kind == "start":
            return await self._on_start(pid, question["libraries"], question["forked"])
        if kind == "changes":
            return await self._on_next_change(pid, question["version"])
        if kind == "passed":
            self._note_passed(question["path"], question["line"])
            return {}
        if kind == "library":
            self._libraries.setdefault(pid, []).append(question["path"])
            return await self._session_if(self._are_of_interest([question["path"]], can_use_cuda=True), pid)
        if kind == "cuda":
            self._note_cuda("has started CUDA")
        return await self._session_if(True, pid)

    async def _on_start(self, pid: int, libraries: list[str], forked: bool) -> Message:
        self._libraries[pid] = libraries
        can_use_cuda = not (forked and child_code.has_inherited_cuda(pid))
        session = await self._session_if(self._are_of_interest(libraries, can_use_cuda), pid)
        return {"opens_sessions": self._opens_sessions, **self._breakpoints(), **session}

    async def _on_next_change(self, pid: int, version: int) -> Message:
        try:
            await self._session.breakpoints.wait_for_change(version)
        except anyio.get_cancelled_exc_class():  # The child has ended.
            self._libraries.pop(pid, None)
            raise
        is_needed = self._are_of_interest(self._libraries.get(pid, []), can_use_cuda=False)
        return {**self._breakpoints(), **await self._session_if(is_needed, pid)}

    async def _session_if(self, is_needed: bool, pid: int) -> Message:
        if not (is_needed and self._opens_sessions):
            return {}
        self._libraries.pop(pid, None)
        return {"session": await self._sessions.open(pid)}

    def _breakpoints(self) -> Message:
        lines: dict[str, list[int]] = {}
        for point in self._python_points():
            if point.status.state != "failed":
                lines.setdefault(self._real_path(point), []).append(point.status.line or point.spec.line)
        return {"breakpoints": lines, "version": self._session.breakpoints.version}

    def _real_path(self, point: Breakpoint) -> str:
        return os.path.realpath(self._session.sources.map.to_build(point.spec.where)[0])

    def _are_of_interest(self, libraries: list[str], can_use_cuda: bool) -> bool:
        """Whether a child that has loaded these needs a debugger. What it would miss without one is noted."""
        found = False
        for library in libraries:
            name = os.path.basename(library)
            if can_use_cuda and child_code.may_start_cuda(library):
                self._note_cuda(f"has loaded {name}, which can use CUDA")
                found = True
            for point in self._debugger.breakpoints:
                if child_code.has_code_of(library, point.spec):
                    self._debugger.breakpoints.note_in_child(point, name)
                    found = True
        return found

    def _note_cuda(self, what: str) -> None:
        debuggee = self._debugger.debuggee
        if not (self._opens_sessions or debuggee.child_may_use_cuda):
            self._say(f"A child process {what}. Breakpoints and faults in its kernels go unseen. {SET_SUB_PROCESS}")
        debuggee.child_may_use_cuda = True

    def _note_passed(self, path: str, line: int) -> None:
        for point in self._python_points():
            if (self._real_path(point), point.status.line or point.spec.line) == (path, line):
                message = f"A child process ran {point.label} without stopping. {SET_SUB_PROCESS}"
                if point.status.message != message:
                    point.status = Status(point.status.state, message, line=point.status.line)
                    self._session.report_breakpoint(point)
                self._say(message)

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._session.outbox.output(text + "\n")
