"""What users type as a watch, hover or console expression: C++, plus a few forms for the GPU."""

import re
from dataclasses import replace

from cuda_dap.debugger.breakpoints.conditions import parse_coordinates
from cuda_dap.debugger.coords import Dim3, GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames, lanes, lost_variables
from cuda_dap.debugger.values import bounds, evaluation
from cuda_dap.debugger.values.syntax import analyse, split_top_level, strip_parentheses
from cuda_dap.mi.records import MiError
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import across
from cuda_dap.views.tree import Node, Page
from cuda_dap.views.values import Reader

_SELECTOR = re.compile(r"@(kernel|block|thread|frame)(?:Idx)?\s*\(([^()]*)\)\s*")
_GPU_REGISTER = re.compile(r"\$U?[RP]\d+")
_ACROSS = re.compile(r"\$(lanes|block)\s*(\(.*\))", re.DOTALL)


async def watch(snapshot: Snapshot, place: Place, text: str, page: Page, hover: bool = False) -> Node:
    reader, text = await reader_for(snapshot, place, text)
    if len(parts := split_top_level(text, ",")) > 1 and parts[-1] in ("x", "h"):
        text, page = text.rpartition(",")[0].strip(), replace(page, hex=True)
    if not text:
        raise CudaDapError("There is no expression to evaluate.")
    if (form := _ACROSS.fullmatch(text)) and strip_parentheses(form[2]) != form[2]:
        return await _across(snapshot, reader.place, form[1], strip_parentheses(form[2]), page)
    if re.search(r"\$(lanes|block)\s*\(", text):
        raise CudaDapError("$lanes(...) and $block(...) stand alone. Put the whole expression inside one.")
    if not hover:
        return await _value(reader, text, page)
    if (analysis := analyse(text)).has_effects:
        what = "calls no functions" if analysis.calls else "changes nothing"
        raise CudaDapError(f"A hover {what}. Use a watch or the console.")
    async with evaluation.no_calls(snapshot):  # Overloaded operators are calls too.
        return await _value(reader, text, page)


async def _value(reader: Reader, text: str, page: Page) -> Node:
    snapshot, place = reader.snapshot, reader.place
    text = await evaluation.as_array(snapshot, place, text)
    overrun = await bounds.overrun(snapshot, place, text)
    remark = f" ({overrun})" if overrun else ""
    try:
        node = await reader.evaluate(text, page)
    except MiError as error:
        raise MiError(f"{error}{remark}") from None
    if node.value == "void" and _GPU_REGISTER.fullmatch(text):  # cuda-gdb takes it for a variable that was never set.
        owner = "This GPU thread has no" if isinstance(place.thread, GpuThread) else "A host thread has no GPU"
        raise CudaDapError(f"{owner} register {text}.")
    return replace(node, value=node.value + remark, remark=remark)


async def reader_for(snapshot: Snapshot, place: Place, text: str) -> tuple[Reader, str]:
    """Takes `@kernel(K) @block(B) @thread(T) @frame(N)` off the front; each part defaults to the frame's own."""
    text, chosen, prefix = text.strip(), {}, ""
    while match := _SELECTOR.match(text):
        chosen[match[1]] = parse_coordinates(match[2])
        text, prefix = text[match.end() :], prefix + match[0]
    thread, level = place.thread, place.level
    if chosen.keys() - {"frame"}:
        if isinstance(thread, GpuThread):
            chosen = {"kernel": Dim3(thread.kernel), "block": thread.block, "thread": thread.thread, **chosen}
        if missing := [key for key in ("kernel", "block", "thread") if key not in chosen]:
            raise CudaDapError(f"From a host frame, a GPU thread needs @{missing[0]}(...) too.")
        thread, level = GpuThread(chosen["kernel"].x, chosen["block"], chosen["thread"]), 0
        if place.level and "frame" not in chosen and await lost_variables.is_in_system_call(snapshot, thread):
            level = 1
    if "frame" in chosen and (level := chosen["frame"].x) >= (depth := await frames.depth_of(snapshot, thread)):
        raise CudaDapError(f"There is no frame {level}: `backtrace` numbers this thread's frames 0 to {depth - 1}.")
    return Reader(snapshot, Place(thread, level), prefix), text


async def _across(snapshot: Snapshot, place: Place, form: str, expression: str, page: Page) -> Node:
    if not isinstance(place.thread, GpuThread):
        raise CudaDapError(f"${form}(...) needs a frame of a GPU thread, and this is a host frame.")
    if selector := _SELECTOR.match(expression):
        raise CudaDapError(f"{selector[0].strip()} goes in front of ${form}(...), not inside it.")
    find, unit = (lanes.warp_peers, "lane") if form == "lanes" else (lanes.block_peers, "thread")
    peers = await find(snapshot, place.thread, place.level)
    return await across.in_each(snapshot, await evaluation.as_array(snapshot, place, expression), peers, unit, page)
