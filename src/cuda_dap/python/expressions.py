"""What must be known of a Python expression before debugpy gets it."""

import ast
import re

from cuda_dap.debugger.breakpoints.conditions import parse_hit_condition

_EFFECTS = (ast.Call, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)


def has_effects(text: str) -> bool:
    """Whether evaluating the expression may change the program, as a call or an assignment can."""
    try:
        return any(isinstance(node, _EFFECTS) for node in ast.walk(ast.parse(text.strip(), mode="eval")))
    except (SyntaxError, ValueError):
        return False  # debugpy says what is wrong with it.


def hit_condition(text: str | None) -> str | None:
    """Returns a hit condition as a Python test of `@HIT@`, the number of hits.

    debugpy would treat a form that it doesn't know, such as `!=2`, as never true.
    """
    if not (text and parse_hit_condition(text)):
        return None
    relation = re.sub(r"[\s\d]", "", text)
    number = int(re.sub(r"\D", "", text))
    if relation == "%":
        return f"@HIT@ % {number} == 0"
    if not relation.strip("="):
        relation = "=="
    return f"@HIT@ {relation} {number}"


def try_first(text: str) -> tuple[str, str]:
    """Returns two expressions: a trial that fails if `text` does, and one that gives its value afterwards.

    If the text has effects, the trial stores its value, so that they happen only once.
    """
    if not has_effects(text):
        return text, text
    store = "__import__('sys').__dict__"
    return f"{store}.update(_cuda_dap_value=({text}\n))", f"{store}.pop('_cuda_dap_value')"
