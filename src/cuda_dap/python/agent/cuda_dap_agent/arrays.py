"""Describes PyTorch's, CuPy's and NumPy's arrays to the adapter, and copies their bytes for it.

Nothing here launches a kernel, allocates device memory or adds to an autograd graph. The adapter does the computing.
"""

from __future__ import annotations

import ctypes
import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

MARK = "\x01cuda-dap-array "  # debugpy gives this, and a description, as the array's value.

_shown: dict[int, Any] = {}  # The arrays of this stop, by their ids.
_CAPTURING = "a copy would spoil the CUDA graph that is being captured"


def _is_tensor_type(kind: type) -> bool:
    tensor = getattr(sys.modules.get("torch"), "Tensor", None)
    return isinstance(tensor, type) and issubclass(kind, tensor)


class _Describer:
    """Gives debugpy the text for an array's value."""

    def can_provide(self, kind: type, name: str) -> bool:
        is_plain = (kind.__module__, name) in (("numpy", "ndarray"), ("numpy", "memmap"), ("cupy", "ndarray"))
        return is_plain or _is_tensor_type(kind)

    def get_str(self, array: Any) -> str | None:
        if type(array).__name__.startswith("Uninitialized"):  # A lazy module's parameter has no shape yet.
            return None
        description = _describe_tensor(array) if _is_tensor_type(type(array)) else _describe_array(array)
        if not description:
            return None
        _shown[id(array)] = array
        return MARK + json.dumps({"id": id(array), **description})

    def get_str_in_context(self, array: Any, context: str) -> str | None:
        return None if context == "clipboard" else self.get_str(array)


class _TensorMembers:
    """Gives debugpy a tensor's children. It would try every property, and some of those warn or extend the graph."""

    def can_provide(self, kind: type, name: str) -> bool:
        return _is_tensor_type(kind)

    def get_dictionary(self, tensor: Any) -> dict[str, Any]:
        with _undisturbed():
            names = ["dtype", "device", "layout", "requires_grad", "is_leaf", "grad_fn", "names", "ndim"]
            if tensor.is_leaf or tensor.retains_grad:
                names += ["grad"]
            if not (tensor.is_nested or type(tensor).__name__.startswith("Uninitialized")):
                names += ["shape", "data"]
            return {**{name: getattr(tensor, name) for name in names if hasattr(tensor, name)}, **vars(tensor)}

    def resolve(self, tensor: Any, name: str) -> Any:
        return self.get_dictionary(tensor)[name]


def register_with_debugger() -> None:
    from _pydevd_bundle import pydevd_extension_api as kinds
    from _pydevd_bundle.pydevd_extension_utils import extensions_of_type

    extensions_of_type(kinds.StrPresentationProvider).insert(0, _Describer())
    extensions_of_type(kinds.TypeResolveProvider).insert(0, _TensorMembers())


@contextmanager
def _undisturbed() -> Iterator[None]:
    """Keeps the program's own modes and subclasses from seeing what we do."""
    torch = sys.modules["torch"]
    with torch._C.DisableTorchFunction(), torch._C._DisableTorchDispatch():
        yield


def _describe_tensor(tensor: Any) -> dict[str, Any]:
    torch = sys.modules["torch"]
    with torch._C.DisableTorchFunction():
        description = {"dtype": str(tensor.dtype).rpartition(".")[2], "device": str(tensor.device)}
        if tensor.is_nested:
            return {**description, "shape": None, "unreadable": "it is nested"}
        if why := why_unreadable(tensor):
            return {**description, "shape": list(map(str, tensor.shape)), "unreadable": why}
        return {**description, "shape": tensor.shape, "strides": tensor.stride()}


def why_unreadable(tensor: Any) -> str:
    """Returns why a tensor's storage doesn't simply hold its values, if it doesn't."""
    torch = sys.modules["torch"]
    if tensor._python_dispatch or torch._C._functorch.is_functorch_wrapped_tensor(tensor):
        return "it wraps other tensors, or stands for one"
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        return "it is sparse, nested or quantized"
    if tensor.device.type not in ("cpu", "cuda"):
        return f"it is on the device `{tensor.device.type}`"
    if tensor.is_neg() or tensor.is_conj() or tensor._is_zerotensor():
        return "its values are computed on demand"
    return ""


def _describe_array(array: Any) -> dict[str, Any] | None:
    """Returns None for objects, text and the like, which debugpy shows better."""
    size, is_on_host = array.dtype.itemsize, type(array).__module__ == "numpy"
    is_number = array.dtype.kind in "biu" or ("float" in array.dtype.name and size <= 8)
    if not (is_number and array.dtype.isnative) or any(stride % size for stride in array.strides):
        return None
    device = "cpu" if is_on_host else f"cuda:{array.device.id}"
    strides = [stride // size for stride in array.strides]
    return {"dtype": array.dtype.name, "device": device, "shape": array.shape, "strides": strides}


def forget() -> None:
    """Even a weak reference would be noticed: PyTorch refuses to swap such a tensor, and NumPy to resize an array."""
    _shown.clear()


def read(id: int, parts: list[tuple[int, int]], path: str) -> str:
    """Writes parts of an array to a file, and returns why that failed, if it did.

    Each part is an offset from the first element and a length, both in bytes.
    """
    array = _shown[id]
    read_part = _read_cupy if type(array).__module__ == "cupy" else _read_numpy
    if _is_tensor_type(type(array)):
        read_part = _read_tensor
    try:
        with open(path, "wb") as file:
            for offset, count in parts:
                file.write(read_part(array, offset, count))
    except Exception as error:
        return str(error).partition("\n")[0].rstrip(".")
    return ""


def _read_numpy(array: Any, offset: int, count: int) -> bytes:
    return ctypes.string_at(array.ctypes.data + offset, count)


def _read_tensor(array: Any, offset: int, count: int) -> bytes:
    torch, tensor = sys.modules["torch"], array
    with _undisturbed():
        if tensor.is_cuda and torch.cuda.is_current_stream_capturing():
            raise RuntimeError(_CAPTURING)
        storage, start = tensor.untyped_storage(), tensor.storage_offset() * tensor.element_size() + offset
        if start + count > storage.nbytes():  # FSDP does that, and `set_` would allocate the storage again.
            raise RuntimeError("its storage has been freed")
        on_host = torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(storage, start, (count,), (1,)).cpu()
        return ctypes.string_at(on_host.data_ptr(), count)


def _read_cupy(array: Any, offset: int, count: int) -> bytes:
    with array.device:
        stream = sys.modules["cupy"].cuda.get_current_stream()
        if stream.is_capturing():
            raise RuntimeError(_CAPTURING)
        stream.synchronize()
        data = ctypes.create_string_buffer(count)
        (array.data + offset).copy_to_host(ctypes.addressof(data), count)
        return data.raw
