"""Narrows an exception's general meaning down to this fault's cause, by its instruction and its address."""

import re
from dataclasses import replace

from cuda_dap.binary import mbarrier, sass_flow
from cuda_dap.binary.sass import INSTRUCTION_BYTES, Function, Instruction
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import addresses, exceptions, register_values
from cuda_dap.debugger.diagnosis.exceptions import Cause
from cuda_dap.debugger.diagnosis.fault_model import SANITIZER, STACK_OVERFLOW, TRAP, Fault
from cuda_dap.debugger.state import frames, grid, memory
from cuda_dap.debugger.state.users_code import source_lines

_LOCAL_ATOMIC = "Atomics work only on global and shared memory. Check that the operand is not a local copy."
_HOST_VTABLE = "An object that is copied from the host keeps the host's vtable. Construct it on the device."
_HOST_THIS = "A device lambda that uses a member captures the host's `this`; capture `*this`, or copy the member first."
_STACK_TEST_INSTRUCTIONS = 4


async def narrow(snapshot: Snapshot, fault: Fault, function: Function) -> Fault:
    if _overflows_stack(fault, function):
        fault = fault if fault.guilty else await _with_deepest_threads(snapshot, fault)
        return replace(fault, name=STACK_OVERFLOW, cause=exceptions.OVERFLOWED_STACK, access=None, address=None)
    if fault.name == TRAP:
        return replace(fault, cause=await _of_trap(snapshot, fault, function))
    if fault.instruction and "Illegal Instruction" in fault.name:
        return replace(fault, cause=await _of_refused(snapshot, fault, fault.instruction) or fault.cause)
    fault = replace(fault, cause=_of_access(fault) or fault.cause)
    is_unmapped = exceptions.is_unmapped(fault.name) or fault.name == SANITIZER
    is_flat = fault.access and fault.access.space in ("generic", "global")
    address = fault.likely_address if fault.address is None else fault.address
    if is_unmapped and is_flat and address is not None:
        return await _with_kind_of_address(snapshot, fault, function, address)
    return fault


def _overflows_stack(fault: Fault, function: Function) -> bool:
    """-G code tests the stack pointer, which is R1, and traps. Optimised code faults at a fixed offset from it."""
    if fault.name == TRAP:
        before = sass_flow.span(function, fault.pc - _STACK_TEST_INSTRUCTIONS * INSTRUCTION_BYTES, fault.pc)
        return any("SR_LMEMHIOFF" in instruction.operands for instruction in before)
    access = fault.access
    return exceptions.is_out_of_range(fault.name) and bool(
        access and access.space == "local" and access.registers == ["R1"]
    )


async def _with_deepest_threads(snapshot: Snapshot, fault: Fault) -> Fault:
    """Blames the running lanes if no other lane of the warp is as deep in its stack, which grows downwards."""
    assert isinstance(fault.focus, GpuThread)
    lanes = await grid.lanes(snapshot, fault.focus)
    pointers = [(await register_values.read(snapshot, Place(lane.thread), ["R1"])).get("R1", 0) for lane in lanes]
    deepest = [lane for lane, pointer in zip(lanes, pointers, strict=True) if pointer == min(pointers)]
    if not (min(pointers) and all(lane.active for lane in deepest)):
        return fault
    return replace(fault, guilty=[lane.thread for lane in deepest], focus=deepest[0].thread, suspects={})


async def _of_trap(snapshot: Snapshot, fault: Fault, function: Function) -> Cause:
    """The compiler also puts a trap in place of an operation that it can see to be invalid."""
    lines = source_lines(snapshot.debuggee, fault.frame.file) if fault.frame and fault.frame.file else []
    code = lines[fault.frame.line - 1].partition("//")[0] if fault.frame and 0 < fault.frame.line <= len(lines) else ""
    if (await frames.rows(snapshot, fault.focus))[0].get("func") == "__trap" or "__trap" in code:
        return Cause("the kernel called __trap()", "The condition just before the call says why.")
    has_atomics = any(each.opcode.startswith(("ATOM", "RED")) for each in function.values())
    if re.search(r"\batomic[A-Z]\w*\(", code) and not has_atomics:
        return Cause("the compiler has put a trap in place of an atomic operation that can't be valid", _LOCAL_ATOMIC)
    return Cause(
        "the kernel ran a trap, from a call such as __trap(), or from the compiler in place of an operation that can't "
        "be valid, such as an atomic on a local variable"
    )


