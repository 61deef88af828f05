"""A watch, hover or console expression as a node."""

import re
from dataclasses import replace

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.reading import Cause, Printed, Unreadable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import lanes
from cuda_dap.debugger.values import bounds, variables
from cuda_dap.debugger.values.model import Scalar
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.watch import Watch, as_array, parse_watch, selected_place, split_selectors
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import across, release_builds, whole_arrays, wording
from cuda_dap.views.tree import Node, Page
from cuda_dap.views.values import FrameValues

_GPU_REGISTER = re.compile(r"\$U?[RP]\d+")
_NO_CALLS_IN_HOVERS = "a hover calls no functions; use a watch or the console"


async def watch(snapshot: Snapshot, place: Place, text: str, page: Page, hover: bool = False) -> Node:
    return await show_watch(snapshot, place, parse_watch(text), page, hover)


async def show_watch(snapshot: Snapshot, place: Place, asked: Watch, page: Page, hover: bool = False) -> Node:
    place = await selected_place(snapshot, place, asked.selectors)
    page = replace(page, hex=page.hex or asked.hex)
    if asked.across:
        return await _across(snapshot, place, asked.across, asked.expression, page)
    values = FrameValues(snapshot, place, asked.selectors.text)
    if asked.expression.calls("$diff"):
        return await _diff(values, asked.expression)
    if any(node.calls("$diff") for node in asked.expression.walk()):
        raise CudaDapError("$diff(...) stands alone.")
    if hover and await variables.would_run_code(values.queries(page), asked.expression):
        what = "calls no functions" if asked.expression.contains(Kind.CALL) else "changes nothing"
        raise CudaDapError(f"A hover {what}. Use a watch or the console.")
    return await _value(values, asked.expression, page, hover)


async def _diff(values: FrameValues, call: Expression) -> Node:
    try:
        return await whole_arrays.diff(values, call)
    except Unreadable as error:
        raise CudaDapError(wording.why_missing(error.missing)) from None


async def assign_to_watch(snapshot: Snapshot, place: Place, text: str, value: str, hex: bool) -> Node:
    selectors, target = split_selectors(text)
    values = FrameValues(snapshot, await selected_place(snapshot, place, selectors), selectors.text)
    return await values.assign(parse(target), value, hex)


async def _value(values: FrameValues, expression: Expression, page: Page, hover: bool) -> Node:
    snapshot, place = values.snapshot, values.place
    expression = await as_array(snapshot, place, expression)
    remark = ""
    if overrun := await bounds.overrun(snapshot, place, expression):
        remark = f" (index {overrun.index} is outside `{overrun.array}`, whose size is {overrun.length})"
    try:
        variable = await variables.evaluate(values.queries(page), expression, expression.text, may_run=not hover)
    except Unreadable as error:
        needs_call = hover and error.missing.cause is Cause.CALLS_SWITCHED_OFF
        raise CudaDapError(
            (_NO_CALLS_IN_HOVERS if needs_call else wording.why_missing(error.missing)) + remark
        ) from None
    # cuda-gdb takes a register that doesn't exist for a variable that was never set.
    if variable.content == Scalar(Printed("void")) and _GPU_REGISTER.fullmatch(expression.text):
        owner = "This GPU thread has no" if isinstance(place.thread, GpuThread) else "A host thread has no GPU"
        raise CudaDapError(f"{owner} register {expression}.")
    node = values.node(variable)
    if not remark:  # Statistics would take what lies outside the array for its elements.
        node = await whole_arrays.with_summary(values, variable, node)
    remark += await release_builds.remark_on(values, expression)
    return replace(node, value=node.value + remark, remark=remark)


async def _across(snapshot: Snapshot, place: Place, form: str, expression: Expression, page: Page) -> Node:
    if not isinstance(place.thread, GpuThread):
        raise CudaDapError(f"${form}(...) needs a frame of a GPU thread, and this is a host frame.")
    find, unit = (lanes.warp_peers, "lane") if form == "lanes" else (lanes.block_peers, "thread")
    peers = await find(snapshot, place.thread, place.level)
    return await across.in_each(snapshot, await as_array(snapshot, place, expression), peers, unit, page)
