"""Turns a user's expression into one that cuda-gdb answers truly in a given frame."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from cuda_dap.debugger.coords import GpuThread, HostThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import lost_variables
from cuda_dap.debugger.values import device_mirror, library_types
from cuda_dap.debugger.values.syntax import COPY, Span, analyse, as_operand, split_top_level
from cuda_dap.mi.quoting import console, evaluate
from cuda_dap.mi.records import Reply
from cuda_dap.system.errors import CudaDapError

_CALL_SECONDS = 10
_RESUME_IN_CALLS = "device_resume_on_cpu_dynamic_function_call"
_SPACE = re.compile(r"@(global|generic|shared|local|constant)\b")


def _replace(text: str, span: Span, new: str) -> str:
    return text[: span[0]] + new + text[span[1] :]


async def type_of(snapshot: Snapshot, place: Place | None, expression: str) -> str:
    """Empty if the expression is wrong. Evaluates nothing."""
    return (await snapshot.text(place, f"whatis {expression}")).removeprefix("type = ").strip()


async def prepare(snapshot: Snapshot, place: Place | None, text: str) -> str:
    """Runs the expression's calls and assignments, once, and returns an expression for its result."""
    if place is None:
        return text
    mirrored = isinstance(place.thread, HostThread) and device_mirror.applies(snapshot)
    if isinstance(place.thread, GpuThread):
        lost = await lost_variables.lost_variables(snapshot, place)
        if used := lost.keys() & {text[slice(*span)] for span in analyse(text).names}:
            raise CudaDapError(f"`{min(used)}` is {lost[min(used)]}.")
        text = await _index_containers(snapshot, place, text) if snapshot.debuggee.may_run_python else text
        text = await _reach_constants(snapshot, place, text) if snapshot.debuggee.dump else text
        text = await _qualify_casts(snapshot, place, text)
    else:
        text = await _index_containers(snapshot, place, text)
    if mirrored:
        text = await _hoist_effects(snapshot, place, text)
    analysis = analyse(text)
    if not analysis.has_effects:
        if mirrored:
            async with snapshot.mirroring:
                await device_mirror.prepare(snapshot, place, text)
        return text
    if (analysis.assigns or analysis.increments) and not text.lstrip().startswith("$"):
        snapshot.debuggee.require_writable()
    # Another request's copy, between the assignment and its way back, would undo it.
    async with snapshot.calling, snapshot.control.calling(), snapshot.mirroring:
        copies = await device_mirror.prepare(snapshot, place, text) if mirrored else []
        result = await _run_once(snapshot, place, text, bool(analysis.calls))
        await device_mirror.write_back(snapshot, copies)
    return result


async def as_array(snapshot: Snapshot, place: Place, text: str) -> str:
    """`ptr@N` and `ptr,N` mean N elements. To cuda-gdb, `ptr@N` is N pointers, all but one of them garbage."""
    for separator in ("@", ","):
        parts = split_top_level(text, separator)
        if len(parts) == 2 and all(parts):
            analysis = analyse(operand := parts[0])
            if analysis.pointer_casts and not analysis.has_effects:
                operand = await prepare(snapshot, place, operand)
            kind = await type_of(snapshot, place, f"{as_operand(operand)} + 0")
            is_element = parts[0].startswith("*") or parts[0].endswith("]")  # gdb's own form, as in `rows[0]@2`.
            if separator == "@" and is_element:
                return text
            if re.search(r"\*[^<>*]*$", kind) or library_types.layout_of(await type_of(snapshot, place, operand)):
                return f"{as_operand(parts[0])}[0]@({parts[1]})"
            if separator == "," and parts[1].isdigit() and not analysis.has_effects and kind:
                raise CudaDapError(f"`{parts[0]}` is no pointer, array or vector, so it has no {parts[1]} elements.")
    return text


async def _run_once(snapshot: Snapshot, place: Place, text: str, calls: bool) -> str:
    """Editors evaluate watches at every stop, so a call that stopped at a breakpoint would never end."""
    name = f"${snapshot.new_name()}"
    numbers = " ".join(snapshot.control.enabled_breakpoints()) if calls else ""
    before, after = ([f"-break-{verb} {numbers}"] * bool(numbers) for verb in ("disable", "enable"))
    if calls and snapshot.debuggee.uses_cuda:  # By default a host call lets the kernels run on, unseen.
        (usual,) = await snapshot.read(None, f"-gdb-show cuda {_RESUME_IN_CALLS}")
        if usual.ok and usual.value == "on":
            before.append(console(f"set cuda {_RESUME_IN_CALLS} off"))
            after.append(console(f"set cuda {_RESUME_IN_CALLS} on"))
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(_interrupt_later, snapshot)
        try:
            replies = await snapshot.act(place, *before, evaluate(f"{name} = ({text}), 0"), *after)
        except CudaDapError as error:
            replies = [Reply.refusal(str(error))] * (len(before) + 1)
        tasks.cancel_scope.cancel()
    snapshot.forget()
    if "was signaled" in (reply := replies[len(before)]).error:
        raise CudaDapError(f"The call crashed, was paused, or took over {_CALL_SECONDS} s, and was abandoned.")
    reply.checked()
    return name


