"""The Registers scope."""

from functools import partial

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.reading import Printed, Unreadable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import registers
from cuda_dap.debugger.values.registers import Register
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views import wording
from cuda_dap.views.tree import Node, fixed, lazy

_DEVICE_SUMMARIES = {
    "General": "R0, R1, …",
    "Predicate": "P0, P1, …",
    "Uniform": "UR0, UP0, …: the same in the whole warp",
    "Special": "pc, laneid, smid, …",
}
_HOST_SUMMARIES = {
    "General": "integers, addresses and flags",
    "Segment": "selectors and bases",
    "Vector": "floats and packed values",
}


async def register_groups(snapshot: Snapshot, place: Place) -> list[Node]:
    async def group(name: str) -> list[Node]:
        return [_node(snapshot, place, register) for register in await registers.read_group(snapshot, place, name)]

    summaries = _DEVICE_SUMMARIES if isinstance(place.thread, GpuThread) else _HOST_SUMMARIES
    return [Node(name, summaries[name], children=lazy(partial(group, name))) for name in registers.group_names(place)]


def _node(snapshot: Snapshot, place: Place, register: Register) -> Node:
    name, bits = register.name, register.bits
    text = register.value.text if isinstance(register.value, Printed) else "<not saved in this frame>"
    node = Node(name, text, expression=f"${name}")
    if snapshot.debuggee.can_write and register.is_writable:
        node.assign = partial(_assign, snapshot, place, register)
    if bits is None:
        return node
    if register.is_predicate:
        node.value = str(bits)
    elif register.is_gpu_word:
        node.value = _describe_word(bits, register.holds)
        node.children = fixed(
            Node("hex", f"{bits:#010x}", expression=f"${name},x"),
            Node("int", str(registers.as_signed(bits)), expression=f"(int)${name}"),
            Node("unsigned", str(bits), expression=f"${name}"),
            Node("float", repr(registers.as_float(bits))),
        )
    else:
        node.address = Address(bits)
    return node


def _describe_word(bits: int, holds: tuple[str, ...]) -> str:
    # A small integer reads as a denormal, and a float as a huge integer, so we show the one that is likely meant.
    real = registers.as_float(bits)
    likely = real if 1e-12 < abs(real) < 1e12 else registers.as_signed(bits)
    text = f"{bits:#010x} ({likely})"
    return f"{text} holds {', '.join(holds)}" if holds else text


async def _assign(snapshot: Snapshot, place: Place, register: Register, value: str, hex: bool) -> Node:
    typed = value.partition(" (")[0]  # An editor offers the old text to edit, with our remarks in it.
    try:
        return _node(snapshot, place, await registers.write(snapshot, place, register, typed))
    except Unreadable as error:
        raise CudaDapError(f"Cannot set ${register.name}: {wording.why_missing(error.missing)}") from None
