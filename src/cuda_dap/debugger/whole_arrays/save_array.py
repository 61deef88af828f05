"""The console's `save-array`."""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.whole_arrays import npy_files, operands
from cuda_dap.debugger.whole_arrays.numbers import Numbers
from cuda_dap.system.errors import CudaDapError

_ARGUMENTS = re.compile(r"""(.+?)\s+(?:"([^"]+\.npy)"|'([^']+\.npy)'|([^\s"']+\.npy))""", re.DOTALL)
_USAGE = "Write `save-array EXPR FILE.npy`, as in `save-array out@4096 out.npy`. Quote a name that has spaces."


async def save_array(snapshot: Snapshot, place: Place, arguments: str) -> str:
    expression, file = parse(arguments)
    array = await operands.of_watch(snapshot, place, expression)
    return await save(snapshot.output, array, snapshot.debuggee.locate(file))


def parse(arguments: str) -> tuple[str, str]:
    """Returns the expression and the file's name."""
    match = _ARGUMENTS.fullmatch(arguments.strip())
    if not match:
        raise CudaDapError(_USAGE)
    return match[1], match[2] or match[3] or match[4]


async def save(output: Output, array: Numbers, path: str) -> str:
    saved = await npy_files.save(output, array, path)
    text = f"Saved {' x '.join(f'{length:,}' for length in array.lengths)} {saved.name} to {path}."
    if saved != array.number:
        text += f" The format has no {array.number.name}, and {saved.name} holds each of its values exactly."
    return text
