"""Decides what becomes of the program's child processes, as their agents report what they do.

A child runs without a debugger until it nears a breakpoint or may start CUDA. With `subProcess` it then waits for a
session of its own. Without, it runs on, and the user is told what goes unseen.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass

from cuda_dap.adapter.python.child_sessions import ChildSessions
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.breakpoints.explanations import SET_SUB_PROCESS
from cuda_dap.debugger.breakpoints.model import Breakpoint, Status
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.protocol.framing import Message
from cuda_dap.python import child_code
from cuda_dap.system import procfs


@dataclass
class _Child:
    """What one child's agent has reported."""

    pid: int
    libraries: list[str]
    can_use_cuda: bool  # It can't if it was forked after CUDA had started.
    has_breakpoints: bool = False  # In its native libraries.
    has_session: bool = False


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
        self._children: dict[int, _Child] = {}

    async def answer(self, question: Message) -> Message:
        pid, kind = question["pid"], question["question"]
        if kind == "start":
            self._forget_ended()
            can_use_cuda = not (question["forked"] and procfs.has_started_cuda(pid))
            child = self._children[pid] = _Child(pid, question["libraries"], can_use_cuda)
            session = await self._session_if(self._are_of_interest(child, child.libraries), child)
            return {"opens_sessions": self._opens_sessions, **self._breakpoints(), **session}
        child = self._children.setdefault(pid, _Child(pid, [], can_use_cuda=True))
        if kind == "changes":
            await self._session.breakpoints.wait_for_change(question["version"])
            session = await self._session_if(self._are_of_interest(child, child.libraries), child)
            return {**self._breakpoints(), **session}
        if kind == "passed":
            self._note_passed(question["path"], question["line"])
            return {}
        if kind == "library":
            child.libraries.append(question["path"])
            return await self._session_if(self._are_of_interest(child, [question["path"]]), child)
        if kind == "cuda":
            child.can_use_cuda = True
            self._note_cuda("has started CUDA")
        return await self._session_if(True, child)

    async def warn_of_late_breakpoints(self) -> None:
        """Without `subProcess`, a child knows only the breakpoints that were set when it started."""
        known = {point.id for point in self._python_points()}
        while not self._opens_sessions:
            await self._session.breakpoints.wait_for_change(self._session.breakpoints.version)
            self._forget_ended()
            has_workers = any("resource_tracker" not in procfs.read(pid, "cmdline") for pid in self._children)
            for point in self._python_points():
                if has_workers and point.id not in known and point.status.state != "failed":
                    self._tell(point, f"Child processes are running, and may pass {point.label} without stopping.")
                known.add(point.id)

    def _forget_ended(self) -> None:
        self._children = {pid: child for pid, child in self._children.items() if procfs.read(pid, "cmdline")}

    async def _session_if(self, is_needed: bool, child: _Child) -> Message:
        if not (is_needed and self._opens_sessions) or child.has_session:
            return {}
        session = await self._sessions.open(child.pid, python_only=not (child.can_use_cuda or child.has_breakpoints))
        child.has_session = True
        return {"ends_watching": True, "session": session}

    def _breakpoints(self) -> Message:
        lines: dict[str, list[int]] = {}
        for point in self._python_points():
            if point.status.state != "failed":
                lines.setdefault(self._real_path(point), []).append(point.status.line or point.spec.line)
        return {"breakpoints": lines, "version": self._session.breakpoints.version}

    def _real_path(self, point: Breakpoint) -> str:
        return os.path.realpath(self._session.sources.map.to_build(point.spec.where)[0])

    def _are_of_interest(self, child: _Child, libraries: list[str]) -> bool:
        """Whether a child that has loaded these needs a debugger. What it would miss without one is noted."""
        uses_cuda = False
        for library in libraries:
            name = os.path.basename(library)
            if child.can_use_cuda and child_code.may_start_cuda(library):
                self._note_cuda(f"has loaded {name}, which can use CUDA")
                uses_cuda = True
            for point in self._debugger.breakpoints:
                can_run = child.can_use_cuda or not point.spec.where.endswith((".cu", ".cuh"))
                if can_run and child_code.has_code_of(library, point.spec):
                    self._debugger.breakpoints.note_in_child(point, name)
                    child.has_breakpoints = True
        return uses_cuda or child.has_breakpoints

    def _note_cuda(self, what: str) -> None:
        debuggee = self._debugger.debuggee
        if not (self._opens_sessions or debuggee.child_may_use_cuda):
            self._debugger.breakpoints.say_once(
                f"A child process {what}. Breakpoints and faults in its kernels go unseen. {SET_SUB_PROCESS}"
            )
        debuggee.child_may_use_cuda = True

    def _note_passed(self, path: str, line: int) -> None:
        for point in self._python_points():
            if (self._real_path(point), point.status.line or point.spec.line) == (path, line):
                self._tell(point, f"A child process ran {point.label} without stopping.")

    def _tell(self, point: Breakpoint, text: str) -> None:
        message = f"{text} {SET_SUB_PROCESS}"
        if point.status.message != message:
            point.status = Status(point.status.state, message, line=point.status.line)
            self._session.report_breakpoint(point)
        self._debugger.breakpoints.say_once(message)
