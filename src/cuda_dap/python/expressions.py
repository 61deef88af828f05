"""What must be known of a Python expression before debugpy gets it."""

import ast
import re

from cuda_dap.debugger.breakpoints.conditions import parse_hit_condition

_EFFECTS = (ast.Call, ast.NamedExpr, ast.Await, ast.Yield, ast.YieldFrom)


def has_effects(text: str) -> bool:
    try:
        return any(isinstance(node, _EFFECTS) for node in ast.walk(ast.parse(text.strip(), mode="eval")))
    except (SyntaxError, ValueError):
        return False  # debugpy says what is wrong with it.


def hit_condition(text: str | None) -> str | None:
    """debugpy takes a form that it doesn't know, such as `!=2`, for one that is never true."""
    if not (text and parse_hit_condition(text)):
        return None
    relation, number = re.sub(r"[\s\d]", "", text), int(re.sub(r"\D", "", text))
    return (
        f"@HIT@ % {number} == 0" if relation == "%" else f"@HIT@ {relation if relation.strip('=') else '=='} {number}"
    )


def try_first(text: str) -> tuple[str, str]:
    """An expression that fails if the text does, and one for its value afterwards. Its effects happen only once."""
    if not has_effects(text):
        return text, text
    store = "__import__('sys').__dict__"
    return f"{store}.update(_cuda_dap_value=({text}\n))", f"{store}.pop('_cuda_dap_value')"
