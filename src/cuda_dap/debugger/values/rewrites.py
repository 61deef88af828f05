"""Rewrites the parts of an expression that cuda-gdb would answer wrongly, or not at all. Nothing here runs code."""

from functools import partial

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import lost_variables, misplaced_variables
from cuda_dap.debugger.values import (
    cuda_types,
    effects,
    inherited_members,
    kernel_arguments,
    maths,
    pointer_classes,
    small_floats,
    spaces,
    syntax,
    tensors,
)
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.type_names import definition_of, is_object, type_of
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system.errors import CudaDapError

_COPY = "$_cuda_dap_copy"


async def rewrite(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Returns an expression of the same meaning. Rewriting that again changes nothing."""
    await cuda_types.make_known(snapshot, place, expression.text)
    expression = expression.with_spaced_comparisons()
    if isinstance(place.thread, GpuThread):
        expression = await _rewrite_for_device(snapshot, place, expression)
    else:
        expression = await expression.rewritten(partial(_without_library_code, snapshot, place))
    return await _write_out_maths(snapshot, place, expression) if expression.contains(Kind.MATHS) else expression


async def _without_library_code(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    """Does for one node what a library's operator would do."""
    node = await pointer_classes.without_operator(snapshot, place, node)
    node = await tensors.without_operator(snapshot, place, node)
    return await small_floats.in_arithmetic(snapshot, place, node)


async def _rewrite_for_device(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    lost = await lost_variables.lost_variables(snapshot, place)
    if used := lost.keys() & expression.names():
        raise CudaDapError(f"`{min(used)}` is {lost[min(used)]}.")

    async def change(node: Expression) -> Expression:
        node = await inherited_members.spelled_out(snapshot, place, node)
        return await _without_library_code(snapshot, place, await spaces.added_to_cast(snapshot, place, node))

    expression = await _use_true_registers(snapshot, place, expression)
    expression = await (await _use_launch_arguments(snapshot, place, expression)).rewritten(change)
    if snapshot.debuggee.dump:
        expression = await _read_constants_as_global(snapshot, place, expression)
    if any(node.is_pointer_cast for node in expression.walk()):
        expression = await _copy_cast_structs(snapshot, place, expression)
    return expression


async def _use_true_registers(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    misplaced = await misplaced_variables.find(snapshot, place)
    if expression.assigns and (used := misplaced.keys() & expression.names()):
        raise CudaDapError(f"`{min(used)}` can't be in an assignment here: cuda-gdb has the wrong register for it.")

    async def change(node: Expression) -> Expression:
        true_value = misplaced.get(node.text) if node.kind is Kind.NAME else None
        return syntax.literal(true_value) if true_value else node

    return await expression.rewritten(change)


async def _use_launch_arguments(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Lets a kernel without variables have the names of its arguments."""
    if not expression.names():
        return expression
    values = {each.name: each.value for each in await kernel_arguments.of_frame(snapshot, place)}
    for name in sorted(values.keys() & expression.names()):
        if not values[name]:
            raise CudaDapError(f"The kernel's argument `{name}` can't be read.")
        if expression.assigns:
            raise CudaDapError(
                f"`{name}` can't be in an assignment: without -G, only the launch's copy of it is known."
            )

    async def change(node: Expression) -> Expression:
        return (values.get(node.text) if node.kind is Kind.NAME else None) or node

    return await expression.rewritten(change)


async def _write_out_maths(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Leaves objects to the program's own function, and also arguments that run code, which would run several times."""

    async def change(node: Expression) -> Expression:
        if node.kind is not Kind.MATHS:
            return node
        (argument,) = node.operands
        if argument.has_effects or await effects.has_hidden_call(snapshot, place, argument):
            return maths.as_call(node)
        definition = (await definition_of(snapshot, place, argument)).rstrip(" &")
        if is_object(definition):
            return maths.as_call(node)
        return maths.written_out(maths.function_of(node), argument)

    return await expression.rewritten(change)


async def _read_constants_as_global(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Before 13.0, cuda-gdb can't read `__constant__` data in a dump, except by its address in global memory."""
    # The first node of a walk is the leftmost, as `a` is in `&a[i]`.
    only_addressed = [next(node.walk()) for node in expression.walk() if node.kind is Kind.ADDRESS]

    async def change(node: Expression) -> Expression:
        if node.kind is not Kind.NAME or node in only_addressed:
            return node
        address = syntax.address_of(node)
        pointer_type = await type_of(snapshot, place, address)
        if "@constant" not in pointer_type:
            return node
        (probe,) = await snapshot.read(place, evaluate(f"*(@constant char*){address}"))
        if "INVALID_WARP" not in probe.error:
            return node
        pointer = syntax.cast(pointer_type.replace("@constant", "@global"), syntax.cast(spaces.ADDRESS_TYPE, address))
        return syntax.group(syntax.dereference(pointer))

    return await expression.rewritten(change)


async def _copy_cast_structs(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """A cast's address space doesn't reach the members of a struct, so they are taken from a copy of all of it."""

    async def change(node: Expression) -> Expression:
        if node.kind is not Kind.MEMBER:
            return node
        (owner,) = node.operands
        if owner.contains(Kind.COPY) or not any(map(spaces.names_a_space, owner.walk())):
            return node
        return syntax.member(_copy_of(syntax.dereference(owner) if node.is_arrow else owner), node.member_name)

    expression = await expression.rewritten(change)
    if not expression.contains(Kind.COPY):
        is_struct = (await definition_of(snapshot, place, expression)).endswith("}")
        return _copy_of(expression) if is_struct else expression
    if expression.assigns:
        raise CudaDapError("cuda-gdb can't change a member through a cast on the device. Cast to the member's type.")
    return expression


def _copy_of(struct: Expression) -> Expression:
    return Expression(Kind.COPY, f"({_COPY} = ", struct, ")")
