"""Rewrites the parts of an expression that cuda-gdb would answer wrongly, or not at all. Nothing here runs code."""

from cuda_dap.debugger.coords import GpuThread, HostThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import lost_variables, misplaced_variables
from cuda_dap.debugger.values import device_containers, effects, library_types, maths, syntax
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.type_names import definition_of, is_object, space_of, type_of
from cuda_dap.mi.quoting import evaluate
from cuda_dap.system.errors import CudaDapError

_COPY = "$_cuda_dap_copy"
_ADDRESS_TYPE = "unsigned long"


async def rewrite(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Returns an expression of the same meaning. Rewriting that again changes nothing."""
    expression = expression.with_spaced_comparisons()
    if isinstance(place.thread, GpuThread):
        expression = await _rewrite_for_device(snapshot, place, expression)
    else:
        expression = await _index_containers(snapshot, place, expression)
    return await _write_out_maths(snapshot, place, expression) if expression.contains(Kind.MATHS) else expression


async def _rewrite_for_device(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    lost = await lost_variables.lost_variables(snapshot, place)
    if used := lost.keys() & expression.names():
        raise CudaDapError(f"`{min(used)}` is {lost[min(used)]}.")
    expression = await _use_true_registers(snapshot, place, expression)
    expression = await expression.rewritten(lambda node: device_containers.without_operator(snapshot, place, node))
    if snapshot.debuggee.may_run_python:  # These are for Numba's arrays.
        expression = await _index_containers(snapshot, place, expression)
    if snapshot.debuggee.dump:
        expression = await _read_constants_as_global(snapshot, place, expression)
    if any(node.is_pointer_cast for node in expression.walk()):
        expression = await _add_spaces_to_casts(snapshot, place, expression)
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


async def _index_containers(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """Makes `v[3]` work without operator[], which is often inlined away, and which a hover may not call."""

    async def change(node: Expression) -> Expression:
        if node.kind is not Kind.SUBSCRIPT:
            return node
        container, index = node.operands
        type_name = await type_of(snapshot, place, container)
        if isinstance(place.thread, HostThread) and (layout := library_types.layout_of(type_name)):
            container = layout.data_of(container)
        elif (element := library_types.numba_element(type_name)) and ", 1d, C)" in type_name:
            container = syntax.group(syntax.cast(f"@generic {element[1]}*", syntax.member(container, "data")))
        return node.with_operands([container, index])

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
        pointer = syntax.cast(pointer_type.replace("@constant", "@global"), syntax.cast(_ADDRESS_TYPE, address))
        return syntax.group(syntax.dereference(pointer))

    return await expression.rewritten(change)


async def _add_spaces_to_casts(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """On the device, `(float4*)p` drops the address space and reads host memory, or a parameter's own address."""

    async def change(node: Expression) -> Expression:
        if not node.is_pointer_cast:
            return node
        target, operand = node.operands
        if not _names_a_space(node):
            if not await type_of(snapshot, place, f"({target})0"):
                raise CudaDapError(f"There is no type `{target}` here. Only types that the program uses are known.")
            space = space_of(await type_of(snapshot, place, f"&*({operand})")) or "generic"
            target = Expression(Kind.TYPE, f"@{space} {target}")
        if not (operand.ungrouped.kind is Kind.CAST and operand.ungrouped.operands[0].text == _ADDRESS_TYPE):
            operand = syntax.group(syntax.cast(_ADDRESS_TYPE, operand))
        return node.with_operands([target, operand])

    return await expression.rewritten(change)


async def _copy_cast_structs(snapshot: Snapshot, place: Place, expression: Expression) -> Expression:
    """A cast's address space doesn't reach the members of a struct, so they are taken from a copy of all of it."""

    async def change(node: Expression) -> Expression:
        if node.kind is not Kind.MEMBER:
            return node
        (owner,) = node.operands
        if owner.contains(Kind.COPY) or not any(map(_names_a_space, owner.walk())):
            return node
        return syntax.member(_copy_of(syntax.dereference(owner) if node.is_arrow else owner), node.member_name)

    expression = await expression.rewritten(change)
    if not expression.contains(Kind.COPY):
        is_struct = (await definition_of(snapshot, place, expression)).endswith("}")
        return _copy_of(expression) if is_struct else expression
    if expression.assigns:
        raise CudaDapError("cuda-gdb can't change a member through a cast on the device. Cast to the member's type.")
    return expression


def _names_a_space(node: Expression) -> bool:
    return node.kind is Kind.CAST and "@" in node.operands[0].text


def _copy_of(struct: Expression) -> Expression:
    return Expression(Kind.COPY, f"({_COPY} = ", struct, ")")
