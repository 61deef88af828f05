"""What a kernel that was built without -G still has to show: its arguments, and its block's shared memory."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import frames, launch_arguments, memory
from cuda_dap.debugger.state.launch_arguments import Argument
from cuda_dap.debugger.values import cuda_types, number_types, signatures
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system.limits import KIB

_MOST_SHARED_BYTES = 256 * KIB


@dataclass(frozen=True)
class KernelArgument:
    """An argument under the name that expressions can use. It has no `value` if its bytes can't be read."""

    name: str
    type: str
    value: Expression | None


@per_stop
async def of_frame(snapshot: Snapshot, place: Place) -> list[KernelArgument]:
    """Returns none in a frame with variables of its own."""
    thread = place.thread
    if not isinstance(thread, GpuThread) or await frames.variables(snapshot, place):
        return []
    launch = await launch_arguments.of_thread(snapshot, thread)
    if not launch or await symbols.has_variables(snapshot.gdb, launch.start):
        return []
    arguments = []
    for index, declared in enumerate(await signatures.of_kernel(snapshot, launch)):
        argument = launch.arguments[index]
        value = parse(await _typed(snapshot, place, argument, declared.type)) if argument.data else None
        arguments.append(
            KernelArgument(declared.name or f"arg{index}", declared.type or f"{argument.size} bytes", value)
        )
    return arguments


async def _typed(snapshot: Snapshot, place: Place, argument: Argument, declared: str) -> str:
    """Falls back on plain bits if cuda-gdb doesn't know the type, as it may not without the host's own symbols."""
    name = " ".join(re.sub(r"\b(const|volatile|restrict)\b", "", declared).split())
    await cuda_types.make_known(snapshot, place, f"({name})")
    (size,) = await snapshot.read(place, evaluate(f"sizeof({name})"))
    is_known = size.ok and size.value == str(argument.size)
    if name.endswith("*") and argument.size == 8:
        return argument.as_number(name if is_known else "void*")
    if name == "bool" and argument.size == 1:
        return argument.as_number("int")
    number = number_types.of_name(name)
    if is_known and number and (number.size >= 4 or not number.is_float):
        return argument.as_number(name)
    if is_known:
        return f"(*(@global {name}*){argument.address:#x})"
    if argument.size in (1, 2, 4, 8):
        return argument.as_number("void*")  # cuda-gdb prints this in hex.
    word, width = ("unsigned int", 4) if argument.size % 4 == 0 else ("unsigned char", 1)
    return f"(*(@global {word}(*)[{argument.size // width}]){argument.address:#x})"


async def shared_memory(snapshot: Snapshot, thread: GpuThread) -> range:
    """Returns the addresses of the block's own. No table has their end, so we look for the last that can be read."""
    launch = await launch_arguments.of_thread(snapshot, thread)
    if not launch:
        return range(0)
    start = launch.layout.shared_start
    readable, unreadable = start - 1, start + _MOST_SHARED_BYTES
    while unreadable - readable > 1:
        middle = (readable + unreadable) // 2 if readable >= start else start
        (reply,) = await snapshot.read(Place(thread), memory.probe("shared", middle))
        readable, unreadable = (middle, unreadable) if reply.ok else (readable, middle)
    return range(start, unreadable)
