"""Finds out what a device fault was, where it happened, and in which thread, if that can be known."""

from contextlib import suppress
from dataclasses import replace

from cuda_dap.binary.sass import INSTRUCTION_BYTES, Function, Instruction
from cuda_dap.debugger.coords import GpuThread, Kernel, Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.reading import Printed
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import asserts, exceptions, fault_causes, faulting_lanes, value_patterns
from cuda_dap.debugger.diagnosis.exceptions import ASSERT, Cause
from cuda_dap.debugger.diagnosis.fault_model import SANITIZER, TRAP, Fault
from cuda_dap.debugger.state import disassembly, frames, grid, lanes
from cuda_dap.debugger.state.frame_model import Corrections
from cuda_dap.debugger.state.grid import Lane
from cuda_dap.mi.quoting import evaluate

_STOPPED_BY_SANITIZER = "compute-sanitizer stopped at this access"
_MAY_BE_UNINITIALISED = (
    ". Its dump doesn't say why: memcheck stops at a read outside an allocation, and initcheck at one of memory that "
    "was never written"
)


async def diagnose(snapshot: Snapshot, thread: GpuThread, reported: str | None, trapped: bool) -> Fault | None:
    """Returns the fault, or None if the stop is none. A dump made at a breakpoint also says SIGTRAP."""
    warp = await grid.lanes(snapshot, thread)
    name = reported or next((lane.exception for lane in warp if lane.exception), None)
    active = [lane for lane in warp if lane.active] or warp
    lane = next((lane for lane in active if lane.thread == thread), active[0])
    if asserts.is_handler((await frames.rows(snapshot, lane.thread))[0].get("func", "")):
        name = ASSERT
    dump = snapshot.debuggee.dump
    if not (name or trapped or (dump and dump.from_sanitizer)):
        return None
    kernel = await grid.kernel(snapshot, thread.kernel)
    error_pc = await read_error_pc(snapshot, lane.thread)
    fault = Fault(name or "", kernel.name, lane.thread, kernel.warp_of(thread), error_pc or lane.pc)
    if name == ASSERT:
        return await _with_frame(snapshot, await asserts.explain(snapshot, fault, lane.thread))
    function = await disassembly.sass(snapshot, Place(lane.thread), fault.pc)
    just_run = [function[address] for address in (error_pc or 0, lane.pc - INSTRUCTION_BYTES) if address in function]
    if trap := next((instruction for instruction in just_run if instruction.is_trap), None):
        fault = await _trap(snapshot, fault, trap, active)
    elif name:
        fault = await _exception(snapshot, fault, warp, function, located=error_pc is not None)
    elif await _is_sanitizers_dump(snapshot, kernel, lane.pc, function):
        fault = await _sanitizer_finding(snapshot, fault, active, function)
    else:
        return None
    if fault.pc != lane.pc:  # The warp has run on since.
        moved = {(fault.warp[0], each.pc): fault.pc for each in warp if each.active or each.thread in fault.guilty}
        fault = replace(fault, corrections=Corrections(faults=moved))
    return await fault_causes.narrow(snapshot, await _with_frame(snapshot, fault), function)


async def read_error_pc(snapshot: Snapshot, thread: GpuThread) -> int | None:
    """Returns the address of the instruction at which the thread's warp faulted, if the GPU recorded one."""
    (reply,) = await snapshot.read(Place(thread), evaluate("(unsigned long)$errorpc"))
    return int(reply.value, 0) if reply.ok and reply.value[:1].isdigit() else None


async def unreported(snapshot: Snapshot) -> GpuThread | None:
    """Returns a thread with an exception, looking at one warp for each pc. A failed assert has a pc of its own."""
    for kernel in await grid.kernels(snapshot):
        by_pc = {warp.pc: warp for warp in await grid.warps(snapshot, kernel)}
        for warp in by_pc.values():
            with suppress(Unreachable):
                if faulted := [lane for lane in await grid.lanes(snapshot, warp.leader) if lane.exception]:
                    return faulted[0].thread
    return None


async def _with_frame(snapshot: Snapshot, fault: Fault) -> Fault:
    stack = await frames.stack(snapshot, fault.focus, fault.corrections)
    return replace(fault, frame=next((frame for frame in stack if frame.is_users), stack[0]))


