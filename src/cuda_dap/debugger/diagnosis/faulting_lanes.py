"""Finds the lanes that made a bad memory access, from the faulting instruction's address registers.

The hardware reports only the warp. A lane is named only on proof; anything less is a doubt with its reason.
"""

from dataclasses import dataclass, field, replace

from cuda_dap.binary import sass_flow
from cuda_dap.binary.sass import Access, Function, Instruction
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.reading import Printed
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import addresses as address_kinds
from cuda_dap.debugger.diagnosis import exceptions
from cuda_dap.debugger.diagnosis.register_values import Tracer, untrusted
from cuda_dap.debugger.diagnosis.value_patterns import outliers
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.grid import Lane
from cuda_dap.mi.quoting import evaluate


@dataclass(frozen=True)
class Blame:
    """The lanes that are proven to have faulted, or else why none is, and which lanes look odd."""

    guilty: dict[Lane, int | None] = field(default_factory=dict)  # With each lane's address, if it is known.
    doubt: str = ""
    suspects: dict[Lane, int] = field(default_factory=dict)
    access: Access | None = None  # The one that failed.
    is_computed: bool = False  # Whether the suspects' addresses, which are bad, were worked out again.


async def find(snapshot: Snapshot, lanes: list[Lane], function: Function, fault: int, name: str) -> Blame:
    instruction = function.get(fault)
    if not instruction:
        return Blame(doubt="the faulting instruction can't be read")
    # A copy has two accesses. Only the one to shared memory can be out of range, and either can be misaligned.
    accesses = instruction.accesses()
    candidates = accesses[-1:] if exceptions.is_out_of_range(name) else accesses[:1]
    if exceptions.is_misaligned(name):
        candidates = accesses
    blame = Blame(doubt=f"nothing in `{instruction.text}` tells its lanes apart", access=next(iter(candidates), None))
    for access in candidates if not _is_for_whole_warp(instruction) else ():
        blame = replace(await _by_addresses(snapshot, lanes, function, instruction, access, name), access=access)
        if blame.guilty:
            return blame
    return await _by_control_flow(snapshot, lanes, function, instruction, blame.access) or blame


def _running(lanes: list[Lane]) -> list[Lane]:
    return [lane for lane in lanes if lane.active] or lanes[:1]


def _is_for_whole_warp(instruction: Instruction) -> bool:
    """Whether its operands are the warp's uniform registers, or say nothing of what was wrong."""
    return instruction.is_bulk_copy or instruction.uses_mbarrier


async def _by_control_flow(
    snapshot: Snapshot, lanes: list[Lane], function: Function, instruction: Instruction, access: Access | None
) -> Blame | None:
    """Returns the blame if only one lane can have run the instruction, as under `if (threadIdx.x == 0)`."""
    index = sass_flow.only_thread_x(function, instruction.address)
    chosen = [lane for lane in lanes if lane.thread.thread.x == index]
    active = _running(lanes)
    if index is None and not instruction.guard and not untrusted(function, instruction.address, active[0].pc, set()):
        chosen = active if sass_flow.always_precedes(function, instruction.address, active[0].pc) else []
    # In a block of several rows, a lane with the same x may have exited since.
    is_one_row = all(lane.thread.thread[1:] == lanes[0].thread.thread[1:] for lane in lanes)
    if len(chosen) != 1 or (index is not None and not is_one_row):
        return None
    addresses = await lane_addresses(snapshot, chosen, function, instruction, access) if access else None
    return Blame({chosen[0]: (addresses or {}).get(chosen[0])}, access=access)


async def _by_addresses(
    snapshot: Snapshot, lanes: list[Lane], function: Function, instruction: Instruction, access: Access, name: str
) -> Blame:
    active, fault = _running(lanes), instruction.address
    if doubt := untrusted(function, fault, active[0].pc, set()):
        return Blame(doubt=doubt)
    overwritten = untrusted(function, fault, active[0].pc, set(_registers(instruction, access)))
    if active[0].pc == fault and instruction.may_write() & set(access.registers):
        overwritten = "the faulting instruction overwrites its own address"
    if overwritten and sass_flow.loop_around(function, fault):  # What it was made from may be that of a later pass.
        return Blame(doubt=overwritten)
    addresses = await lane_addresses(snapshot, active, function, instruction, access)
    is_computed = addresses is None
    if is_computed and overwritten:
        addresses = await lane_addresses(snapshot, active, function, instruction, access, may_compute=True)
    if addresses is None:
        return Blame(doubt=overwritten or "the address registers can't be read")
    bad, certain = await _bad_ones(snapshot, addresses, access, fault, name)
    if is_computed:
        return Blame(doubt=overwritten, suspects=bad if certain else {}, is_computed=True)
    if not bad:
        return Blame(doubt="none of its addresses looks bad")
    if not certain:
        return Blame(doubt="the memory that would tell good addresses from bad can't be read", suspects=bad)
    # Lanes that joined the warp after the fault never ran the instruction, and their registers hold anything.
    joined = any(other.target and fault < other.target <= active[0].pc for other in function.values())
    if joined and (len(bad) > 1 or len(active) < len(lanes)):
        return Blame(doubt="some of these lanes may have skipped the faulting instruction", suspects=bad)
    return Blame(dict(bad))


