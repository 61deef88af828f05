"""Runs the calls and assignments of an expression exactly once, and keeps their results in cuda-gdb's variables.

Showing a value takes several reads, and opening it takes more. They all read the result that was kept.

In a host frame, the effects that decide which memory is read run first, each by itself. For `table[i++].x`, where
`table` has an `operator[]` that returns a reference, cuda-gdb runs `$a = i++` and then `$b = &table[$a]`. What remains
is `(*$b).x`. That names memory, so it can be assigned to, and be copied from the device before it is read. Whatever
can't be split up so runs whole, as `$c = EXPRESSION`.
"""

from dataclasses import dataclass

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.core import reading
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import host_calls
from cuda_dap.debugger.values import device_mirror, syntax, type_names
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import evaluate


async def has_hidden_call(snapshot: Snapshot, place: Place, expression: Expression) -> bool:
    """Whether an expression that shows no effects needs a call all the same, as an overloaded operator does."""
    if not isinstance(place.thread, HostThread) or not (expression.operands or expression.kind is Kind.UNPARSED):
        return False
    (reply,) = await snapshot.read(place, evaluate(f"({expression}), 0"))
    return reading.from_error(reply.error).cause is reading.Cause.CALLS_SWITCHED_OFF


@dataclass(frozen=True)
class Effects:
    """Runs effects in one frame."""

    snapshot: Snapshot
    place: Place

    async def run(self, expression: Expression) -> Expression:
        """Returns an expression without effects for the result."""
        if not await self._has_effects(expression):
            return expression
        if isinstance(self.place.thread, HostThread):
            expression = await self._run_inner_effects(expression)
            if not await self._has_effects(expression):
                return expression
        return await self._run_whole(expression)

    async def _has_effects(self, expression: Expression) -> bool:
        if expression.has_effects:
            return True
        await device_mirror.make_readable(self.snapshot, self.place, expression)
        return await has_hidden_call(self.snapshot, self.place, expression)

    async def _run_inner_effects(self, node: Expression) -> Expression:
        """Runs the effects that decide which memory is read, as in `f()[2]` and `p[i++]`."""
        if node.may_be_in_memory and node.operands:
            return await self._run_effects_of_access(node)
        if node.kind is Kind.UNPARSED and node.assigns:  # We don't know the order in which its parts must run.
            return node
        # Accesses inside larger expressions only need splitting up if they may have to be copied from the device.
        if node.kind is not Kind.GROUP and not device_mirror.applies(self.snapshot):
            return node
        if node.is_conditional or node.kind is Kind.COMMA:
            return await self._run_in_order(node)
        return node.with_operands([await self._run_inner_effects(operand) for operand in node.operands])

    async def _run_effects_of_access(self, node: Expression) -> Expression:
        node = node.with_operands([await self._run_operand(operand) for operand in node.operands])
        if not await self._has_effects(node):
            return node
        if node.kind is Kind.MEMBER and not node.is_arrow and await self._is_array(node):
            # Kept by itself, the array of `f().array` would become a pointer into a call that has returned.
            return node.with_operands([await self._run_whole(node.operands[0])])
        if node.has_effects:
            return node
        # The operator itself is overloaded.
        if node.is_arrow and await self._can_be_kept(pointer := _arrow_call(node.operands[0])):
            return node.with_operands([await self._run_whole(pointer)])
        return await self._run_whole(node) if await self._is_reference(node) else node

    async def _run_operand(self, operand: Expression) -> Expression:
        if operand.kind is Kind.TYPE:
            return operand
        operand = await self._run_inner_effects(operand)
        if await self._has_effects(operand) and await self._can_be_kept(operand):
            return await self._run_whole(operand)
        return operand

    async def _run_in_order(self, node: Expression) -> Expression:
        """Runs the operands of `&&`, `||`, `?:` or `,` one by one, and only those that C++ would run."""
        result = await self.run(node.operands[0])
        if node.kind is Kind.CONDITIONAL:
            return syntax.as_operand(await self.run(node.operands[1 if await self._is_true(result) else -1]))
        operator = node.operators[0]
        for operand in node.operands[1:]:
            if node.kind is Kind.BINARY and await self._is_true(result) == (operator == "||"):
                break
            result = await self.run(operand)
        return syntax.as_operand(result if node.kind is Kind.COMMA else syntax.truth_of(result))

    async def _is_true(self, expression: Expression) -> bool:
        truth = await self.run(syntax.truth_of(expression))
        return (await self.snapshot.ask(self.place, evaluate(truth.text))).value not in ("false", "0")

    async def _can_be_kept(self, expression: Expression) -> bool:
        """A copy of an object has no address, and so can't stand in for it as `this`. Other values can be kept."""
        definition = await type_names.definition_of(self.snapshot, self.place, expression)
        return bool(definition) and not type_names.is_object(definition) and not type_names.is_array(definition)

    async def _is_array(self, expression: Expression) -> bool:
        return type_names.is_array(await type_names.definition_of(self.snapshot, self.place, expression))

    async def _is_reference(self, expression: Expression) -> bool:
        if not isinstance(self.place.thread, HostThread) or expression.assigns:
            return False
        return type_names.is_reference(await type_names.definition_of(self.snapshot, self.place, expression))

    async def _run_whole(self, expression: Expression) -> Expression:
        snapshot = self.snapshot
        if expression.assigns and not expression.text.startswith("$"):
            snapshot.debuggee.require_writable()
        kept = syntax.name(f"${snapshot.new_name()}")
        is_reference = await self._is_reference(expression)
        # Another request's copy from the device, between the assignment and its way back, would undo it.
        async with snapshot.control.calling(), snapshot.mirroring:
            copies = await device_mirror.copy_to_host(snapshot, self.place, expression)
            await self._execute(syntax.assignment(kept, syntax.address_of(expression) if is_reference else expression))
            await device_mirror.write_back(snapshot, copies)
        if not is_reference:
            return kept
        result = syntax.group(syntax.dereference(kept))
        await device_mirror.make_readable(snapshot, self.place, result)
        return result

    async def _execute(self, statement: Expression) -> None:
        try:
            await host_calls.run(self.snapshot, self.place, f"{statement}, 0")
        finally:
            self.snapshot.forget()


def _arrow_call(smart_pointer: Expression) -> Expression:
    return syntax.call(syntax.member(smart_pointer, "operator->"))
