"""Finds where a tensor keeps its shape and type, so that the adapter can read them while Python can't run.

The places differ between versions of PyTorch, so they are searched for in tensors whose answers are known.
"""

from __future__ import annotations

import ctypes
import struct
from typing import Any

import torch

_SEARCHED_BYTES = 160
# The number of axes, five sizes, five strides, the offset, the number of elements, the type, and the device's type and
# index. The adapter's `frozen_tensors.py` reads the same.
_FROM_AXES_ON = struct.Struct("<Q5q40x8xqHBb")
_TYPES = (
    *("float64", "float32", "float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "complex64", "complex128"),
    *("int64", "int32", "int16", "int8", "uint8", "bool"),
)


def measure() -> dict[str, Any]:
    """Returns nothing if the layout is not one that we know."""
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        probe = torch.empty(2, 3, 7, device="cpu")
        pointer = ctypes.string_at(id(probe), torch._C._TensorBase.__basicsize__).find(struct.pack("<Q", probe._cdata))
        sizes = ctypes.string_at(probe._cdata, _SEARCHED_BYTES).find(struct.pack("<4q", 3, 2, 3, 7))
        if min(pointer, sizes) < 0:
            return {}
        types = {}
        for name in _TYPES:
            if hasattr(torch, name):
                probe = torch.empty(5, dtype=getattr(torch, name), device="cpu")
                data = ctypes.string_at(probe._cdata + sizes, _FROM_AXES_ON.size)
                *_, count, number, device_type, device_index = _FROM_AXES_ON.unpack(data)
                if (count, device_type, device_index) != (5, 0, -1):
                    return {}
                types[str(number)] = name
    return {"classes": [id(torch.Tensor), id(torch.nn.Parameter)], "pointer": pointer, "sizes": sizes, "types": types}
