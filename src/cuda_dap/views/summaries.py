"""One line for each kind of value."""

import re

from cuda_dap.binary import mbarrier
from cuda_dap.debugger.core.reading import Missing
from cuda_dap.debugger.values.model import (
    Array,
    Collection,
    Optional,
    Pointer,
    PointsTo,
    Preview,
    Scalar,
    StdString,
    Struct,
    Tensor,
    Variable,
    Vector,
)
from cuda_dap.debugger.values.printed_structs import without_failed_strings
from cuda_dap.views import wording

_TARGETS = {
    PointsTo.DEVICE_MEMORY: "device memory",
    PointsTo.NOTHING_ALLOCATED: "not allocated on the host or the device",
}


def summarise(variable: Variable) -> str:
    text, state = _plain_summary(variable), _as_mbarrier(variable)
    return f"{text} (as an mbarrier: {state})" if state else text


def _as_mbarrier(variable: Variable) -> mbarrier.Mbarrier | None:
    """A `cuda::barrier`, CUTLASS's barriers and plain integers in shared memory hold one number, which may be one."""
    is_named_so = "@" in variable.type and "bar" in (variable.name + variable.type).lower()
    is_shared_number = isinstance(variable.content, Scalar) and "@shared" in variable.type
    if not (isinstance(variable.content, Scalar | Struct) and (is_shared_number or is_named_so)):
        return None
    text = wording.describe(variable.content.value)
    numbers = re.findall(r"(?:^|= )(-?\d+|0x[0-9a-f]+)(?=[,}]|$)", text)
    return mbarrier.decode(int(numbers[0], 0) % (1 << 64)) if len(numbers) == 1 else None


def _plain_summary(variable: Variable) -> str:
    match variable.content:
        case Scalar(value=value) | (Missing() as value):
            return wording.describe(value)
        case Pointer() as pointer:
            return _pointer(pointer)
        case Array() as array:
            return _array(variable, array)
        case Vector() as vector:
            return _vector(vector)
        case StdString(start=start):
            return wording.shortened(wording.quoted_text(start))
        case Tensor() as tensor:
            return _tensor(tensor)
        case Collection() as collection:
            return _collection(collection)
        case Optional(value=item, text=text):
            return wording.summary(text) if item else "nullopt"
        case Struct(value=value):
            return wording.summary(wording.describe(value))
    return wording.UNCONSTRUCTED


def _pointer(pointer: Pointer) -> str:
    address = f"{pointer.address.value:#x}"
    if pointer.points_to in _TARGETS:
        return f"{address} ({_TARGETS[pointer.points_to]})"
    if pointer.device_text is None:
        text = wording.describe(pointer.value)
        return text if pointer.is_c_string else without_failed_strings(text)
    return f"{address} {wording.c_string(pointer.device_text)}" if pointer.device_text else address


def _array(variable: Variable, array: Array) -> str:
    text = _preview(array.preview) if array.preview else f"[{array.length}]"
    if array.is_sized_at_launch:
        text += f" (sized at launch; watch `{variable.path}[0]@N` for N elements)"
    return text


def _vector(vector: Vector) -> str:
    text = f"size {vector.length}"
    if vector.preview:
        text += f" {_preview(vector.preview)}"
    return f"{text} (device memory)" if vector.is_on_device else text


def _preview(preview: Preview) -> str:
    text = wording.describe(preview.elements)
    if isinstance(preview.elements, Missing):
        return text
    if not preview.is_whole and text.endswith("}"):
        text = text[:-1] + ", …}"
    elif not (preview.is_whole or preview.is_unsized):
        text = text.removesuffix("…") + "…"
    return wording.summary(text)


def _tensor(tensor: Tensor) -> str:
    lengths = ", ".join(map(str, tensor.elements.shape.lengths))
    words = [f"{wording.shorten(wording.tidy_type(tensor.element_type))}[{lengths}]"]
    if tensor.elements.layout:
        words.append(f"layout {tensor.elements.layout}")
    if tensor.preview:
        words.append(_preview(tensor.preview))
    return " ".join(words)


def _collection(collection: Collection) -> str:
    entries = [*collection.first, *(["…"] if collection.nodes.size > len(collection.first) else [])]
    return f"size {collection.nodes.size} " + wording.summary("{" + ", ".join(entries) + "}")
