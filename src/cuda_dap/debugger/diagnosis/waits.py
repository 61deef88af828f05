"""Finds out what threads wait for: an mbarrier, their cluster, their grid, or the other lanes of their warp."""

import os
import re
from dataclasses import dataclass
from enum import Enum

import anyio.to_thread

from cuda_dap.binary import mbarrier, sass_flow
from cuda_dap.binary.mbarrier import Mbarrier
from cuda_dap.binary.sass import INSTRUCTION_BYTES, WARP_OPERATIONS, Function, Instruction
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import register_values
from cuda_dap.debugger.state import disassembly, grid, memory, misplaced_variables
from cuda_dap.debugger.state.frame_model import Frame
from cuda_dap.mi.quoting import evaluate

_GRID_SYNC = re.compile(r"cooperative_groups::.*(sync_grids|grid::sync|grid_group::sync)")
_CUDA_BARRIER_WAIT = re.compile(r"^cuda::.*barrier<.*>::(arrive_and_)?wait")


class WaitKind(Enum):
    """What threads can wait at. The values follow the word "waiting"."""

    BLOCK = "at a barrier"
    CLUSTER = "at the cluster's barrier"
    GRID = "at the grid's barrier"
    MBARRIER = "on an mbarrier"
    WARP = "for the rest of their warp"


@dataclass(frozen=True)
class Wait:
    """What some threads wait at."""

    kind: WaitKind
    barrier: int | None = None  # Which of the block's barriers it is.
    count: int | None = None  # How many threads that barrier needs, if not the whole block.
    operation: str = ""  # What the lanes of a warp must do together, such as "a shuffle".


@dataclass(frozen=True)
class AwaitedMbarrier:
    """An mbarrier that threads wait on, as it is in one block."""

    address: int
    name: str | None  # Only -G keeps the names of shared variables.
    state: Mbarrier | None  # None if it can't be read, or is not valid.


def at_block_barrier(instruction: Instruction | None) -> Wait:
    if not instruction:
        return Wait(WaitKind.BLOCK)
    return Wait(WaitKind.BLOCK, instruction.number_at(0), instruction.number_at(1))


def is_in_grid_sync(stack: list[Frame]) -> bool:
    return any(_GRID_SYNC.search(frame.function) for frame in stack)


async def without_helper_of_wait(snapshot: Snapshot, stack: list[Frame]) -> list[Frame]:
    """Returns the stack without its innermost function, if a loop that waits on an mbarrier has called that.

    Under -G such a loop calls helpers, to convert its pointer or to sleep. It is by chance that a pause lands in one.
    """
    place, pc = Place(stack[0].place.thread), stack[0].pc
    callers = [frame for frame in stack if frame.pc != pc]
    if not callers or sass_flow.loop_around(await disassembly.sass(snapshot, place, pc), pc):
        return stack
    call = callers[0].pc - INSTRUCTION_BYTES
    function = await disassembly.sass(snapshot, place, call)
    return callers if _mbarrier_test(function, call) in sass_flow.loop_around(function, call) else stack


async def find(snapshot: Snapshot, thread: GpuThread, stack: list[Frame]) -> Wait | None:
    """Returns what a thread waits at, other than one of its block's barriers."""
    pc = stack[0].pc
    function = await disassembly.sass(snapshot, Place(thread), pc)
    if pc in function and function[pc].opcode == "UCGABAR_WAIT":
        return Wait(WaitKind.CLUSTER)
    if _mbarrier_test(function, pc) or _cuda_barrier_frame(stack):
        return Wait(WaitKind.MBARRIER)
    if pc not in function or function[pc].opcode != "WARPSYNC":
        return None
    if all(lane.pc == pc for lane in await grid.lanes(snapshot, thread)):
        return None
    following = function.get(pc + INSTRUCTION_BYTES)
    return Wait(WaitKind.WARP, operation=WARP_OPERATIONS.get(following.opcode, "") if following else "")


def _mbarrier_test(function: Function, pc: int) -> Instruction | None:
    """Returns the test of an mbarrier that a thread is in, or that its loop repeats."""
    last = function.get(pc - INSTRUCTION_BYTES)
    if last and last.waits_on_mbarrier and sass_flow.always_precedes(function, last.address, pc):
        return last
    loop = sass_flow.loop_around(function, pc)
    # A loop that does other work, such as a pipeline's main loop, is not a wait.
    memory_uses = [each for each in loop if each.touches_memory or "MMA" in each.opcode]
    return memory_uses[0] if memory_uses and all(each.waits_on_mbarrier for each in memory_uses) else None


