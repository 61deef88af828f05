"""Rewrites a breakpoint's options so that debugpy gives them the meaning that they have in C++."""

from cuda_dap.debugger.breakpoints.conditions import LogMessage
from cuda_dap.debugger.breakpoints.model import Spec
from cuda_dap.python.expressions import hit_condition

_BUILTINS = "__import__('builtins')"  # The program may use names such as `dict` for something else.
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
    """Returns the `condition` and `logMessage` to send to debugpy for a breakpoint."""
    return {"condition": _condition(id, spec), "logMessage": spec.log_message and _log_message(spec.log_message)}


def _condition(id: int, spec: Spec) -> str | None:
    """Returns a condition that also counts the hits.

    debugpy's own hit count would stop when either is met, and we want a stop only when both are.
    """
    test = hit_condition(spec.hit_condition)
    if not test:
        return spec.condition
    hits = f"__import__('sys').__dict__.setdefault('_cuda_dap_hits_{id}', __import__('itertools').count(1)).__next__()"
    test = test.replace("@HIT@", hits)
    return f"({spec.condition}\n) and {test}" if (spec.condition or "").strip() else test


def _log_message(text: str) -> str:
    """Returns a log message with one expression, which renders the user's whole message.

    debugpy itself drops a whole message for one bad expression or a `%`.
    """
    message = _split_log_message(text)
    if message is None:
        return text  # debugpy reports a brace that is left open.
    render = f"(lambda scope: {_BUILTINS}.exec({_RENDER!r}, scope) or scope['render'])({_BUILTINS}.dict())"
    call = f"{render}({message.pieces!r}, {message.expressions!r}, {_BUILTINS}.globals(), {_BUILTINS}.locals())"
    return "{" + call.replace("{", r"\x7b").replace("}", r"\x7d") + "}"


def _split_log_message(text: str) -> LogMessage | None:
    """Splits a message into plain pieces and `{expressions}`, or returns None if a brace is left open.

    Unlike in C++, braces nest, because Python's expressions have their own.
    """
    message = LogMessage([""])
    depth = 0
    for char in text:
        if depth == 0 and char == "{":
            depth = 1
            message.expressions.append("")
            message.pieces.append("")
        elif depth == 0:
            message.pieces[-1] += char
        else:
            if char == "{":
                depth += 1
            elif char == "}":
                depth -= 1
            if depth > 0:
                message.expressions[-1] += char
    return message if depth == 0 else None
