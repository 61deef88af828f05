"""Gives casts in device code the address space that they need. Without one, cuda-gdb reads the host's memory."""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import cuda_types, syntax
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.type_names import space_of_value, type_of
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system.errors import CudaDapError

ADDRESS_TYPE = "unsigned long"


async def added_to_cast(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    """Also casts the operand to a number first, since cuda-gdb would read a parameter's own address."""
    if not node.is_pointer_cast:
        return node
    target, pointer = node.operands
    is_number = pointer.ungrouped.kind is Kind.CAST and pointer.ungrouped.operands[0].text == ADDRESS_TYPE
    number = pointer if is_number else syntax.group(syntax.cast(ADDRESS_TYPE, pointer))
    if names_a_space(node):
        return node.with_operands([target, number])
    if not await type_of(snapshot, place, f"({target})0"):
        raise CudaDapError(f"There is no type `{target}` here. Only CUDA's own and those in the program are known.")
    pointee = (await type_of(snapshot, place, f"&*({pointer})")).rpartition("*")[0]
    space = space_of_value(pointee, pointer) or "generic"
    if space == "generic" and not await _can_name_generic(snapshot, place):
        space = (await memory_behind(snapshot, place, pointer)).space or "global"
        if space != "global":
            number = syntax.group(syntax.cast(ADDRESS_TYPE, syntax.binary("%", number, syntax.literal(memory.WINDOW))))
    return node.with_operands([Expression(Kind.TYPE, f"@{space} {target}"), number])


def names_a_space(node: Expression) -> bool:
    return node.kind is Kind.CAST and "@" in node.operands[0].text


@per_stop
async def _can_name_generic(snapshot: Snapshot, place: Place) -> bool:
    """Before 13.2, cuda-gdb takes the word for Thrust's namespace `generic` once it has read of that."""
    return bool(await type_of(snapshot, place, "(@generic char*)0"))


async def memory_behind(snapshot: Snapshot, place: Place, pointer: Expression) -> Address:
    """Returns where a generic pointer leads. It has no space if that is not the thread's own memory."""
    if pointer.has_effects:
        return Address(0)
    address = int((await snapshot.ask(place, evaluate(syntax.cast(ADDRESS_TYPE, pointer).text))).value)
    if (await snapshot.read(place, memory.probe("global", address)))[0].ok:
        return Address(address)
    # Shared memory lies at the bottom of its window, and the stack at the top of its own.
    offset = address % memory.WINDOW
    inside = Address(offset, "shared" if offset < memory.WINDOW // 2 else "local", place)
    first = await memory.dump(snapshot, place, f"value {{}} {syntax.dereference(pointer)}")
    is_inside = first and await memory.is_reserved(snapshot, address)
    return inside if is_inside and first == await memory.read(snapshot, inside, len(first)) else Address(address)


async def reinterpreted(snapshot: Snapshot, place: Place, value: Expression, array_type: str) -> Expression:
    """Returns the bits of a value as an array of the same size. A cast to an array converts nothing."""
    await cuda_types.make_known(snapshot, place, f"({array_type})")
    type_name = await type_of(snapshot, place, value)
    space = "parameter" if "@parameter" in type_name else space_of_value(type_name, value)
    prefix = f"@{space} " if space else ""
    if prefix == "@generic " and not await _can_name_generic(snapshot, place):
        element = array_type.partition("[")[0]
        pointer = await added_to_cast(snapshot, place, syntax.cast(f"{element}*", syntax.address_of(value)))
        return syntax.group(syntax.elements(pointer, 0, int(re.findall(r"\[(\d+)", array_type)[0])))
    return Expression(Kind.REINTERPRETED, f"(({prefix}{array_type})", syntax.as_operand(value), ")")
