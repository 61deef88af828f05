"""Stops at the first PyTorch operator whose output has a NaN that its inputs lacked.

PyTorch's own kernels have no PTX to add a check to, so every operator's output is looked at instead.
"""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

from cuda_dap_agent import nan_operands, nan_stops, pytorch
from cuda_dap_agent.nan_operands import can_check, flattened, looking

# These leave memory as they find it, or only copy, and a copy to the host may still be under way.
_MAKE_NO_VALUES = {
    *("empty", "empty_like", "empty_strided", "empty_permuted", "new_empty", "new_empty_strided", "resize_"),
    *("resize_as_", "set_", "copy_", "_to_copy", "clone", "_unsafe_view", "_pin_memory", "_foreach_copy_"),
}
# Private operators and those of back ends return workspaces and padded statistics after their result. Parts of those
# are never written.
_PREFIXES_WITH_WORKSPACES = ("_", "cudnn", "mkldnn", "miopen", "native_")
_UNDECLARED_OUTPUTS = ("running_mean", "running_var")  # Batch norm's schemas don't say that it writes them.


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
    written = [
        (at, each)
        for at, each in enumerate(schema.arguments)
        if (each.alias_info and each.alias_info.is_write) or each.name in _UNDECLARED_OUTPUTS
    ]
    # A collective's result comes later, and from other processes.
    is_checked = not (operator.is_view or name in _MAKE_NO_VALUES or "c10d" in namespace or namespace == "profiler")
    return _Signature(
        is_checked,
        tuple((at, each.name) for at, each in written),
        tuple(each.name for _, each in written if each.is_out),
        name.startswith(_PREFIXES_WITH_WORKSPACES) and "backward" not in name and not name.startswith("_foreach"),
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
        written = [arguments[at] if at < len(arguments) else keywords.get(name) for at, name in signature.written]
        written = list(flattened(written))
        if not (signature.is_checked and pytorch.checks_nan()) or _is_capturing():
            return _run(operator, arguments, keywords, written)
        nan_stops.note_forward(operator)
        read = [value for name, value in keywords.items() if name not in signature.only_written]
        inputs = _Inputs(list(flattened([arguments, read])), written)
        result = _run(operator, arguments, keywords, written)
        outputs = result[0] if signature.has_workspaces and isinstance(result, tuple) else result
        made = None
        with looking():
            bad = nan_operands.first_with_nan([outputs, *(value for value in written if value is not outputs)])
            if bad is not None and nan_stops.is_wanted(operator) and not inputs.may_have_had_nan():
                made = nan_stops.Made(operator, nan_operands.describe_result(bad), inputs.describe())
        if made:
            nan_stops.report(made)
        return result


class _Inputs:
    """An operator's inputs. Of those that it overwrites, the largest element is taken before it runs."""

    def __init__(self, values: list[Any], written: list[Any]) -> None:
        self._values = values
        written_ids = set(map(id, written))
        self._overwritten = [value for value in values if id(value) in written_ids]
        self._largest: list[Any] | None = None
        with looking():
            self._largest = [value.max() for value in self._overwritten if can_check(value)]

    def may_have_had_nan(self) -> bool:
        intact = [value for value in self._values if not any(value is each for each in self._overwritten)]
        return self._largest is None or any(map(nan_operands.may_have_nan, [*self._largest, *intact]))

    def describe(self) -> str:
        return nan_operands.describe_inputs(self._values, self._overwritten)


def _run(operator: Any, arguments: Any, keywords: Any, written: list[Any]) -> Any:
    """Runs an operator as it would run without a mode, which PyTorch doesn't quite do by itself."""
    if arguments and isinstance(arguments[0], (int, float)):
        arguments = _with_tensors_for_numbers(operator, arguments)
    if not (written and operator.name().startswith("aten::_foreach")):
        return operator(*arguments, **keywords)
    # Autograd must know that these have changed, or it would compute gradients from the new values.
    versions = [(value, value._version) for value in written if not value.is_inference()]
    result = operator(*arguments, **keywords)
    for value, version in versions:
        if value._version == version:
            torch.autograd.graph.increment_version(value)
    return result


def _with_tensors_for_numbers(operator: Any, arguments: Any) -> Any:
    """`torch.jit.trace` works on constants, which reach a mode as plain numbers. Most operators refuse those."""
    schema = getattr(operator, "_schema", None)
    if not schema or torch._C._should_allow_numbers_as_tensors(schema.name.partition("::")[2]):
        return arguments
    converted = list(arguments)
    for at, value in enumerate(arguments):
        if isinstance(value, (int, float)) and isinstance(schema.arguments[at].type, torch.TensorType):
            converted[at] = torch.tensor(value, dtype=torch.float64 if isinstance(value, float) else None, device="cpu")
    return converted


def _is_capturing() -> bool:
    """A look at a value would spoil the CUDA graph that is being captured."""
    return bool(torch.cuda.is_initialized() and torch.cuda.is_current_stream_capturing())


def switch_on() -> None:
    run_thread = threading.Thread._bootstrap_inner  # type: ignore[attr-defined]

    def run_thread_with_mode(thread: threading.Thread) -> None:
        """A mode belongs to one thread. One that is left behind can abort the process as Python ends."""
        torch._C._push_on_torch_dispatch_stack(_Mode())
        try:
            run_thread(thread)
        finally:
            if torch._C._len_torch_dispatch_stack():
                torch._C._pop_torch_dispatch_stack(None)

    nan_stops.watch_backward_passes()
    torch._C._push_on_torch_dispatch_stack(_Mode())
    threading.Thread._bootstrap_inner = run_thread_with_mode  # type: ignore[attr-defined]
