"""Explains a device fault: what happened, where, and in which thread, if that can be known."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from cuda_dap.binary.sass import INSTRUCTION_BYTES, Access, Instruction
from cuda_dap.debugger.coords import GpuThread, Kernel, Place
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.reading import Printed
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import faulting_lanes, value_patterns
from cuda_dap.debugger.state import disassembly, frames, grid, lanes
from cuda_dap.debugger.state.frames import Corrections, Frame
from cuda_dap.debugger.state.grid import Lane
from cuda_dap.mi.quoting import evaluate

ASSERT = "Warp Assert"
TRAP = "Trap"
SANITIZER = "Invalid Memory Access"

_MEMCHECK = 'Run with `"memcheck": true`, or under compute-sanitizer, to get the exact thread.'
_MEANINGS = {
    "Illegal Address": ("an access outside every allocation", "Check the index, and that the pointer is live."),
    "Misaligned": ("an address that is not a multiple of the access size", "Check pointer casts and byte offsets."),
    "Out of range": ("an access beyond the shared or local memory", "Check the index and the launch's shared size."),
    "Address Space": ("an address in the wrong memory space", "Check where the pointer came from."),
    "Assert": ("a device-side assert failed", "Its message, in the program's output, names the condition."),
    "Trap": ("the kernel called __trap()", "The condition just before the call says why."),
    "Stack Overflow": ("the thread's stack overflowed", "Recurse less, or raise cudaLimitStackSize."),
    "Illegal Instruction": ("the GPU met an instruction that it can't run", "Check function pointers and -arch."),
    "Invalid PC": ("a jump to an address that holds no code", "Check function pointers and virtual calls."),
    SANITIZER: ("compute-sanitizer stopped at a bad access", "Check the index, and that the pointer is live."),
}


@dataclass(frozen=True)
class Fault:
    """A device fault, with all that is known of where it happened and who caused it."""

    name: str
    kernel: Kernel
    focus: GpuThread
    warp: list[GpuThread]
    pc: int
    guilty: list[GpuThread] = field(default_factory=list)  # Empty unless known for certain.
    address: int | None = None
    access: Access | None = None
    instruction: str | None = None
    doubt: str = ""
    suspects: dict[GpuThread, str] = field(default_factory=dict)
    frame: Frame | None = None  # The innermost of the user's own.
    report: str = ""  # What compute-sanitizer said.
    corrections: Corrections = field(default_factory=Corrections)

    @property
    def headline(self) -> str:
        where = f" at {os.path.basename(self.frame.file)}:{self.frame.line}" if self.frame and self.frame.file else ""
        who = self.guilty[0] if self.guilty else f"block {self.focus.block}"
        return f"{self.name}{where} in kernel {self.kernel.name}, {who}"

    @property
    def details(self) -> list[str]:
        meaning, advice = next(
            (pair for key, pair in _MEANINGS.items() if key in self.name.replace("-", " ")), ("", "")
        )
        lines = [f"Cause: {meaning}."] if meaning else []
        if self.access:
            at = "" if self.address is None else f" at address {self.address:#x}"
            lines.append(f"Access: {self.access.verb} of {self.access.size} bytes{at} (`{self.instruction}`).")
        if len(self.guilty) > 1:
            lines.append(f"{len(self.guilty)} threads of this warp did so; the first is shown.")
        if not self.guilty:
            lines.append(
                f"Only the warp is known (threads {self.warp[0].thread} to {self.warp[-1].thread}): {self.doubt}."
            )
            lines += [f"Suspect: thread {thread.thread}, where {why}." for thread, why in self.suspects.items()]
        if self.name == ASSERT and re.search(r"at::native.*(?i:index|gather|scatter|embedding|nll)", self.kernel.name):
            advice = f"PyTorch asserts here that indices are in range: check the index or label tensor. {advice}"
        elif not (self.frame and self.frame.file):
            lines.append("The kernel has no line information. Build with -lineinfo, which costs no speed, or -G.")
        lines += self.report.splitlines()
        if steps := " ".join(filter(None, ("" if self.guilty else _MEMCHECK, advice))):
            lines.append(f"Next: {steps}")
        return lines

    @property
    def explanation(self) -> str:
        return "\n".join([f"{self.headline}.", *self.details])


async def diagnose(snapshot: Snapshot, thread: GpuThread, reported: str | None, trapped: bool) -> Fault | None:
    """Returns the fault, or None if the stop is none. A dump made at a breakpoint also says SIGTRAP."""
    warp = await grid.lanes(snapshot, thread)
    name = reported or next((lane.exception for lane in warp if lane.exception), None)
    active = [lane for lane in warp if lane.active] or warp
    lane = next((lane for lane in active if lane.thread == thread), active[0])
    place = Place(lane.thread)
    if "__assert" in (await frames.rows(snapshot, lane.thread))[0].get("func", ""):
        name = ASSERT
    if not (name or trapped or _from_sanitizer(snapshot)):
        return None
    kernel = await grid.kernel(snapshot, thread.kernel)
    (error_pc,) = await snapshot.read(place, evaluate("(unsigned long)$errorpc"))
    pc = int(error_pc.value, 0) if error_pc.ok and error_pc.value[:1].isdigit() else None
    fault = Fault(name or "", kernel, lane.thread, kernel.warp_of(thread), pc or lane.pc)
    function = {} if name == ASSERT else await disassembly.sass(snapshot, place, fault.pc)
    just_run = [function[address] for address in (pc, lane.pc - INSTRUCTION_BYTES) if address in function]
    trap = next((instruction for instruction in just_run if instruction.is_trap), None)
    if name == ASSERT:
        fault = replace(fault, guilty=[lane.thread])
    elif trap:
        fault = await _trap(snapshot, fault, trap, active)
    elif name:
        fault = await _exception(snapshot, fault, warp, function, located=pc is not None)
    elif len(warp) == 1 and await _is_sanitizers_dump(snapshot, kernel, function.get(lane.pc)):
        fault = await _sanitizer_finding(snapshot, fault, lane, function)
    else:
        return None
    return await _with_frame(snapshot, fault, lane.pc)


async def unreported(snapshot: Snapshot) -> GpuThread | None:
    """Returns a thread with an exception, looking at one warp for each pc. A failed assert has a pc of its own."""
    for kernel in await grid.kernels(snapshot):
        by_pc = {warp.pc: warp for warp in await grid.warps(snapshot, kernel)}
        for warp in by_pc.values():
            with suppress(Unreachable):
                if faulted := [lane for lane in await grid.lanes(snapshot, warp.leader) if lane.exception]:
                    return faulted[0].thread
    return None


def _from_sanitizer(snapshot: Snapshot) -> bool:
    return bool(snapshot.debuggee.dump and snapshot.debuggee.dump.from_sanitizer)


async def _with_frame(snapshot: Snapshot, fault: Fault, warp_pc: int) -> Fault:
    """Adds the user's frame, as it was at the faulting instruction. The warp has usually run on since."""
    if fault.pc != warp_pc:
        fault = replace(fault, corrections=Corrections(faults={(fault.warp[0], warp_pc): fault.pc}))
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


