"""Decides whether a new NaN is the user's concern, and stops on the user's line for it.

Autograd's formulas make NaNs on purpose and mask them, as the gradient of a norm does at zero. So in a backward pass a
NaN counts only if it leaves its node. The pass may run in a thread without Python frames, so the stop follows its end.
"""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass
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
_forward_lines: dict[tuple[int, str], tuple[str, int]] = {}  # By a node's number and its operator's letters.
_made_in_node: dict[int, Made] = {}
_found_in_backward: list[tuple[str, str, str]] = []  # The node's name, the line that it is from, and the details.


def note_forward(operator: Any) -> None:
    """Remembers the user's line for the node that autograd may just have made for an operator."""
    if torch.is_grad_enabled():
        if len(_forward_lines) > _MOST_REMEMBERED_LINES:
            _forward_lines.clear()
        frame = debugger.users_frame(sys._getframe())
        key = torch.autograd._get_sequence_nr() - 1, _letters(operator.overloadpacket.__name__)
        _forward_lines.setdefault(key, (frame.f_code.co_filename, frame.f_lineno))


def _letters(name: str) -> str:
    """Returns the same text for `_log_softmax` and `LogSoftmaxBackward0`."""
    return re.sub(r"Backward\d*$|_", "", name).lower()


def report(made: Made) -> None:
    if node := torch._C._current_autograd_node():
        _made_in_node.setdefault(id(node), made)
        return
    name, where = made.operator.overloadpacket, _users_line()
    text = f"`{name}` made a NaN at {where}. Its result {made.result}. Its inputs had none: {made.inputs}."
    _stop_once((str(name), where), text)


def _users_line() -> str:
    frame = debugger.users_frame(sys._getframe())
    return f"{os.path.basename(frame.f_code.co_filename)}:{frame.f_lineno}"


def _stop_once(site: tuple[str, str], text: str) -> None:
    if site in _reported:
        return
    _reported.add(site)
    child.report("near_breakpoint")
    if debugger.is_connected():
        reason = {"reason": "exception", "description": "NaN", "text": f"{text} Continuing skips this site."}
        debugger.stop_in(debugger.users_frame(sys._getframe()), reason)


def watch_backward_passes() -> None:
    """Wraps the function through which both `backward` and `grad` start autograd's engine."""
    run = torch.autograd._engine_run_backward

    def run_and_report(roots: Any, *arguments: Any, **keywords: Any) -> Any:
        nodes = _nodes_under(roots) if pytorch.checks_nan() else []
        hooks = [node.register_hook(_after_node) for node in nodes]
        try:
            return run(roots, *arguments, **keywords)
        finally:
            for hook in hooks:
                hook.remove()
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
    made = _made_in_node.pop(id(node), None)
    if not made:
        return
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        bad = nan_operands.first_with_nan(gradients)
        if bad is None or any(map(nan_operands.may_have_nan, given)):
            return
        details = (
            f"Its gradient {nan_operands.describe_result(bad)}. "
            f"The NaN is from `{made.operator.overloadpacket}`, whose inputs had none: {made.inputs}."
        )
    file, line = _forward_lines.get((node._sequence_nr(), _letters(node.name())), ("", 0))
    _found_in_backward.append((node.name(), f"{os.path.basename(file)}:{line}" if file else "", details))


def _report_backward() -> None:
    found = [each for each in _found_in_backward if each[:2] not in _reported]
    _found_in_backward.clear()
    _made_in_node.clear()
    for name, forward, details in found[:1]:
        origin = f", the gradient of {forward}," if forward else ""
        _stop_once((name, forward), f"`{name}`{origin} made a NaN in the backward pass at {_users_line()}. {details}")
