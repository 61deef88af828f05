"""Stops at the first PyTorch operator whose output has a NaN that its inputs lacked.

PyTorch's own kernels have no PTX to add a check to, so every operator's output is looked at instead.
"""

from __future__ import annotations

import math
import sys
import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cuda_dap_agent import nan_operands, nan_stops, pytorch
from cuda_dap_agent.nan_operands import can_check, flattened

# These leave memory as they find it, or only copy, and a copy to the host may still be under way.
_MAKE_NO_VALUES = {
    *("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided", "resize_"),
    *("resize_as_", "set_", "copy_", "_to_copy", "clone", "_unsafe_view", "_pin_memory", "_foreach_copy_"),
}
# The further outputs of these are workspaces and padded statistics, parts of which are never written.
_WITH_WORKSPACES = ("_", "cudnn", "mkldnn", "miopen", "native_")


@dataclass(frozen=True)
class _Signature:
    """What an operator does with its arguments, each of which is known by its position and its name."""

    is_checked: bool
    written: tuple[tuple[int, str], ...]
    only_written: tuple[str, ...]  # The `out=` arguments, whose old contents play no part.
    has_workspaces: bool


@lru_cache(maxsize=None)  # noqa: UP033  # Python 3.8 has no `cache`.
def _signature_of(operator: Any) -> _Signature:
    schema = getattr(operator, "_schema", None)
    if not isinstance(operator, torch._ops.OpOverload) or not schema:
        return _Signature(False, (), (), False)
    namespace, _, name = schema.name.partition("::")
    written = [(at, each) for at, each in enumerate(schema.arguments) if each.alias_info and each.alias_info.is_write]
    # A collective's result comes later, and from other processes.
    is_checked = not (operator.is_view or name in _MAKE_NO_VALUES or "c10d" in namespace or namespace == "profiler")
    return _Signature(
        is_checked,
        tuple((at, each.name) for at, each in written),
        tuple(each.name for _, each in written if each.is_out),
        name.startswith(_WITH_WORKSPACES) and "backward" not in name and not name.startswith("_foreach"),
    )


class _Mode(TorchDispatchMode):  # type: ignore[misc]
    """Sees every operator that its thread runs. Autograd's threads take it over for a backward pass."""

    supports_higher_order_operators = True

    @classmethod
    def ignore_compile_internals(cls) -> bool:
        """Otherwise `torch.compile` would run its functions uncompiled."""
        return True

    def __torch_dispatch__(self, operator: Any, types: Any, arguments: Any = (), keywords: Any = None) -> Any:
        keywords, signature = keywords or {}, _signature_of(operator)
        if not (signature.is_checked and pytorch.checks_nan()) or _is_capturing():
            return operator(*arguments, **keywords)
        nan_stops.note_forward(operator)
        written = [arguments[at] if at < len(arguments) else keywords.get(name) for at, name in signature.written]
        written = list(flattened(written))
        read = [value for name, value in keywords.items() if name not in signature.only_written]
        inputs = list(flattened([arguments, read]))
        with torch._C.DisableTorchFunction():
            overwritten = [value for value in written if can_check(value) and any(value is each for each in inputs)]
            largest_before = [value.max() for value in overwritten]
        result = operator(*arguments, **keywords)
        outputs = result[0] if signature.has_workspaces and isinstance(result, tuple) else result
        with torch._C.DisableTorchFunction():
            bad = nan_operands.first_with_nan([outputs, *(value for value in written if value is not outputs)])
            if bad is None or any(math.isnan(largest.item()) for largest in largest_before):
                return result
            others = [value for value in inputs if not any(value is each for each in overwritten)]
            if any(map(nan_operands.may_have_nan, others)):
                return result
            found = nan_stops.Made(
                operator, nan_operands.describe_result(bad), nan_operands.describe_inputs(inputs, overwritten)
            )
        nan_stops.report(found)
        return result


def _is_capturing() -> bool:
    """A look at a value would spoil the CUDA graph that is being captured."""
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def switch_on() -> None:
    def start_in_thread(*event: object) -> None:
        sys.setprofile(None)
        torch._C._push_on_torch_dispatch_stack(_Mode())

    torch._C._push_on_torch_dispatch_stack(_Mode())
    threading.setprofile(start_in_thread)  # A mode belongs to one thread, and this runs first in each new one.
    nan_stops.watch_backward_passes()
