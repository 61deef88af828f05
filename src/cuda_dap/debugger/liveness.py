"""Variables whose register no longer holds them, although cuda-gdb reads it as if it did."""

import re

from cuda_dap.debugger import frames
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.snapshot import Snapshot, per_stop
from cuda_dap.mi.quoting import evaluate

LOST = "lost: the CUDA runtime has reused its register"

# These call into the driver, whose frames cuda-gdb hides without restoring the registers that they overwrote.
_SYSTEM_CALL = re.compile(r"__assert_?fail|vprintf|malloc|free|__cuda_syscall\w*")


@per_stop
async def registers_of_variables(snapshot: Snapshot, place: Place) -> dict[str, str]:
    """cuda-gdb names a variable's register only when it refuses to take its address. Empty for several registers."""
    names = list({row["name"]: 0 for row in (await snapshot.ask(place, "-stack-list-variables --no-values")).records()})
    replies = await snapshot.read(place, *(evaluate(f"&{name}") for name in names))
    held = (
        (name, re.search(r"in register \$(\w*)|not located in memory", r.error))
        for name, r in zip(names, replies, strict=True)
    )
    return {name: match[1] or "" for name, match in held if match}


async def lost_variables(snapshot: Snapshot, place: Place | None) -> set[str]:
    if not (place and place.level and isinstance(place.thread, GpuThread)):
        return set()
    innermost = (await frames.rows(snapshot, place.thread))[0].get("func", "")
    return set(await registers_of_variables(snapshot, place)) if _SYSTEM_CALL.fullmatch(innermost) else set()
