"""Interrupts the program, and tells our own interrupts from other signals."""

import os
import signal
from contextlib import suppress

from cuda_dap.debugger.breakpoints.pause_flag import PauseFlag
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.mi.gdb import Gdb
from cuda_dap.system import procfs


class Interrupts:
    """Sends interrupts, and remembers whether one of them has yet to arrive."""

    def __init__(self, gdb: Gdb, debuggee: Debuggee) -> None:
        self.pause_flag = PauseFlag(gdb)
        self._gdb = gdb
        self._debuggee = debuggee
        self._is_expected = False
        self._sent_in_this_run = False

    def send(self, again: bool = False) -> None:
        """Interrupts the program once for each run, because a second interrupt would halt the next run."""
        self._is_expected = True
        if self._sent_in_this_run and not again:
            return
        self._sent_in_this_run = True
        if pid := self._debuggee.local_pid:
            _signal(pid, self._debuggee.keeps_signals)  # This works even while cuda-gdb reads no commands.
        else:
            self._gdb.post(["-exec-interrupt"])

    def new_run(self) -> None:
        self._sent_in_this_run = False

    def claim(self) -> bool:
        """At a halt for an interrupt, returns whether we sent it. We may have done so before an earlier halt."""
        ours = self._is_expected
        self._is_expected = self.is_on_its_way  # We may have sent another before we heard of this one.
        return ours

    @property
    def is_on_its_way(self) -> bool:
        """Whether the process has an interrupt of ours pending, which it will get when it next runs."""
        pid = self._debuggee.local_pid
        if not (self._is_expected and pid):
            return False
        pending = procfs.status(pid).get("ShdPnd", "")
        return any(procfs.has_signal(pending, number) for number in (signal.SIGINT, signal.SIGSTOP))


def _signal(pid: int, keeps_signals: bool) -> None:
    # A program that blocks SIGINT would take it later, through sigwait, as an order to quit.
    blocked = procfs.has_signal(procfs.status(pid).get("SigBlk", ""), signal.SIGINT)
    waiting = procfs.waits_for_signals(pid)
    with suppress(OSError):
        os.kill(pid, signal.SIGSTOP if blocked or waiting or keeps_signals else signal.SIGINT)
