"""Finds the NaNs among an operator's tensors, and puts those tensors into words."""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import torch

from cuda_dap_agent.arrays import why_unreadable

_CHECKED_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_MOST_LISTED = 6


@contextmanager
def looking() -> Iterator[None]:
    """Brackets our own operators. The program's modes mustn't see them, nor the program their lack of memory."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch(), torch.no_grad():
        try:
            yield
        except RuntimeError as error:
            _complain_once(str(error).partition("\n")[0][:60])


@lru_cache(maxsize=64)
def _complain_once(why: str) -> None:
    print(f"cuda-dap could not check an operator for NaNs: {why}", file=sys.stderr)


def unwrapped(value: Any) -> Any:
    """Returns the plain tensor inside one of `torch.func`'s."""
    while isinstance(value, torch.Tensor) and torch._C._functorch.is_functorch_wrapped_tensor(value):
        value = torch._C._functorch.get_unwrapped(value)
    return value


def flattened(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple)):
        for item in value:
            yield from flattened(item)
    else:
        yield value


def can_check(value: Any) -> bool:
    is_float = isinstance(value, torch.Tensor) and value.dtype in _CHECKED_TYPES
    return is_float and not why_unreadable(value) and bool(value.numel())


def first_with_nan(values: Any) -> Any:
    """The largest element is NaN if any is. Finding it takes one kernel, and next to no memory."""
    return next((value for value in flattened(values) if can_check(value) and math.isnan(value.max().item())), None)


def may_have_nan(value: Any) -> bool:
    """It errs towards yes, since an operator must not be blamed for a NaN that it was given."""
    if isinstance(value, (float, complex)):
        return value != value
    if not isinstance(value, torch.Tensor) or not (value.is_floating_point() or value.is_complex()):
        return False
    if can_check(value):
        return first_with_nan(value) is not None
    return bool(why_unreadable(value)) or bool((value if value.is_complex() else value.float()).isnan().any())


def describe_result(tensor: Any) -> str:
    is_nan = tensor.isnan()
    count, number = int(is_nan.count_nonzero()), int(is_nan.reshape(-1).view(torch.uint8).argmax())
    index = ""
    for length in reversed(tensor.shape):
        number, position = divmod(number, length)
        index = f"[{position}]{index}"
    if not index:
        return f"{_type_of(tensor)} is NaN"
    return f"{_type_of(tensor)} has " + (f"a NaN at {index}" if count == 1 else f"{count:,} NaNs, first at {index}")


def describe_inputs(values: list[Any], overwritten: list[Any]) -> str:
    tensors = [value for value in values if isinstance(value, torch.Tensor)]
    words = []
    for tensor in tensors[:_MOST_LISTED]:
        if any(tensor is other for other in overwritten):
            words.append(f"{_type_of(tensor)}, since overwritten")
        else:
            infinities = int(tensor.isinf().count_nonzero()) if can_check(tensor) else 0
            words.append(_type_of(tensor) + (f" with {infinities:,} inf" if infinities else ""))
    if len(tensors) > _MOST_LISTED:
        words.append(f"and {len(tensors) - _MOST_LISTED} more")
    return "; ".join(words) or "no tensors"


def _type_of(tensor: Any) -> str:
    return f"{str(tensor.dtype).rpartition('.')[2]}{list(tensor.shape)} on {tensor.device}"
