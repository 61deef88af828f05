"""Interrupts the program, and tells our own interrupts from other signals."""

from cuda_dap.debugger.breakpoints.pause_flag import Tripwire
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.records import Fields

_SIGNALS = ("SIGINT", "SIGSTOP", "0")


def is_interrupt(record: Fields) -> bool:
    return record.get("signal-name") in _SIGNALS


class Interrupts:
    def __init__(self, gdb: Gdb, debuggee: Debuggee) -> None:
        self.tripwire = Tripwire(gdb)
        self._gdb = gdb
        self._debuggee = debuggee
        self._unclaimed = False
        self._sent_this_run = False

    def send(self, again: bool = False) -> None:
        """One for each run, unless the last was lost: a spare one would stop the next run."""
        self._unclaimed = True
        if (again or not self._sent_this_run) and not self._debuggee.interrupt():
            self._gdb.post(["-exec-interrupt"])
        self._sent_this_run = True

    def halted(self) -> None:
        self._sent_this_run = False
        self.tripwire.set(False)

    def claim(self, record: Fields) -> bool:
        """Whether a halt is for an interrupt of ours, which may be a late one."""
        ours = self._unclaimed and is_interrupt(record)
        self._unclaimed &= not ours
        return ours

    @property
    def is_on_its_way(self) -> bool:
        return self._unclaimed and self._debuggee.has_pending_interrupt()
