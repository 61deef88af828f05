"""What every kind of target does. Each other kind has a file of its own beside this one."""

from abc import ABC, abstractmethod
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from typing import ClassVar

import anyio
from anyio.abc import TaskGroup

from cuda_dap.config.launch import Config
from cuda_dap.debugger.breakpoints.internal import InternalBreakpoints
from cuda_dap.debugger.control.execution import Execution
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.targets.plan import Plan
from cuda_dap.debugger.targets.terminal import Terminal
from cuda_dap.mi.gdb import Gdb
from cuda_dap.system.children import descendants, kill_all, send_signal, session_members
from cuda_dap.system.errors import CudaDapError

# VS Code allows 2 s for a disconnect. Detaching must not be cut short, so it gets longer.
_EXIT_SECONDS = 1.0
_DETACH_SECONDS = 10.0


@dataclass
class Target(ABC):
    """One way to reach a program. It is loaded, then started once breakpoints are set, and closed at the end."""

    can_resume: ClassVar[bool] = True
    can_write: ClassVar[bool] = True
    is_local: ClassVar[bool] = True
    starts_program: ClassVar[bool] = False  # Whether we start it on this machine, and so choose its terminal.
    kills_by_default: ClassVar[bool] = True

    gdb: Gdb
    config: Config
    plan: Plan
    debuggee: Debuggee
    execution: Execution
    internal_breakpoints: InternalBreakpoints
    listener: Listener
    tasks: TaskGroup
    resources: ExitStack  # These resources are released after the debugger's tasks have ended.
    terminal: Terminal | None = None

    @abstractmethod
    async def load(self) -> None:
        """Reads the program's symbols, or whatever else can be done before breakpoints are set."""

    @abstractmethod
    async def start(self) -> None:
        """Runs, attaches to or opens the program. Raises SetupError with the cause if that fails."""

    async def close(self, kill: bool) -> None:
        """Ends cuda-gdb. The program ends too if `kill` is set, and runs on otherwise."""
        pid = self.debuggee.local_pid
        if self.debuggee.pid and not kill:
            with anyio.move_on_after(_DETACH_SECONDS), suppress(CudaDapError):
                await self.execution.detach()
        self.execution.end()
        family = [*descendants(pid), pid] if pid and kill else []
        if kill and (self.starts_program or self.debuggee.is_servers_child):
            family += descendants(self.gdb.pid)  # These are the program's orphans, or ssh or a server that we started.
        await self.gdb.close(_EXIT_SECONDS)
        # This ends what the program started, and the program itself if cuda-gdb was too busy to.
        send_signal(family)
        if pid and kill and self.starts_program:
            kill_all(lambda: session_members(pid))  # The program may have started these while cuda-gdb was exiting.

    def flush_output(self) -> None:
        if self.terminal:
            self.terminal.flush()

    def _open_terminal(self) -> Terminal:
        self.terminal = Terminal(self.listener)
        self.resources.callback(self.terminal.close)
        self.tasks.start_soon(self.terminal.serve)
        return self.terminal

    def _report_process(self) -> None:
        if pid := self.debuggee.local_pid:
            self.execution.interrupts.pause_flag.locate(pid)
            self.listener.started(pid)
