"""Decides whether a new NaN is the user's concern, and stops on the user's line for it.

Autograd's formulas make NaNs on purpose and mask them, as the gradient of a norm does at zero. So in a backward pass a
NaN counts only if it leaves its node. The pass may run in a thread without Python frames, so the stop follows its end.
"""

from __future__ import annotations

import os
import re
import threading
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

import torch

from cuda_dap_agent import child, debugger, nan_operands, pytorch

_MOST_REMEMBERED_LINES = 200_000


@dataclass(frozen=True)
class Made:
    """An operator that has made a NaN, with its result and its inputs in words."""

    operator: Any
    result: str
    inputs: str


_reported: set[tuple[str, str]] = set()  # Each operator stops once on each line.
_forward_lines: dict[tuple[int, str], tuple[int, str]] = {}  # A thread and a line, by a node's number and letters.
# These hold for one backward pass. Nodes are known by their ids.
_unfinished_nodes: set[int] = set()
_made_in_node: dict[int, Made] = {}
_found_in_backward: list[tuple[str, str, str]] = []  # The node's name, the line that it is from, and the details.


def note_forward(operator: Any) -> None:
    """Remembers the user's line for the node that autograd may just have made for an operator."""
    if not torch.is_grad_enabled():
        return
    if len(_forward_lines) > _MOST_REMEMBERED_LINES:
        _forward_lines.clear()
    key = torch.autograd._get_sequence_nr() - 1, _letters(operator.overloadpacket.__name__)
    if key not in _forward_lines:
        _forward_lines[key] = threading.get_ident(), _users_line()
    elif _forward_lines[key][0] != threading.get_ident():  # Each thread numbers its own nodes.
        _forward_lines[key] = 0, ""


@lru_cache(maxsize=4096)
def _letters(name: str) -> str:
    """Returns the same text for `_log_softmax` and `LogSoftmaxBackward0`."""
    return re.sub(r"Backward\d*$|_", "", name).lower()


def is_wanted(operator: Any) -> bool:
    """`torch.testing` subtracts infinities in order to compare them."""
    is_comparing = any("/torch/testing/" in frame.f_code.co_filename for frame in debugger.callers())
    if is_comparing or debugger.is_evaluating():
        return False
    return bool(torch._C._current_autograd_node()) or (str(operator.overloadpacket), _users_line()) not in _reported


def report(made: Made) -> None:
    node, name, where = torch._C._current_autograd_node(), str(made.operator.overloadpacket), _users_line()
    details = f"Its result {made.result}. Its inputs had none: {made.inputs}."
    if not node:
        _stop_once((name, where), f"`{name}` made a NaN at {where}. {details}")
    elif _is_in_hook():
        _found_in_backward.append((name, "", f"It is in a hook, at {where}. {details}"))
    elif id(node) in _unfinished_nodes:
        _made_in_node.setdefault(id(node), made)
    elif name in ("aten.add", "aten.add_"):
        _found_in_backward.append((name, "", f"Autograd was adding up the gradients of one tensor. {details}"))


def _is_in_hook() -> bool:
    """Whether autograd has called a function of the user's directly, as it does a tensor's hook."""
    called = list(takewhile(lambda frame: frame.f_code.co_name != "_engine_run_backward", debugger.callers()))
    return bool(called) and debugger.is_users(called[-1].f_code.co_filename)


def _users_line() -> str:
    frame = debugger.users_frame()
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def _stop_once(site: tuple[str, str], text: str) -> None:
    _reported.add(site)
    child.report("needs_debugger")
    if debugger.is_connected():
        reason = {"reason": "exception", "description": "NaN", "text": f"{text} Continuing skips this site."}
        debugger.stop_in(debugger.users_frame(), reason)


def watch_backward_passes() -> None:
    """Wraps the function through which both `backward` and `grad` start autograd's engine."""
    run = torch.autograd._engine_run_backward

    def run_and_report(roots: Any, *arguments: Any, **keywords: Any) -> Any:
        nodes = _nodes_under(roots) if pytorch.checks_nan() else []
        hooks = [node.register_hook(_after_node) for node in nodes]
        _unfinished_nodes.update(map(id, nodes))
        try:
            return run(roots, *arguments, **keywords)
        finally:
            for hook in hooks:
                hook.remove()
            for node in nodes:
                _unfinished_nodes.discard(id(node))
                _made_in_node.pop(id(node), None)
            if not torch._C._current_autograd_node():  # Checkpointing runs one pass inside another.
                _report_backward()

    torch.autograd._engine_run_backward = run_and_report


def _nodes_under(roots: Any) -> list[Any]:
    waiting = [root.grad_fn if isinstance(root, torch.Tensor) else root.node for root in roots]
    found: dict[int, Any] = {}
    while waiting:
        node = waiting.pop()
        if node is not None and id(node) not in found and node.next_functions:
            found[id(node)] = node
            waiting += [following for following, _ in node.next_functions]
    return list(found.values())


def _after_node(gradients: Any, given: Any) -> None:
    node = torch._C._current_autograd_node()
    _unfinished_nodes.discard(id(node))
    made = _made_in_node.pop(id(node), None)
    if not made:
        return
    with nan_operands.looking():
        bad = nan_operands.first_with_nan(list(map(nan_operands.unwrapped, gradients)))
        if bad is None or any(nan_operands.may_have_nan(nan_operands.unwrapped(each)) for each in given):
            return
        details = (
            f"Its gradient {nan_operands.describe_result(bad)}. "
            f"The NaN is from `{made.operator.overloadpacket}`, whose inputs had none: {made.inputs}."
        )
        _, forward = _forward_lines.get((node._sequence_nr(), _letters(node.name())), (0, ""))
        _found_in_backward.append((node.name(), forward, details))


def _report_backward() -> None:
    first = next((each for each in _found_in_backward if each[:2] not in _reported), None)
    _found_in_backward.clear()
    if first:
        name, forward, details = first
        origin = f", the gradient of {forward}," if forward else ""
        _stop_once((name, forward), f"`{name}`{origin} made a NaN in the backward pass at {_users_line()}. {details}")
