"""Writes `isnan`, `isinf`, `isfinite` and `abs` with operators.

cuda-gdb can call no function on the GPU, and only its newer releases know some of these by themselves.
"""

import re

from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.syntax import Expression, Kind

FUNCTIONS = re.compile(r"(?:std::)?(isnan|isinf|isfinite|abs)")


def function_of(node: Expression) -> str:
    match = FUNCTIONS.match(node.text)
    assert match
    return match[1]


def with_operators(expression: Expression) -> Expression:
    """Returns the expression with every such function written out. Their arguments must be numbers."""
    node = expression.with_operands([with_operators(operand) for operand in expression.operands])
    if node.kind is not Kind.MATHS:
        return node
    return as_call(node) if node.has_effects else written_out(function_of(node), node.operands[0])


def as_call(node: Expression) -> Expression:
    """Leaves it to the program's own function."""
    return Expression(Kind.CALL, syntax.name(node.text.partition("(")[0].strip()), "(", node.operands[0], ")")


def written_out(function: str, number: Expression) -> Expression:
    zero = syntax.literal(0)
    difference = syntax.binary("-", number, number)  # It is a NaN for an infinity too.
    if function == "isnan":
        result = syntax.binary("!=", number, number)
    elif function == "isfinite":
        result = syntax.binary("==", difference, difference)
    elif function == "isinf":
        result = syntax.binary("&&", syntax.binary("==", number, number), syntax.binary("!=", difference, difference))
    else:
        result = _choice(syntax.binary("<=", number, zero), syntax.binary("-", zero, number), number)
    return syntax.group(result)


def _choice(condition: Expression, first: Expression, second: Expression) -> Expression:
    operands = [syntax.as_operand(each) for each in (condition, first, second)]
    return Expression(Kind.CONDITIONAL, operands[0], " ? ", operands[1], " : ", operands[2])