def _cuda_barrier_frame(stack: list[Frame]) -> Frame | None:
    """Under -G, the loop of a `cuda::barrier` and its test are in different functions."""
    return next((frame for frame in stack if _CUDA_BARRIER_WAIT.search(frame.function) and not frame.inlined), None)


async def awaited_mbarrier(snapshot: Snapshot, thread: GpuThread, stack: list[Frame]) -> AwaitedMbarrier | None:
    """Returns the mbarrier that a thread waits on, or None if its address can't be had at this instruction."""
    address = await _mbarrier_address(snapshot, thread, stack)
    if address is None:
        return None
    address %= memory.WINDOW
    bits = await memory.read_mbarrier(snapshot, Place(thread), address)
    name = await _shared_variable(snapshot, stack[-1].pc, address)
    return AwaitedMbarrier(address, name, None if bits is None else mbarrier.decode(bits))


async def _mbarrier_address(snapshot: Snapshot, thread: GpuThread, stack: list[Frame]) -> int | None:
    if frame := _cuda_barrier_frame(stack):
        this = (await misplaced_variables.find(snapshot, frame.place)).get("this", "this")
        (reply,) = await snapshot.read(frame.place, evaluate(f"(unsigned long){this}"))
        return int(reply.value) if this and reply.ok and reply.value.isdigit() else None
    innermost_pc, pc = stack[0].pc, (await without_helper_of_wait(snapshot, stack))[0].pc
    function = await disassembly.sass(snapshot, Place(thread), pc)
    test = _mbarrier_test(function, pc)
    if not (test and (access := test.access())):
        return None
    loop, registers = sass_flow.loop_around(function, pc), set(access.registers)
    is_fixed = test in loop and not any(each.may_write() & registers or each.opcode == "CALL" for each in loop)
    if is_fixed or register_values.is_intact(function, test.address, pc, registers):
        values = await register_values.read(snapshot, Place(thread), access.registers)
        return access.address(values) if len(values) == len(registers) else None
    if len(registers) > 1 or sass_flow.loop_around(function, test.address) != loop:
        return None
    # Under -G, a loop that converts the pointer in each round holds the address for only a few instructions.
    (register,) = registers
    source = sass_flow.unchanging_source(function, test.address, register, await _conversions_to_shared(snapshot, pc))
    if pc != innermost_pc:  # The helper may have borrowed the register.
        helper = await disassembly.sass(snapshot, Place(thread), innermost_pc)
        if any(source in each.may_write() for each in helper.values()):
            return None
    values = await register_values.read(snapshot, Place(thread), [source] if source else [])
    return access.address({register: values[source]}) if source in values else None


async def _conversions_to_shared(snapshot: Snapshot, pc: int) -> set[int]:
    """Returns the calls of `__cvta_generic_to_shared` in the function around `pc`. They keep a pointer's low bits."""
    from cuda_dap.binary.cubin import read_uses

    function = await symbols.device_symbol_at(snapshot, pc)
    if not (function and function.module and os.path.exists(function.module)):
        return set()
    offsets = await anyio.to_thread.run_sync(read_uses, function.module, function.section, "__cvta_generic_to_shared")
    return {function.start + offset for offset in offsets}


async def _shared_variable(snapshot: Snapshot, kernel_pc: int, address: int) -> str | None:
    from cuda_dap.binary.cubin import read_shared_variables

    kernel = await symbols.device_symbol_at(snapshot, kernel_pc)
    if not (kernel and kernel.module and os.path.exists(kernel.module)):
        return None
    name = kernel.section.removeprefix(".text.")
    for variable in await anyio.to_thread.run_sync(read_shared_variables, kernel.module, name):
        if 0 <= (offset := address - variable.address) < variable.size:
            short = (await symbols.demangled(snapshot.gdb, variable.name)).rpartition("::")[2]
            return f"`{short}`" if variable.size == 8 else f"{offset} bytes into `{short}`"
    return None
