"""Watches a child process for the moment at which it needs a debugger. Until then it runs without one.

The adapter decides what follows: with `subProcess` it opens a session, and otherwise it tells the user of that key.
"""

from __future__ import annotations

import _thread
import sys

from cuda_dap_agent import adapter, debugger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType, FrameType
    from typing import Any


class _Watcher:
    """A trace function that looks for the lines with breakpoints, at far less cost than debugpy's."""

    def __init__(self, opens_sessions: bool) -> None:
        self._opens_sessions = opens_sessions
        self._breakpoints: dict[str, list[int]] = {}  # The lines of each file, by its real path.
        self._by_name: dict[str, set[int]] = {}  # The same, by the names that code objects have for files.
        self._by_code: dict[tuple[str, CodeType], bool] = {}
        self._asking = _thread.RLock()
        self.is_over = False

    def report(self, question: str, **details: object) -> None:
        with self._asking:
            if not self.is_over:
                self.take(adapter.ask(question, **details))

    def take(self, answer: dict[str, Any]) -> None:
        """Watching ends once the adapter has tried to open a session, which it gives unless that failed."""
        with self._asking:
            if answer.get("ends_watching") and not self.is_over:
                self.stop_tracing()
                self.is_over = True
                if answer["session"]:
                    debugger.connect(answer["session"])

    def set_breakpoints(self, breakpoints: dict[str, list[int]], running: FrameType | None) -> None:
        """Runs in the main thread, whose innermost frame is `running`."""
        self._breakpoints, self._by_name, self._by_code = breakpoints, {}, {}
        if self.is_over or sys.gettrace() not in (None, self._on_call):  # Coverage tools trace too.
            return
        if not breakpoints:
            return self.stop_tracing()
        import threading

        getattr(threading, "settrace_all_threads", threading.settrace)(self._on_call)
        sys.settrace(self._on_call)
        frame = running
        while frame:
            if self._has_breakpoint(frame.f_code):
                frame.f_trace = self._on_line
                frame.f_trace_opcodes = self._opens_sessions  # debugpy must be there before the next line begins.
            frame = frame.f_back

    def follow_changes(self, version: int) -> None:
        """Runs in a thread of its own, which Python's `threading` doesn't list."""
        while not self.is_over:
            answer = adapter.ask("changes", version=version)
            if not answer or self.is_over:
                return
            version = answer["version"]
            self.take(answer)
            debugger.in_main_thread(self._setter(answer["breakpoints"]))

    def _setter(self, breakpoints: dict[str, list[int]]) -> Callable[[FrameType | None], None]:
        return lambda running: self.set_breakpoints(breakpoints, running)

    def stop_tracing(self) -> None:
        if sys.gettrace() == self._on_call:
            import threading

            getattr(threading, "settrace_all_threads", threading.settrace)(None)
            sys.settrace(None)

    def _lines_in(self, name: str) -> set[int]:
        if name not in self._by_name:
            self._by_name[name] = set(self._breakpoints.get(debugger.real_path(name), ()))
        return self._by_name[name]

    def _has_breakpoint(self, code: CodeType) -> bool:
        lines, key = self._lines_in(code.co_filename), (code.co_filename, code)
        if lines and key not in self._by_code:
            import dis

            self._by_code[key] = any(line in lines for _, line in dis.findlinestarts(code))
        return bool(lines) and self._by_code[key]

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        if self.is_over or not self._has_breakpoint(frame.f_code):
            return None
        if not self._opens_sessions:
            return self._on_line
        self.report("needs_debugger")
        return None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> None:
        """Returning None leaves the frame's trace function as it is, which is debugpy's once that has connected."""
        name = frame.f_code.co_filename
        if self._opens_sessions:
            frame.f_trace_opcodes = False
            self.report("needs_debugger")
        elif event == "line" and frame.f_lineno in self._lines_in(name):
            self._lines_in(name).discard(frame.f_lineno)
            self.report("passed", path=debugger.real_path(name), line=frame.f_lineno)


_watcher: _Watcher | None = None


def begin(answer: dict[str, Any], running: FrameType | None) -> None:
    global _watcher
    _watcher = _Watcher(answer["opens_sessions"])
    _watcher.take(answer)
    if _watcher.is_over:
        return
    if answer["opens_sessions"]:  # Otherwise the child is left without a second thread, which a fork would warn of.
        _thread.start_new_thread(_watcher.follow_changes, (answer["version"],))
    _watcher.set_breakpoints(answer["breakpoints"], running)


def forget_parent() -> None:
    global _watcher
    if _watcher:
        _watcher.stop_tracing()
        _watcher.is_over = True
    _watcher = None


def report(question: str, **details: object) -> None:
    """Tells the adapter of something that may call for a debugger, and returns once the process may go on."""
    if _watcher:
        _watcher.report(question, **details)
