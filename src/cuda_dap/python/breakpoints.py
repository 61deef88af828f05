"""Words a breakpoint's options so that debugpy gives them the meaning that they have in C++."""

import re

from cuda_dap.debugger.breakpoint import Spec
from cuda_dap.debugger.conditions import parse_hit_condition, parse_log_message
from cuda_dap.system.errors import CudaDapError

_BUILTINS = "__import__('builtins')"  # The program may use these names for something else.
_RENDER = """
def render(pieces, expressions, *scopes):
    def show(expression):
        try:
            return str(eval(expression, *scopes))
        except Exception as error:
            return "<%s: %s>" % (type(error).__name__, error)
    return "".join(piece + value for piece, value in zip(pieces, [*map(show, expressions), ""]))
"""


def options(id: int, spec: Spec) -> dict[str, str | None]:
    return {"condition": _condition(id, spec), "logMessage": spec.log_message and _log_message(spec.log_message)}


def _condition(id: int, spec: Spec) -> str | None:
    """debugpy's own hit count is ORed with the condition, and takes a form such as `!=2` for one that is never true."""
    if not ((text := spec.hit_condition) and parse_hit_condition(text)):
        return spec.condition
    relation, number = re.sub(r"[\s\d]", "", text), int(re.sub(r"\D", "", text))
    hits = f"__import__('sys').__dict__.setdefault('_cuda_dap_hits_{id}', __import__('itertools').count(1)).__next__()"
    test = (
        f"{hits} % {number} == 0" if relation == "%" else f"{hits} {relation if relation.strip('=') else '=='} {number}"
    )
    return f"({spec.condition}\n) and {test}" if spec.condition else test


def _log_message(text: str) -> str:
    """debugpy drops a whole message for one bad expression or a `%`, and has no way to write a brace."""
    try:
        message = parse_log_message(text)
    except CudaDapError:  # Python's expressions may hold braces of their own, and debugpy reports one left open.
        return text
    render = f"(lambda scope: {_BUILTINS}.exec({_RENDER!r}, scope) or scope['render'])({_BUILTINS}.dict())"
    call = f"{render}({message.pieces!r}, {message.expressions!r}, {_BUILTINS}.globals(), {_BUILTINS}.locals())"
    return "{" + call.replace("{", r"\x7b").replace("}", r"\x7d") + "}"
