"""Finds the multiplications that ptxas may fuse with an addition.

A fused pair rounds once and not twice, so a rewrite that kept ptxas from fusing would change the program's results.
ptxas fuses only inside a basic block, and only if nothing but additions reads the product. So a check must not read
such a product, nor put a branch between the two.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from cuda_dap.ptx.floats import TYPES
from cuda_dap.ptx.syntax import Function, Instruction, Register

_PRODUCTS = ("mul", "div")  # A division that states no rounding ends in a multiplication.
_ROUNDINGS = {"rn", "rz", "rm", "rp"}


@dataclass
class Fusions:
    """The fusable products of a function."""

    # The multiplications, and the negations and moves that lead from them to the additions.
    products: set[Instruction] = field(default_factory=set)
    # For an instruction, the products up to it that still wait for an addition after it, in their order.
    waiting_after: dict[Instruction, list[Instruction]] = field(default_factory=dict)


def find_fusions(function: Function) -> Fusions:
    fusions = Fusions()
    reads = Counter(register for instruction in function.instructions for register in instruction.read)
    for block in _blocks_in_ptxas(function):
        readers: dict[Register, list[int]] = {}
        for index, instruction in enumerate(block):
            for register in instruction.read:
                readers.setdefault(register, []).append(index)
        last_additions: dict[int, int] = {}
        for index, instruction in enumerate(block):
            if instruction.name in _PRODUCTS and _may_round_freely(instruction):
                last_additions |= _chain_from(index, block, readers, reads) or {}
        for index, last in sorted(last_additions.items()):
            fusions.products.add(block[index])
            for instruction in block[index:last]:
                fusions.waiting_after.setdefault(instruction, []).append(block[index])
    return fusions


def _blocks_in_ptxas(function: Function) -> Iterator[list[Instruction]]:
    """Yields the basic blocks as ptxas has them. It turns some instructions into code with a branch to a slow path."""
    for block in function.blocks:
        start = 0
        for end, instruction in enumerate(block, 1):
            is_exact = instruction.name in ("div", "rcp", "sqrt") and _ROUNDINGS & set(instruction.modifiers)
            is_long_division = instruction.name in ("div", "rem") and {"s64", "u64"} & set(instruction.modifiers)
            if is_exact or is_long_division or end == len(block):
                yield block[start:end]
                start = end


def _may_round_freely(instruction: Instruction) -> bool:
    modifiers = set(instruction.modifiers)
    return bool(modifiers & TYPES.keys()) and not modifiers & _ROUNDINGS


def _chain_from(
    start: int, block: list[Instruction], readers: dict[Register, list[int]], reads: Counter[Register]
) -> dict[int, int] | None:
    """Returns the index of each step from a product to its additions, with that of the last addition.

    Returns None if the product is needed by itself too.
    """
    steps, additions = [start], []
    for step in steps:
        if len(block[step].written) != 1:
            return None
        (result,) = block[step].written
        later = [index for index in readers.get(result, []) if index > step]
        if len(later) != reads[result]:
            return None
        for index in dict.fromkeys(later):
            if block[index].name in ("neg", "mov"):
                steps.append(index)
            elif block[index].name in ("add", "sub") and _may_round_freely(block[index]):
                additions.append(index)
            else:
                return None
    return dict.fromkeys(steps, max(additions)) if additions else None


def repeat_products(fusions: Fusions, function: Function, after: Instruction) -> list[str]:
    """Returns the waiting products again, to follow a branch that a check has put after an instruction."""
    lines = []
    for product in fusions.waiting_after.get(after, []):
        writes = (write for register in product.read for write in function.definitions.get(register, []))
        has_same_inputs = not any(product.start <= write.start <= after.start for write in writes)
        is_in_scope = all(after.scope.find(each.name) == each for each in (*product.read, *product.written))
        if has_same_inputs and is_in_scope and not product.guard:
            operands = ", ".join(operand.text for operand in product.operands)
            lines.append(f"{'.'.join((product.name, *product.modifiers))} {operands};")
    return lines
