"""Lets a cast name CUDA's own types, such as `__half` and `float4`, whether or not the program uses them."""

import os
import re
from functools import cache

from cuda_dap.binary import type_file
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_session
from cuda_dap.debugger.values.type_names import type_of
from cuda_dap.mi.quoting import console

_TYPE_IN_BRACKETS = re.compile(r"[(<{]\s*(?:(?:@\w+|const)\s+)*(\w+)(?:\s+const)?\s*[*&\[)>}(]")


async def make_known(snapshot: Snapshot, place: Place, expression: str) -> None:
    """Loads our description of these types, once an expression names one that cuda-gdb doesn't know."""
    for name in sorted(type_file.NAMES.intersection(_TYPE_IN_BRACKETS.findall(expression))):
        if not await type_of(snapshot, place, name):
            await _load(snapshot)


@per_session
async def _load(snapshot: Snapshot) -> None:
    await snapshot.act(None, console(f"add-symbol-file {_file()}"))
    snapshot.forget()


@cache
def _file() -> str:
    """cuda-gdb reads from the file whenever it likes, so this stays open for good."""
    descriptor = os.memfd_create("cuda-types")
    os.write(descriptor, type_file.contents())
    return f"/proc/{os.getpid()}/fd/{descriptor}"
