"""Finds the NaNs among an operator's tensors, and puts those tensors into words."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import torch

from cuda_dap_agent.arrays import why_unreadable

_CHECKED_TYPES = (torch.float16, torch.bfloat16, torch.float32, torch.float64)
_MOST_LISTED = 6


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
    return bool(why_unreadable(value)) or bool((value if value.is_complex() else value.float()).isnan().any())


def describe_result(tensor: Any) -> str:
    is_nan = tensor.isnan()
    count, number = int(is_nan.sum()), int(is_nan.reshape(-1).to(torch.uint8).argmax())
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
        is_intact = can_check(tensor) and not any(tensor is other for other in overwritten)
        infinities = int(tensor.isinf().sum()) if is_intact else 0
        words.append(_type_of(tensor) + (f" with {infinities:,} inf" if infinities else ""))
    if len(tensors) > _MOST_LISTED:
        words.append(f"and {len(tensors) - _MOST_LISTED} more")
    return "; ".join(words) or "no tensors"


def _type_of(tensor: Any) -> str:
    return f"{str(tensor.dtype).rpartition('.')[2]}{list(tensor.shape)} on {tensor.device}"
