"""Opens a session on a child process: in the editor if it has child sessions, and otherwise behind this one."""

import os
from dataclasses import dataclass, field

import anyio

from cuda_dap.adapter.python.hidden_sessions import HiddenSessions
from cuda_dap.adapter.session import Session
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.system import procfs

_START_SECONDS = 60
# A child's session debugs in the same way as its parent's, but starts nothing.
_INHERITED_KEYS = (
    *("type", "debuggerPath", "miDebuggerPath", "miDebuggerArgs", "initCommands", "setupCommands", "sourceFileMap"),
    *("sysroot", "additionalSOLibSearchPath", "logFile", "verboseLogging", "breakOnLaunch", "onAPIError", "checks"),
    *("instrument", "maxGpuThreads", "cuda", "justMyCode", "subProcess", "echoStops", "showInstructions"),
)


@dataclass
class _Waiting:
    """A child that waits to hear where the adapter of its session listens."""

    is_settled: anyio.Event = field(default_factory=anyio.Event)
    details: Message | None = None


class ChildSessions:
    """Asks for the sessions, and introduces each one's adapter to its child."""

    def __init__(self, session: Session, keys: Message, hidden: HiddenSessions) -> None:
        self._session = session
        self._keys = {"type": "cuda-dap", **{key: keys[key] for key in _INHERITED_KEYS if key in keys}}
        self._keys |= {key: keys[key] for key in ("cwd", "__parent")}
        self._hidden = hidden
        self._waiting: dict[int, _Waiting] = {}

    async def open(self, pid: int, python_only: bool) -> Message | None:
        """Returns what the child's agent needs in order to connect, or None if it must run on without a debugger."""
        if pid in self._waiting:  # Two of its threads have asked.
            waiting = self._waiting[pid]
            await waiting.is_settled.wait()
            return waiting.details
        if procfs.status(pid).get("TracerPid", "0") != "0":
            self._complain(pid, "it is traced already, as after an exec, which its Python breakpoints don't survive")
            return None
        waiting = self._waiting[pid] = _Waiting()
        self._session.tasks.start_soon(self._start, pid, python_only, waiting)
        try:
            with anyio.move_on_after(_START_SECONDS) as scope:
                await waiting.is_settled.wait()
        finally:
            self._waiting.pop(pid).is_settled.set()
        if scope.cancelled_caught:
            self._complain(pid, f"its session did not start in {_START_SECONDS} s")
        return waiting.details

    def introduce(self, pid: int, details: Message) -> bool:
        """Takes the word of a child's adapter that it listens. Returns whether the child still waits for that."""
        if waiting := self._waiting.get(pid):
            waiting.details = details
            waiting.is_settled.set()
        return bool(waiting)

    async def _start(self, pid: int, python_only: bool, waiting: _Waiting) -> None:
        keys = {**self._keys, "request": "attach", "name": _name_of(pid), "processId": pid, "__pythonOnly": python_only}
        outbox = self._session.outbox
        try:
            if outbox.client.supports_start_debugging_request:
                await outbox.connection.request("startDebugging", {"request": "attach", "configuration": keys})
            else:
                await self._hidden.serve(keys)
                waiting.is_settled.set()  # Its adapter may have ended before it listened.
        except (RequestFailed, OSError) as error:
            self._complain(pid, str(error).rstrip("."))
            waiting.is_settled.set()

    def _complain(self, pid: int, why: str) -> None:
        self._session.outbox.output(f"Child process {pid} is not debugged: {why}.\n", "stderr")


def _name_of(pid: int) -> str:
    scripts = [word for word in procfs.read(pid, "cmdline").split("\0") if word.endswith(".py")]
    return f"child {pid}" + (f" ({os.path.basename(scripts[0])})" if scripts else "")
