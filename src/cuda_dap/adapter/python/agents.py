"""Answers the agents in the processes of a Python program that this session has launched."""

import os
from collections.abc import Awaitable, Callable

from cuda_dap.adapter.python.breakpoints import PythonBreakpoints
from cuda_dap.adapter.python.child_sessions import ChildSessions
from cuda_dap.adapter.python.children import Children
from cuda_dap.adapter.python.hidden_sessions import HiddenSessions
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.protocol.framing import Message
from cuda_dap.python.agent_server import AgentServer


class Agents:
    """Tells the program's own agent from those of its children. `reconnect` has debugpy awaited once more."""

    def __init__(
        self,
        session: Session,
        debugger: Debugger,
        keys: Message,
        folder: str,
        breakpoints: PythonBreakpoints,
        hidden: HiddenSessions,
        reconnect: Callable[[], Awaitable[Message]],
    ) -> None:
        self._session = session
        self._debugger = debugger
        self._breakpoints = breakpoints
        self._reconnect = reconnect
        self._server = AgentServer(folder, self._answer)
        keys = {**keys, "cwd": debugger.config.folder, "__parent": self._server.address}
        self._sessions = ChildSessions(session, keys, hidden)
        self._children = Children(session, debugger, self._sessions, breakpoints.all)
        self._program_has_started = False

    async def start(self) -> None:
        plan, listener = self._debugger.plan, await self._server.listen()
        plan.environment = self._server.with_agent(plan.environment)
        self._debugger.start_task(lambda: self._server.serve(listener))
        self._debugger.start_task(self._children.warn_of_late_breakpoints)

    async def _answer(self, question: Message) -> Message:
        kind, pid, config = question["question"], question["pid"], self._debugger.config
        if kind == "adapter_listens":
            return {"is_awaited": self._sessions.introduce(pid, question["session"])}
        if kind == "exec":
            self._session.outbox.output(
                f"Process {pid} has replaced itself by {os.path.basename(question['path'])}, where debugpy can't "
                "follow: that takes a Python which reads this PYTHONPATH. Only native breakpoints still stop there.\n"
            )
            return {}
        is_child = pid != self._debugger.debuggee.pid
        answer = await self._children.answer(question) if is_child else await self._answer_program()
        checks_nan = self._breakpoints.checks_nan and (config.sub_process or not is_child)
        return {**answer, "is_child": is_child, "checks_nan": checks_nan, "just_my_code": config.just_my_code}

    async def _answer_program(self) -> Message:
        """The program's agent starts a second time after an exec, which has taken debugpy away."""
        is_again, self._program_has_started = self._program_has_started, True
        return {"session": await self._reconnect()} if is_again else {}
