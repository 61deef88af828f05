"""Corrects cuda-gdb's text for `__nv_fp8_e4m3`. It takes the highest exponent for infinities and NaNs, as IEEE does."""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot

_MISREAD = re.compile(r"(-?)(?:inf|nan\(0x([1-6])\))")


def may_be_misread(text: str) -> bool:
    return bool(_MISREAD.fullmatch(text))


async def is_one(snapshot: Snapshot, place: Place, variable: str, type_name: str) -> bool:
    """Whether a variable is such a float, perhaps under an alias."""
    if type_name.endswith(("float", "double")):
        return False
    return bool(re.search(r"__nv_fp8_e4m3[ &]*$", (await snapshot.text(place, f"ptype {variable}")).strip()))


def corrected(text: str) -> str:
    """The payload of such a NaN is the number's fraction, in eighths."""
    match = _MISREAD.fullmatch(text)
    return f"{match[1]}{256 + 32 * int(match[2] or 0)}" if match else text