async def _interrupt_later(snapshot: Snapshot) -> None:
    await anyio.sleep(_CALL_SECONDS)
    snapshot.control.interrupt_call()


async def _hoist_effects(snapshot: Snapshot, place: Place, text: str) -> str:
    """`f()[2]` and `p[i++]` must run their effect before the address that they read can be known."""
    while True:
        analysis = analyse(text)
        effects = sorted([*analysis.calls, *analysis.increments], key=lambda span: span[1] - span[0])
        inner = next(
            (e for e in effects if any(o != e and o[0] <= e[0] and e[1] <= o[1] for o in analysis.objects)), None
        )
        if not inner:
            return text
        text = _replace(text, inner, await prepare(snapshot, place, text[inner[0] : inner[1]]))


async def _index_containers(snapshot: Snapshot, place: Place, text: str) -> str:
    """`v[3]` needs no operator[], which is often inlined away, and whose call a hover may not make."""
    for index in range(len(analyse(text).subscripted)):
        span = analyse(text).subscripted[index]
        operand = text[span[0] : span[1]]
        kind = await type_of(snapshot, place, operand)
        if isinstance(place.thread, HostThread) and (layout := library_types.layout_of(kind)):
            text = _replace(text, span, f"{operand}.{layout.data}")
        elif (element := library_types.numba_element(kind)) and ", 1d, C)" in kind:
            text = _replace(text, span, f"((@generic {element[1]}*){operand}.data)")
    return text


async def _reach_constants(snapshot: Snapshot, place: Place, text: str) -> str:
    """Before 13.0, cuda-gdb can't read `__constant__` data in a dump, except by its address in global memory."""
    for span in sorted(analyse(text).names, reverse=True):
        name = text[slice(*span)]
        if text[: span[0]].endswith("&") or not (kind := await type_of(snapshot, place, f"&{name}")).count("@constant"):
            continue
        if "INVALID_WARP" in (await snapshot.read(place, evaluate(f"*(@constant char*)&{name}")))[0].error:
            text = _replace(text, span, f"(*({kind.replace('@constant', '@global')})((unsigned long)&{name}))")
    return text


async def _qualify_casts(snapshot: Snapshot, place: Place, text: str) -> str:
    """On the device, `(float4*)p` drops the address space and reads host memory, or a parameter's own address."""
    count = len(analyse(text).pointer_casts)
    for index in range(count):
        cast = analyse(text).pointer_casts[index]
        target, operand = text[slice(*cast.type)], text[slice(*cast.operand)]
        if not operand.startswith("((unsigned long)"):
            text = _replace(text, cast.operand, f"((unsigned long)({operand}))")
        if "@" not in target:
            if not await type_of(snapshot, place, f"({target})0"):
                raise CudaDapError(f"There is no type `{target}` here. Only types that the program uses are known.")
            space = space_of(await type_of(snapshot, place, f"&*({operand})")) or "generic"
            text = _replace(text, cast.type, f"@{space} {target}")
    return await _copy_cast_structs(snapshot, place, text) if count else text


async def _copy_cast_structs(snapshot: Snapshot, place: Place, text: str) -> str:
    """A cast's address space doesn't reach the members of a struct, so they are taken from a copy of all of it."""
    for index in range(len(analyse(text).member_owners)):
        span = analyse(text).member_owners[index]
        owner = text[slice(*span)]
        if "(@" in owner.replace("<@", "(@") and COPY not in owner:
            arrow = text[span[1] :].lstrip().startswith("->")
            end = text.index("->", span[1]) + 2 if arrow else span[1]
            text = _replace(text, (span[0], end), f"({COPY} = {'*' * arrow}{owner})" + "." * arrow)
    if COPY in text and (analyse(text).assigns or analyse(text).increments):
        raise CudaDapError("cuda-gdb can't change a member through a cast on the device. Cast to the member's type.")
    is_struct = re.search(r"\}\s*$", await snapshot.text(place, f"ptype {text}"))
    return f"({COPY} = {text})" if is_struct and COPY not in text else text


def space_of(type_name: str) -> str | None:
    """The memory that an object of the type is in, or that a pointer of the type leads to."""
    match = _SPACE.search(type_name)
    return match[1] if match else None


@asynccontextmanager
async def no_calls(snapshot: Snapshot) -> AsyncIterator[None]:
    """While this lasts, cuda-gdb calls no functions. Calls that are spelled out wait for it to end."""
    async with snapshot.calling:
        snapshot.gdb.post(["-gdb-set may-call-functions off"])
        try:
            yield
        finally:
            snapshot.gdb.post(["-gdb-set may-call-functions on"])
