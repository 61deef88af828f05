"""Finds the register that holds a variable at an instruction, on every path that leads there.

A location list is in the order of the text, not of execution. After `if (c) { x = n; return; }` it names the register
of the new value, which the other path has never set. And after `target = c ? 64 : i` it names `target`'s for `i`. So
only the start of each range is believed, as an assignment, and values are followed from there along the branches.
"""

from bisect import bisect_left

from cuda_dap.ptx.syntax import Function, Instruction, Label, Register, Scope

Holders = frozenset[Register]


def register_at(function: Function, assignments: dict[int, Register | None], wanted: Instruction) -> Register | None:
    """`assignments` has the variable's register from each offset in the text on, or None where it has none."""
    return min(holders_at(function, assignments, wanted), key=lambda each: each.name, default=None)


def holders_at(function: Function, assignments: dict[int, Register | None], wanted: Instruction) -> Holders:
    """Returns all registers that are sure to hold the variable just before an instruction."""
    instructions = function.instructions
    starts = [instruction.start for instruction in instructions]
    assigned = {bisect_left(starts, offset): register for offset, register in sorted(assignments.items())}
    labels = {
        (each.scope, each.name): bisect_left(starts, each.start)
        for each in function.statements
        if isinstance(each, Label)
    }
    arriving: dict[int, Holders] = {0: frozenset()}
    waiting = [0]
    while waiting:
        index = waiting.pop()
        holders = _after(instructions[index], _with_assignment(arriving[index], assigned, index))
        for successor in _successors(instructions[index], index, labels):
            merged = arriving.get(successor, holders) & holders
            if successor < len(instructions) and arriving.get(successor) != merged:
                arriving[successor] = merged
                waiting.append(successor)
    index = bisect_left(starts, wanted.start)
    found = _with_assignment(arriving.get(index, frozenset()), assigned, index)
    return frozenset(each for each in found if wanted.scope.find(each.name) == each)


def _with_assignment(holders: Holders, assigned: dict[int, Register | None], index: int) -> Holders:
    """A range that starts in a copy of the current value is no new assignment."""
    if index not in assigned or assigned[index] in holders:
        return holders
    return frozenset(filter(None, [assigned[index]]))


def _after(instruction: Instruction, holders: Holders) -> Holders:
    is_copy = (
        instruction.name == "mov" and not instruction.guard and len(instruction.read) == len(instruction.written) == 1
    )
    if is_copy and instruction.read[0] in holders and instruction.read[0].bits == instruction.written[0].bits:
        return holders | set(instruction.written)
    return holders - set(instruction.written)


def _successors(instruction: Instruction, index: int, labels: dict[tuple[Scope, str], int]) -> list[int]:
    following = [index + 1] if instruction.guard or not instruction.ends_block else []
    scope = instruction.scope if instruction.name == "bra" and instruction.operands else None
    while scope:
        if (target := labels.get((scope, instruction.operands[0].text))) is not None:
            return [*following, target]
        scope = scope.parent
    return [*following, *labels.values()] if instruction.name == "brx" else following