async def _exception(
    snapshot: Snapshot, fault: Fault, warp: list[Lane], function: dict[int, Instruction], located: bool
) -> Fault:
    marked = [lane.thread for lane in warp if lane.exception]
    if fault.name.startswith("Lane") and marked:  # Lane exceptions are exact.
        return replace(fault, guilty=marked, focus=marked[0])
    if not located:
        found = faulting_lanes.Blame(
            doubt="the GPU did not record the faulting instruction, so the line is approximate too"
        )
    else:
        found = await faulting_lanes.find(snapshot, warp, function, fault.pc, fault.name)
        if instruction := function.get(fault.pc):
            fault = replace(fault, access=instruction.access(), instruction=instruction.text)
    if found.guilty:
        threads = [lane.thread for lane in found.guilty]
        return replace(fault, guilty=threads, focus=threads[0], address=next(iter(found.guilty.values())))
    suspects = {lane.thread: f"the address registers hold {address:#x}" for lane, address in found.suspects.items()}
    suspects = await _odd_lanes(snapshot, fault.focus) or dict(list(suspects.items())[:4])
    return replace(fault, doubt=found.doubt, suspects=suspects)


async def _odd_lanes(snapshot: Snapshot, thread: GpuThread) -> dict[GpuThread, str]:
    peers = await lanes.warp_peers(snapshot, thread, 0)
    reasons: dict[int, list[str]] = {}
    for (name, _), values in (await lanes.local_values(snapshot, peers)).items():
        samples = [(position, value) for position, value in values.items() if isinstance(value, Printed)]
        for position, value in value_patterns.outliers(samples):
            reasons.setdefault(position, []).append(f"`{name}` is {value.text}")
    oddest_first = sorted(reasons, key=lambda position: -len(reasons[position]))[:4]
    return {
        peers[position].thread: " and ".join(reasons[position]) + ", unlike the others" for position in oddest_first
    }


async def _is_sanitizers_dump(snapshot: Snapshot, kernel: Kernel, instruction: Instruction | None) -> bool:
    """Such a dump bears no mark, but holds one thread of the whole launch, about to access memory."""
    if _from_sanitizer(snapshot):
        return True
    if not snapshot.debuggee.dump or not (instruction and instruction.touches_memory):
        return False
    dumped = sum(len(run.ranks) for run in await grid.thread_runs(snapshot, kernel.id))
    return dumped == 1 < kernel.grid.volume * kernel.block.volume


async def _sanitizer_finding(snapshot: Snapshot, fault: Fault, lane: Lane, function: dict[int, Instruction]) -> Fault:
    fault = replace(fault, name=SANITIZER, guilty=[lane.thread])
    if (instruction := function.get(lane.pc)) and (access := instruction.access()):
        # The instruction has not run yet, so its registers are intact.
        addresses = await faulting_lanes.lane_addresses(snapshot, [lane], instruction, access) or {}
        return replace(fault, access=access, instruction=instruction.text, address=addresses.get(lane))
    return fault
