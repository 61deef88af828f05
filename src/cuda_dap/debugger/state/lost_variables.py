"""Variables whose register no longer holds them, although cuda-gdb reads it as if it did."""

import re

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import foreign_arguments, frames, misplaced_variables
from cuda_dap.mi.quoting import evaluate

_OVERWRITTEN = "lost: the CUDA runtime has reused its register"
_MISPLACED = "not known: the debug information names a register that holds another value here, and no other has it"
_SHOWN_WRONG = "in another place than the debug information says; a watch shows its true value"
_NUMBA_ZERO = "unknown: Numba's debug information gives 0 for a kernel's scalar argument, whatever it holds"
_SYCL_CALLER = "not known: in the frame that SYCL wraps around a kernel, cuda-gdb reads other bytes for it"

# These call into the driver, whose frames cuda-gdb hides without restoring the registers that they overwrote.
_SYSTEM_CALL = re.compile(r"__assert_?fail|vprintf|malloc|free|__cuda_syscall\w*")


@per_stop
async def registers_of_variables(snapshot: Snapshot, place: Place) -> dict[str, str]:
    """Returns the register of each variable that is in registers, or an empty name if it is in several.

    cuda-gdb names a variable's register only when it refuses to take its address.
    """
    names = list(dict.fromkeys(row["name"] for row in await frames.variables(snapshot, place)))
    replies = await snapshot.read(place, *(evaluate(f"&{name}") for name in names))
    held = (
        (name, re.search(r"in register \$(\w*)|not located in memory", r.error))
        for name, r in zip(names, replies, strict=True)
    )
    return {name: match[1] or "" for name, match in held if match}


async def is_in_system_call(snapshot: Snapshot, thread: GpuThread) -> bool:
    return bool(_SYSTEM_CALL.fullmatch((await frames.rows(snapshot, thread))[0].get("func", "")))


async def lost_in_stack(snapshot: Snapshot, thread: GpuThread) -> dict[str, str]:
    """Returns the variables of all the thread's frames that cuda-gdb's own commands show wrongly."""
    lost: dict[str, str] = {}
    for level in range(len(await frames.rows(snapshot, thread))):
        lost |= dict.fromkeys(await misplaced_variables.find(snapshot, Place(thread, level)), _SHOWN_WRONG)
        lost |= await lost_variables(snapshot, Place(thread, level))
    return lost


async def lost_variables(snapshot: Snapshot, place: Place | None) -> dict[str, str]:
    """Returns the frame's lost variables, each with the reason."""
    if not (place and isinstance(place.thread, GpuThread)):
        return {}
    misplaced = await misplaced_variables.find(snapshot, place)
    lost = {name: _MISPLACED for name, true_value in misplaced.items() if not true_value}
    return lost | await _lost_in_frame(snapshot, place, place.thread)


async def _lost_in_frame(snapshot: Snapshot, place: Place, thread: GpuThread) -> dict[str, str]:
    if not (place.level or snapshot.debuggee.may_run_python):
        return {}
    stack = await frames.rows(snapshot, thread)
    if place.level and await is_in_system_call(snapshot, thread):
        return dict.fromkeys(await registers_of_variables(snapshot, place), _OVERWRITTEN)
    if place.level == len(stack) - 1 and place.level and stack[-1].get("func", "").startswith("_ZTS"):
        known = await foreign_arguments.true_values(snapshot, place)
        return {
            row["name"]: _SYCL_CALLER for row in await frames.variables(snapshot, place) if row["name"] not in known
        }
    if place.level == len(stack) - 1 and stack[-1].get("file", "").endswith(".py"):
        known = await foreign_arguments.true_values(snapshot, place)
        rows = [row for row in await frames.variables(snapshot, place) if row["name"] not in known]
        return {row["name"]: _NUMBA_ZERO for row in rows if "arg" in row and row.get("value") in ("0", "0x0", "false")}
    return {}
