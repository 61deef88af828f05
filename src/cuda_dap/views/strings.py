"""All of a text that a summary may cut short, for copying."""

from collections.abc import Awaitable, Callable
from functools import partial

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import strings
from cuda_dap.debugger.values.model import Array, Pointer, StdString, Struct, Variable
from cuda_dap.system import limits
from cuda_dap.views import summaries, wording


def whole_text(snapshot: Snapshot, place: Place, variable: Variable) -> Callable[[], Awaitable[str]] | None:
    """Returns the function that reads it, or None if the variable is no text."""
    match variable.content:
        case StdString() as string:
            return partial(_std_string, snapshot, string)
        case Array(is_text=True, address=Address() as address, length=length):
            return partial(_char_array, snapshot, address, length)
        case Pointer(is_c_string=True, address=address) if summaries.summarise(variable).endswith("..."):
            return partial(_c_string, snapshot, address)
        case Struct(actual=actual) if actual.printer == "string" and actual.source:
            return partial(strings.print_unabridged, snapshot, place, actual.source)
    return None


async def _std_string(snapshot: Snapshot, string: StdString) -> str:
    text = await strings.read_std_string(snapshot, string.address, string.length, limits.MEMORY_READ_BYTES)
    return wording.quoted_text(text)


async def _char_array(snapshot: Snapshot, address: Address, length: int) -> str:
    return wording.quoted_text(await strings.read_char_array(snapshot, address, length, limits.MEMORY_READ_BYTES))


async def _c_string(snapshot: Snapshot, address: Address) -> str:
    return f"{address.value:#x} {wording.c_string(await memory.read(snapshot, address, limits.MIB))}"
