"""Finds an index outside its array or vector. cuda-gdb reads on regardless, and past a shared array it may give 0."""

import re
from contextlib import suppress

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import evaluation, library_types
from cuda_dap.debugger.values.syntax import analyse, as_operand, bracketed, split_top_level
from cuda_dap.mi.records import MiError

# With these, an element may go unread, or only its address be taken.
_MAY_NOT_READ = re.compile(r"[&?]|\|\||\bsizeof\b")
# Arrays of one or no elements stand for longer ones, at the end of a struct or in dynamic shared memory.
_OUTERMOST_LENGTH = re.compile(r"[^()\[]*(?:\(&\))?\[(?![01]\])(\d+)\](?:\[\d+\])*")


async def overrun(snapshot: Snapshot, place: Place, text: str) -> str | None:
    """Names the first such index. What else is wrong with the expression is left for its evaluation to say."""
    analysis = analyse(text)
    if analysis.has_effects or _MAY_NOT_READ.search(text):
        return None
    first, *count = split_top_level(text, "@")
    for start, end in analysis.subscripted:
        operand, subscript = text[start:end], bracketed(text[end:])
        with suppress(MiError):
            if (length := await _length(snapshot, place, operand)) is None:
                continue
            is_run = len(count) == 1 and first == f"{operand}[{subscript}]"
            for each in [subscript, *[f"({subscript}) + ({n}) - 1" for n in count if is_run]]:
                if (index := await _number(snapshot, place, each)) is not None and not 0 <= index < length:
                    return f"index {index} is outside `{operand}`, whose size is {length}"
    return None


async def _length(snapshot: Snapshot, place: Place, operand: str) -> int | None:
    kind = await evaluation.type_of(snapshot, place, await evaluation.prepare(snapshot, place, operand))
    if layout := library_types.layout_of(kind):
        return await _number(snapshot, place, layout.size.format(as_operand(operand)))
    return int(array[1]) if (array := _OUTERMOST_LENGTH.fullmatch(kind)) else None


async def _number(snapshot: Snapshot, place: Place, text: str) -> int | None:
    source = await evaluation.prepare(snapshot, place, f"(long)({text})")
    # An overloaded operator is a call, and must not run an extra time.
    printed = await snapshot.text(place, f"with may-call-functions off -- output/d {source}")
    return int(printed) if re.fullmatch(r"-?\d+", printed) else None