async def _of_refused(snapshot: Snapshot, fault: Fault, instruction: Instruction) -> Cause | None:
    if instruction.is_tensor_copy:
        return Cause(
            "the GPU refused to start a TMA copy, for a tensor map or coordinates that are not valid",
            "Check that cuTensorMapEncode succeeded, that the map is not host memory, and that the box starts on a "
            "multiple of 16 bytes.",
        )
    if instruction.is_bulk_copy:
        return Cause("the GPU refused to start a bulk copy", "Its size and addresses must be multiples of 16 bytes.")
    if not instruction.uses_mbarrier:
        return None
    # We can read only this block's shared memory, and a larger address may be that of another block in the cluster.
    is_own = fault.address is not None and fault.address < memory.WINDOW
    bits = await memory.read_mbarrier(snapshot, Place(fault.focus), fault.address or 0) if is_own else None
    if bits is None:
        return Cause(
            "the GPU refused an operation on an mbarrier, as it does if that was never initialised, or gets more "
            "arrivals or bytes than it can take"
        )
    if state := mbarrier.decode(bits):
        return Cause(f"the GPU refused an operation on an mbarrier whose state is: {state}")
    return Cause(
        "an operation on an mbarrier that was never initialised, or got more arrivals or bytes than it can take",
        "Check that mbarrier.init has run before, with the right count, and that nothing overwrites the barrier.",
    )


def _of_access(fault: Fault) -> Cause | None:
    access, instruction = fault.access, fault.instruction
    if exceptions.is_misaligned(fault.name) and instruction and instruction.is_bulk_copy:
        return Cause("a bulk copy whose addresses are not multiples of 16 bytes")
    if exceptions.is_misaligned(fault.name) and instruction and instruction.is_tensor_copy:
        return Cause("a misaligned TMA copy", "Shared memory must be aligned to 128 bytes, and the tensor map to 64.")
    if not access:
        return None
    if exceptions.is_out_of_range(fault.name) and access.space == "shared":
        advice = "Check the index, and for dynamic shared memory the number of bytes that the launch asks for."
        return Cause("an access beyond the block's shared memory", advice)
    if exceptions.is_out_of_range(fault.name) and access.space == "local":
        return Cause("an access beyond the thread's local memory")
    if exceptions.is_wrong_space(fault.name) and access.verb == "atomic update":
        return Cause("an atomic operation on memory that allows none", _LOCAL_ATOMIC)
    return None


async def _with_kind_of_address(snapshot: Snapshot, fault: Fault, function: Function, address: int) -> Fault:
    kind = await addresses.describe(snapshot, Place(fault.focus), address, fault.pc)
    if not (kind and fault.cause):
        return fault
    advice = kind.advice
    if kind.is_hosts and _loads_function_pointer(fault, function):
        advice = _HOST_VTABLE
    elif kind.is_hosts and "lambda" in fault.kernel:
        advice += f" {_HOST_THIS}"
    subject = "The first suspect's address" if fault.address is None else "The address"
    return replace(fault, cause=replace(fault.cause, advice=advice), notes=(*fault.notes, f"{subject} {kind.text}."))


def _loads_function_pointer(fault: Fault, function: Function) -> bool:
    """Whether the next call is to an address that the faulting instruction was to load, as from a vtable."""
    following = sass_flow.span(function, fault.pc, function.last_address)
    call = next((each for each in following if each.opcode == "CALL"), None)
    origin = sass_flow.origin_of(function, call.address, call.operands[0]) if call else None
    if origin and origin.instruction.opcode == "LDC" and (index := re.search(r"\[(R\d+)", origin.instruction.text)):
        origin = sass_flow.origin_of(function, origin.instruction.address, index[1])  # A vtable may hold indices.
    return bool(origin and origin.instruction.address == fault.pc)
