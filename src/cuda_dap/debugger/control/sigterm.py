"""Asks a program to end by SIGTERM, on this machine or through cuda-gdbserver."""

import signal

from cuda_dap.debugger.control.execution import Execution
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.mi.quoting import console
from cuda_dap.system import procfs
from cuda_dap.system.children import send_signal


def may_be_handled(debuggee: Debuggee) -> bool:
    """Whether the program may have a handler. We can't look at a remote one, so we ask any that the server started."""
    if pid := debuggee.local_pid:
        return procfs.catches(pid, signal.SIGTERM)
    return bool(debuggee.pid) and debuggee.is_servers_child


async def send(debuggee: Debuggee, execution: Execution) -> None:
    """Sends the signal. A program that is stopped gets it when it next runs."""
    await execution.abandon_call()  # A signal that arrives during a call is dropped with it.
    if pid := debuggee.local_pid:
        send_signal([pid], signal.SIGTERM)
    else:
        await execution.peek(_queue_in_first_thread)


async def _queue_in_first_thread(snapshot: Snapshot) -> None:
    """cuda-gdbserver delivers a signal only to one host thread, as that thread resumes."""
    await snapshot.act(Place(snapshot.debuggee.first_host_thread), console("queue-signal SIGTERM"))
