"""Finds the lanes that made a bad memory access, from the faulting instruction's address registers.

The hardware reports only the warp. A lane is named only on proof; anything less is a doubt with its reason.
"""

from dataclasses import dataclass, field

from cuda_dap.binary.sass import Access, Instruction
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.reading import Printed
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis.value_patterns import outliers
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.grid import Lane
from cuda_dap.mi.quoting import evaluate

_WINDOW = 1 << 24


@dataclass(frozen=True)
class Blame:
    """The lanes that are proven to have faulted, or else why none is, and which lanes look odd."""

    guilty: dict[Lane, int] = field(default_factory=dict)  # With each lane's address.
    doubt: str = ""
    suspects: dict[Lane, int] = field(default_factory=dict)


def untrusted(function: dict[int, Instruction], fault: int, pc: int, registers: set[str]) -> str:
    """Returns why the registers at `pc` may differ from those that the instruction at `fault` used, if they may."""
    if pc < fault or pc not in function:
        return "the warp ran on to other code after the fault"
    if clobbered := function[fault].may_write() & registers:
        return f"the faulting instruction overwrites its own address in {min(clobbered)}"
    for instruction in (function[address] for address in function if fault < address < pc):
        if clobbered := instruction.may_write() & registers:
            return f"{min(clobbered)} was overwritten after the fault"
        target = None if instruction.opcode == "BSSY" else instruction.target
        if instruction.leaves or (target is not None and not fault < target <= pc):
            return "the warp branched after the fault"
    return ""


async def find(snapshot: Snapshot, lanes: list[Lane], function: dict[int, Instruction], fault: int, name: str) -> Blame:
    instruction = function.get(fault)
    if not instruction:
        return Blame(doubt="the faulting instruction can't be read")
    if not (access := instruction.access()):
        return Blame(doubt=f"the address of `{instruction.text}` is not in plain registers")
    active = [lane for lane in lanes if lane.active]
    if doubt := untrusted(function, fault, active[0].pc, set(_registers(instruction, access))):
        return Blame(doubt=doubt)
    addresses = await lane_addresses(snapshot, active, instruction, access)
    if addresses is None:
        return Blame(doubt="the address registers can't be read")
    if "Misaligned" in name:
        bad, certain = {lane: address for lane, address in addresses.items() if address % access.size}, True
    else:
        bad, certain = await _illegal(snapshot, addresses, access, windowed="range" in name)
    if not bad:
        return Blame(doubt="none of its addresses looks bad")
    if not certain:
        return Blame(doubt="the memory that would tell good addresses from bad can't be read", suspects=bad)
    # Lanes that joined the warp after the fault never ran the instruction, and their registers hold anything.
    joined = any(other.target and fault < other.target <= active[0].pc for other in function.values())
    if joined and (len(bad) > 1 or len(active) < len(lanes)):
        return Blame(doubt="some of these lanes may have skipped the faulting instruction", suspects=bad)
    return Blame(bad)


def _registers(instruction: Instruction, access: Access) -> list[str]:
    return [*access.registers, *filter(None, [instruction.guard])]


async def lane_addresses(
    snapshot: Snapshot, lanes: list[Lane], instruction: Instruction, access: Access
) -> dict[Lane, int] | None:
    """Returns the address in each lane that the instruction's predicate lets through."""
    registers = _registers(instruction, access)
    commands = [evaluate(f"(unsigned int)${name}") for name in registers]
    addresses = {}
    for lane, outcome in zip(lanes, await snapshot.sweep([(Place(n.thread), commands) for n in lanes]), strict=True):
        if isinstance(outcome, Unreachable) or not all(reply.ok and reply.value[:1].isdigit() for reply in outcome):
            return None
        values = {name: int(reply.value, 0) for name, reply in zip(registers, outcome, strict=True)}
        if not instruction.guard or bool(values[instruction.guard]) != instruction.guard_negated:
            addresses[lane] = access.address(values)
    return addresses


async def _illegal(
    snapshot: Snapshot, addresses: dict[Lane, int], access: Access, windowed: bool
) -> tuple[dict[Lane, int], bool]:
    """Returns the lanes whose addresses look illegal, and whether that is certain."""
    flat = access.space in ("generic", "global")
    # CUDA maps nothing below 4 GiB, nor beyond the processor's address space.
    impossible = {lane: at for lane, at in addresses.items() if flat and not 1 << 32 <= at < 1 << 57}

    def probes(address: int) -> list[str]:
        if not (windowed and access.space == "generic"):
            return [memory.probe(access.space, address, access.size)]
        # On a live GPU, a generic read anywhere in the shared window succeeds, even beyond the block's share.
        inside = [memory.probe(space, address % _WINDOW, access.size) for space in ("shared", "local")]
        return [*inside, memory.probe("global", address, access.size)]

    outcomes = await snapshot.sweep([(Place(lane.thread), probes(address)) for lane, address in addresses.items()])
    unreadable = {
        lane: address
        for (lane, address), outcome in zip(addresses.items(), outcomes, strict=True)
        if isinstance(outcome, Unreachable) or not any(reply.ok for reply in outcome)
    }
    if not snapshot.debuggee.dump and len(unreadable) < len(addresses):
        return unreadable, True
    # A read also fails for memory that merely can't be had: dumps lack managed memory, or all of it.
    # Yet some lane did fault, and the addresses within one page are either all good or all bad.
    if len({address // (memory.PAGE if flat else 1) for address in unreadable.values()}) == 1:
        return unreadable, True
    if (windowed or not flat) and len(unreadable) < len(addresses):
        return unreadable, True
    if impossible:
        return impossible, True
    odd = dict(outliers([(lane.number, Printed.of_address(address)) for lane, address in addresses.items()]))
    return {lane: address for lane, address in unreadable.items() if lane.number in odd} or unreadable, False
