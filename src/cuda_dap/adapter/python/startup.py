"""Gets debugpy connected and configured: in a program that we launch, after its exec, or in a child process."""

import os
from collections.abc import Callable
from contextlib import suppress

import anyio

from cuda_dap.adapter.python.agents import Agents
from cuda_dap.adapter.python.breakpoints import PythonBreakpoints
from cuda_dap.adapter.python.debugpy_side import agent_call
from cuda_dap.adapter.python.hidden_sessions import HiddenSessions
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.python import agent_server
from cuda_dap.python.launch import details_for_agent, with_debugpy
from cuda_dap.python.link import Link
from cuda_dap.system.errors import SetupError

_CONNECT_SECONDS = 30


class Startup:
    """Call `prepare`, then start the debugger, then call `finish`. Python runs on once debugpy is configured."""

    def __init__(
        self,
        session: Session,
        debugger: Debugger,
        link: Link,
        breakpoints: PythonBreakpoints,
        hidden: HiddenSessions,
        folder: str,
        on_threads: Callable[[dict[int, str]], None],
    ) -> None:
        self.step_end = 0  # The address of the agent's pending call that ends a step out of native code.
        self._session = session
        self._debugger = debugger
        self._link = link
        self._breakpoints = breakpoints
        self._hidden = hidden
        self._folder = folder
        self._on_threads = on_threads

    async def prepare(self, keys: Message) -> None:
        debugger, plan = self._debugger, self._debugger.plan
        debugger.start_task(self._link.serve)
        if plan.is_child:
            return await self._wait_for_child(keys["__parent"])
        plan.argv = with_debugpy(plan.argv, self._link.port)
        await Agents(
            self._session, debugger, keys, self._folder, self._breakpoints, self._hidden, self._reconnect
        ).start()

    def finish(self) -> None:
        self._debugger.start_task(lambda: self._configure(is_first_program=self._debugger.plan.kind == "launch"))

    async def _wait_for_child(self, parent: str) -> None:
        """The child lets us attach before it connects."""
        pid = self._debugger.config.process_id
        question = {"question": "adapter_listens", "pid": pid, "session": details_for_agent(self._link.port)}
        if (await agent_server.ask(parent, question)).get("is_awaited"):
            with anyio.move_on_after(_CONNECT_SECONDS):
                return await self._link.connected.wait()
        raise SetupError(f"Child process {pid} no longer waits for a debugger. Restart its parent's session.")

    async def _reconnect(self) -> Message:
        self.step_end = 0
        self._link.listen()
        self._debugger.start_task(self._link.serve)
        self._debugger.start_task(lambda: self._configure(is_first_program=False))
        return details_for_agent(self._link.port)

    async def _configure(self, is_first_program: bool) -> None:
        await self._link.connected.wait()
        with suppress(RequestFailed):  # If debugpy fails here, the program's exit is reported anyway.
            await self._send_options(is_first_program)
            await self._set_up_agent(is_first_program)
            await self._breakpoints.send_all()
            await self._link.request("configurationDone")
            threads = (await self._link.request("threads")).get("threads", ())
            self._on_threads({thread["id"]: thread["name"] for thread in threads})

    async def _send_options(self, is_first_program: bool) -> None:
        request, config = self._link.request, self._debugger.config
        client = {**self._session.outbox.client.wire(), "pathFormat": "path", "supportsInvalidatedEvent": False}
        await request("initialize", {**client, "adapterID": "debugpy"})
        options = {"justMyCode": config.just_my_code, "stopOnEntry": config.stop_at_entry and is_first_program}
        await request("launch", {**options, "showReturnValue": True, "program": config.program, "cwd": config.folder})
        # By default, a condition that raises counts as false, and a mistyped name isn't even reported.
        properties: Message = {"skipSuspendOnBreakpointException": [], "skipPrintBreakpointException": []}
        await request("setDebuggerProperty", properties)

    async def _set_up_agent(self, is_first_program: bool) -> None:
        config, plan = self._debugger.config, self._debugger.plan
        folder = config.folder if config.module else os.path.dirname(config.locate(config.program or ""))
        with suppress(RequestFailed):  # A wrapper around the interpreter may have kept the agent out.
            answer = await self._link.request("evaluate", agent_call("set_up", folder if is_first_program else None))
            self.step_end = int(answer["result"])
            if not (plan.tty or plan.files or plan.is_child):  # The program's terminal is this session's console.
                await self._link.request("evaluate", agent_call("show_prints_once"))
