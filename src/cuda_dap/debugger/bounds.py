"""Finds an index outside its array or vector. cuda-gdb reads on regardless, and past a shared array it may give 0."""

import re
from contextlib import suppress

from cuda_dap.debugger import containers, evaluation
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.expressions import analyse, as_operand, bracketed
from cuda_dap.debugger.snapshot import Snapshot
from cuda_dap.mi.quoting import evaluate
from cuda_dap.mi.records import MiError

# With these, an element may go unread, or only its address be taken.
_MAY_NOT_READ = re.compile(r"[&?]|\|\|")
# Arrays of one or no elements stand for longer ones, at the end of a struct or in dynamic shared memory.
_OUTERMOST_LENGTH = re.compile(r"[^()\[]*(?:\(&\))?\[(?![01]\])(\d+)\](?:\[\d+\])*")


async def overrun(snapshot: Snapshot, place: Place, text: str) -> str | None:
    """Names the first such index. What else is wrong with the expression is left for its evaluation to say."""
    analysis = analyse(text)
    if analysis.has_effects or _MAY_NOT_READ.search(text):
        return None
    for start, end in analysis.subscripted:
        operand = text[start:end]
        with suppress(MiError):
            length = await _length(snapshot, place, operand)
            index = None if length is None else await _number(snapshot, place, bracketed(text[end:]))
            if length is not None and index is not None and not 0 <= index < length:
                return f"index {index} is outside `{operand}`, whose size is {length}"
    return None


async def _length(snapshot: Snapshot, place: Place, operand: str) -> int | None:
    kind = await evaluation.type_of(snapshot, place, await evaluation.prepare(snapshot, place, operand))
    if layout := containers.layout_of(kind):
        return await _number(snapshot, place, layout.size.format(as_operand(operand)))
    return int(array[1]) if (array := _OUTERMOST_LENGTH.fullmatch(kind)) else None


async def _number(snapshot: Snapshot, place: Place, text: str) -> int | None:
    (reply,) = await snapshot.read(place, evaluate(await evaluation.prepare(snapshot, place, f"(long)({text})")))
    return int(reply.value, 0) if reply.ok and re.fullmatch(r"-?\d+|0x[0-9a-f]+", reply.value) else None
