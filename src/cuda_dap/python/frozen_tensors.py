"""Reads a tensor's type, shape and device from outside, while cuda-gdb holds the process and Python can't run."""

import struct

from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.protocol.framing import Message
from cuda_dap.python.arrays import heading
from cuda_dap.python.frozen_values import class_of, read_word

_INLINE_AXES = 5  # The sizes of a tensor with more axes are elsewhere.
_MOST_AXES = 64
# This is how c10::TensorImpl goes on from its number of axes. The agent's `tensor_layout.py` has checked that.
_FROM_AXES_ON = struct.Struct("<Q5q40x8xqHBb")
_DEVICES = {0: "cpu", 1: "cuda", 14: "meta"}


async def describe(snapshot: Snapshot, layout: Message, address: int) -> str | None:
    """Returns None unless the Python object at the address is a plain tensor or a parameter."""
    if not layout or await class_of(snapshot, address) not in layout["classes"]:
        return None
    start = await read_word(snapshot, address + layout["pointer"]) + layout["sizes"]
    data = await memory.read_host(snapshot, start, _FROM_AXES_ON.size)
    if len(data) < _FROM_AXES_ON.size:
        return None
    axes, *sizes, _, type_number, device_type, device_index = _FROM_AXES_ON.unpack(data)
    if _INLINE_AXES < axes <= _MOST_AXES:
        sizes = [await read_word(snapshot, sizes[0] + 8 * axis) for axis in range(axes)]
    dtype, device = layout["types"].get(str(type_number)), _DEVICES.get(device_type)
    if not (dtype and device) or axes > _MOST_AXES:
        return None
    # A nested tensor has no one shape, and keeps that of an empty vector here.
    shape = None if sizes[:axes] == [0] else sizes[:axes]
    return heading(dtype, shape, device if device_index < 0 else f"{device}:{device_index}")