async def _trap(snapshot: Snapshot, fault: Fault, trap: Instruction, active: list[Lane]) -> Fault:
    threads = [lane.thread for lane in active]
    if trap.guard:
        guards = await snapshot.sweep([(Place(thread), [evaluate(f"${trap.guard}")]) for thread in threads])
        wanted = "0" if trap.guard_negated else "1"
        threads = [
            t for t, got in zip(threads, guards, strict=True) if isinstance(got, list) and got[0].value == wanted
        ]
    focus = threads[0] if threads else fault.focus
    return replace(fault, name=TRAP, pc=trap.address, guilty=threads, focus=focus, doubt="no lane's predicate is set")


async def _exception(snapshot: Snapshot, fault: Fault, warp: list[Lane], function: Function, located: bool) -> Fault:
    fault = replace(fault, cause=exceptions.cause_of(fault.name))
    marked = [lane.thread for lane in warp if lane.exception]
    if fault.name.startswith("Lane") and marked:  # Lane exceptions are exact.
        return replace(fault, guilty=marked, focus=marked[0])
    if not located:
        doubt = "the GPU did not record the faulting instruction, so the line is approximate too"
        return replace(fault, doubt=doubt, suspects=await _odd_lanes(snapshot, warp))
    found = await faulting_lanes.find(snapshot, warp, function, fault.pc, fault.name)
    fault = replace(fault, access=found.access, instruction=function.get(fault.pc))
    if found.guilty:
        threads = [lane.thread for lane in found.guilty]
        return replace(fault, guilty=threads, focus=threads[0], address=next(iter(found.guilty.values())))
    if found.is_computed and found.suspects:
        first = list(found.suspects.items())[:4]
        suspects = {lane.thread: f"the address works out as {address:#x}" for lane, address in first}
        return replace(fault, doubt=found.doubt, suspects=suspects, likely_address=first[0][1])
    suspects = {lane.thread: f"the address registers hold {address:#x}" for lane, address in found.suspects.items()}
    suspects = await _odd_lanes(snapshot, warp) or dict(list(suspects.items())[:4])
    return replace(fault, doubt=found.doubt, suspects=suspects)


async def _odd_lanes(snapshot: Snapshot, warp: list[Lane]) -> dict[GpuThread, str]:
    peers = await lanes.warp_peers(snapshot, next((lane for lane in warp if lane.active), warp[0]).thread, 0)
    reasons: dict[int, list[str]] = {}
    for (name, _), values in (await lanes.local_values(snapshot, peers)).items():
        samples = [(position, value) for position, value in values.items() if isinstance(value, Printed)]
        for position, value in value_patterns.outliers(samples):
            reasons.setdefault(position, []).append(f"`{name}` is {value.text}")
    oddest_first = sorted(reasons, key=lambda position: -len(reasons[position]))[:4]
    return {
        peers[position].thread: " and ".join(reasons[position]) + ", unlike the others" for position in oddest_first
    }


async def _is_sanitizers_dump(snapshot: Snapshot, kernel: Kernel, pc: int, function: Function) -> bool:
    """Such a dump bears no mark. It holds only the threads that erred, stopped as if at a breakpoint on their access.

    One made at a real breakpoint can also hold just one warp. But that never skips the abort, and starts a line.
    """
    dump = snapshot.debuggee.dump
    if not dump or dump.from_sanitizer:
        return bool(dump)
    if not (pc in function and function[pc].touches_memory):
        return False
    if dump.skips_abort:
        return True
    if len(await grid.warps(snapshot, kernel.id)) > 1:
        return False
    dumped = sum(len(run.ranks) for run in await grid.thread_runs(snapshot, kernel.id))
    line = await symbols.line_at(snapshot.gdb, pc)
    return dumped < kernel.grid.volume * kernel.block.volume and (dumped == 1 or bool(line and line.start != pc))


async def _sanitizer_finding(snapshot: Snapshot, fault: Fault, erring: list[Lane], function: Function) -> Fault:
    threads = [lane.thread for lane in erring]
    fault = replace(fault, name=SANITIZER, cause=Cause(_STOPPED_BY_SANITIZER), guilty=threads, focus=threads[0])
    instruction = function.get(fault.pc)
    if not (instruction and (access := instruction.access())):
        return fault
    # The instruction has not run yet, so its registers are intact.
    addresses = await faulting_lanes.lane_addresses(snapshot, erring[:1], function, instruction, access) or {}
    if access.verb == "read":
        fault = replace(fault, cause=Cause(_STOPPED_BY_SANITIZER + _MAY_BE_UNINITIALISED))
    return replace(fault, access=access, instruction=instruction, address=addresses.get(erring[0]))
