"""Words a breakpoint's options so that debugpy gives them the meaning that they have in C++."""

from cuda_dap.debugger.breakpoints.conditions import LogMessage
from cuda_dap.debugger.breakpoints.model import Spec
from cuda_dap.python.expressions import hit_condition

_BUILTINS = "__import__('builtins')"  # The program may use these names for something else.
_RENDER = """
def render(pieces, expressions, *scopes):
    def show(expression):
        try:
            return str(eval(expression.strip() or "''", *scopes))
        except Exception as error:
            return "<%s: %s>" % (type(error).__name__, error)
    return "".join(piece + value for piece, value in zip(pieces, [*map(show, expressions), ""]))
"""


def options(id: int, spec: Spec) -> dict[str, str | None]:
    return {"condition": _condition(id, spec), "logMessage": spec.log_message and _log_message(spec.log_message)}


def _condition(id: int, spec: Spec) -> str | None:
    """debugpy's own hit count is ORed with the condition, so the condition does the counting."""
    if not (test := hit_condition(spec.hit_condition)):
        return spec.condition
    hits = f"__import__('sys').__dict__.setdefault('_cuda_dap_hits_{id}', __import__('itertools').count(1)).__next__()"
    test = test.replace("@HIT@", hits)
    return f"({spec.condition}\n) and {test}" if (spec.condition or "").strip() else test


def _log_message(text: str) -> str:
    """debugpy drops a whole message for one bad expression or a `%`."""
    message, depth = LogMessage([""]), 0
    for char in text:  # Unlike in C++, braces nest: Python's expressions have their own.
        depth += char == "{"
        if char == "{" and depth == 1:
            message.expressions.append("")
            message.pieces.append("")
        elif depth > (char == "}"):
            message.expressions[-1] += char
        elif not depth:
            message.pieces[-1] += char
        depth -= char == "}" and depth > 0
    if depth:
        return text  # debugpy reports a brace that is left open.
    render = f"(lambda scope: {_BUILTINS}.exec({_RENDER!r}, scope) or scope['render'])({_BUILTINS}.dict())"
    call = f"{render}({message.pieces!r}, {message.expressions!r}, {_BUILTINS}.globals(), {_BUILTINS}.locals())"
    return "{" + call.replace("{", r"\x7b").replace("}", r"\x7d") + "}"