async def _bad_ones(
    snapshot: Snapshot, addresses: dict[Lane, int], access: Access, fault: int, name: str
) -> tuple[dict[Lane, int], bool]:
    """Returns the lanes whose addresses would give this exception, and whether that is certain."""
    if exceptions.is_misaligned(name):
        return {lane: address for lane, address in addresses.items() if address % access.alignment}, True
    return await _illegal(snapshot, addresses, access, fault, windowed=exceptions.is_out_of_range(name))


def _guards(instruction: Instruction, access: Access) -> dict[str, bool]:
    """Returns the value that each predicate must have for the access to be made."""
    guards = {instruction.guard: not instruction.guard_negated} if instruction.guard else {}
    if access.space == "global" and (source := instruction.source_guard):
        guards[source.lstrip("!")] = not source.startswith("!")
    return guards


def _registers(instruction: Instruction, access: Access) -> list[str]:
    return [*access.registers, *_guards(instruction, access)]


async def lane_addresses(
    snapshot: Snapshot,
    lanes: list[Lane],
    function: Function,
    instruction: Instruction,
    access: Access,
    may_compute: bool = False,
) -> dict[Lane, int] | None:
    """Returns the address that each lane gave the instruction, for those that its predicates let through.

    The lanes must be at one pc. It returns None unless all their addresses are known.
    """
    registers, guards = _registers(instruction, access), _guards(instruction, access)
    tracer = Tracer(function, lanes[0].pc, may_compute)
    values = [tracer.expression(instruction.address, name) for name in registers]
    if None in values:
        return None
    commands = [evaluate(value) for value in values if value]
    addresses = {}
    for lane, outcome in zip(lanes, await snapshot.sweep([(Place(n.thread), commands) for n in lanes]), strict=True):
        if isinstance(outcome, Unreachable) or not all(reply.ok and reply.value[:1].isdigit() for reply in outcome):
            return None
        numbers = {name: int(reply.value, 0) for name, reply in zip(registers, outcome, strict=True)}
        if all(bool(numbers[name]) == wanted for name, wanted in guards.items()):
            addresses[lane] = access.address(numbers)
    return addresses


async def _illegal(
    snapshot: Snapshot, addresses: dict[Lane, int], access: Access, code: int, windowed: bool
) -> tuple[dict[Lane, int], bool]:
    """Returns the lanes whose addresses look illegal, and whether that is certain."""
    flat = access.space in ("generic", "global")
    # CUDA maps nothing below 4 GiB, nor beyond the processor's address space.
    impossible = {lane: at for lane, at in addresses.items() if flat and not 1 << 32 <= at < 1 << 57}

    def probes(address: int) -> list[str]:
        if access.space == "generic" and not windowed:  # In some programs, cuda-gdb refuses the word `generic`.
            return [memory.probe(space, address, access.size) for space in ("generic", "global")]
        if access.space != "generic":
            # The upper bits of an address in shared memory only name the block in its cluster.
            return [memory.probe(access.space, address if flat else address % memory.WINDOW, access.size)]
        # On a live GPU, a generic read anywhere in the shared window succeeds, even beyond the block's share.
        inside = [memory.probe(space, address % memory.WINDOW, access.size) for space in ("shared", "local")]
        return [*inside, memory.probe("global", address, access.size)]

    outcomes = await snapshot.sweep([(Place(lane.thread), probes(address)) for lane, address in addresses.items()])
    unreadable = {
        lane: address
        for (lane, address), outcome in zip(addresses.items(), outcomes, strict=True)
        if isinstance(outcome, Unreachable) or not any(reply.ok for reply in outcome)
    }
    if not snapshot.debuggee.dump and len(unreadable) < len(addresses):
        # cuda-gdb reads some of the host's memory for a device address too, although the GPU can't.
        return unreadable or await _on_host(snapshot, addresses, code), True
    # A read also fails for memory that merely can't be had: dumps lack managed memory, or all of it.
    # Yet some lane did fault, and the addresses within one page are either all good or all bad.
    if len({address // (memory.PAGE if flat else 1) for address in unreadable.values()}) == 1:
        return unreadable, True
    dump = snapshot.debuggee.dump
    has_shared_memory = access.space == "shared" and (not dump or "shared" in dump.spaces)
    if has_shared_memory or ((windowed or not flat) and len(unreadable) < len(addresses)):
        return unreadable, True
    on_host = await _on_host(snapshot, unreadable, code)
    if impossible or on_host:
        return impossible or on_host, True
    odd = dict(outliers([(lane.number, Printed.of_address(address)) for lane, address in addresses.items()]))
    return {lane: address for lane, address in unreadable.items() if lane.number in odd} or unreadable, False


async def _on_host(snapshot: Snapshot, addresses: dict[Lane, int], code: int) -> dict[Lane, int]:
    return {lane: at for lane, at in addresses.items() if await address_kinds.on_host(snapshot, at, code)}
