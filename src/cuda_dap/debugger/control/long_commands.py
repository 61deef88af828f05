"""Frees cuda-gdb from a command that doesn't return, such as a call of a slow function or `shell sleep 100`."""

from collections.abc import Callable
from contextlib import suppress

import anyio

from cuda_dap.debugger.control.interrupts import Interrupts
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.focus import Focus
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.records import DebuggerDied
from cuda_dap.system import procfs

NO_OP = "-gdb-show confirm"  # Its answer shows that cuda-gdb has sent all that came before.
_GRACE_SECONDS = 0.3
_ABANDON_SECONDS = 5


class LongCommands:
    """A call is ended by interrupting the program, and any other command by interrupting cuda-gdb."""

    def __init__(
        self, gdb: Gdb, debuggee: Debuggee, focus: Focus, interrupts: Interrupts, may_be_calling: Callable[[], bool]
    ) -> None:
        self._gdb = gdb
        self._debuggee = debuggee
        self._focus = focus
        self._interrupts = interrupts
        self._may_be_calling = may_be_calling

    async def abandon(self) -> None:
        """Waits until cuda-gdb is free again. A program left in the middle of a call would crash at its return."""
        with anyio.move_on_after(_ABANDON_SECONDS, shield=True), suppress(DebuggerDied):
            while self._gdb.is_busy:
                with anyio.move_on_after(_GRACE_SECONDS):
                    await self._gdb.pipeline([NO_OP])
                    return
                if self._is_in_call():
                    self._interrupts.send(again=True)
                elif start := self._focus.users_command_start:
                    self._gdb.interrupt_command(start)

    async def interrupt_users_command(self, start: float) -> None:
        """Ends a console command that keeps cuda-gdb busy by itself. A quick one is left to finish."""
        await anyio.sleep(_GRACE_SECONDS)
        if self._focus.users_command_start == start and not self._is_in_call():
            self._gdb.interrupt_command(start)

    def _is_in_call(self) -> bool:
        """Whether one of the program's functions is running for us. Of a remote program, we must assume so."""
        pid = self._debuggee.local_pid
        is_standing = procfs.status(pid).get("State", "").startswith("t") if pid else bool(self._debuggee.dump)
        return self._may_be_calling() and not is_standing
