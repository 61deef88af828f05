"""The program's threads on the processor."""

from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.mi.gdb import Gdb


async def read_names(gdb: Gdb, debuggee: Debuggee) -> None:
    """Fills in the names of the threads that have appeared since the last call."""
    names = debuggee.threads
    if None not in names.values():
        return
    (reply,) = await gdb.pipeline(["-thread-info"])
    for row in reply.fields.get("threads", ()):
        number = int(row["id"])
        if number in names and names[number] is None:
            names[number] = row.get("name", "")
