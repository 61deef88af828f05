"""Reading and writing memory."""

import base64
import binascii

from cuda_dap.adapter.handles import parse_memory_reference
from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.state import last_page, memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.values import device_mirror
from cuda_dap.protocol.requests import MemoryArguments, ReadMemoryArguments, WriteMemoryArguments
from cuda_dap.protocol.responses import ReadMemoryBody, WriteMemoryBody
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError


async def _address(session: Session, args: MemoryArguments) -> tuple[int, Address]:
    """Returns the address as the client knows it, and the address where its bytes really are."""
    stop = session.handles.stop
    value, space, thread_id = parse_memory_reference(args.memory_reference)
    value += args.offset or 0
    if not 0 <= value < 1 << 64:
        raise CudaDapError(f"The offset {args.offset} leads outside the address space.")
    if space in (None, "global", "constant"):
        if device_mirror.applies(stop.snapshot):
            on_device = await device_mirror.device_address(stop.snapshot, value)
            if on_device is not None and on_device != value:
                return value, Address(on_device, "global")
        return value, Address(value)
    thread = session.thread(thread_id) if thread_id else stop.thread
    if not isinstance(thread, GpuThread):
        raise CudaDapError(f"An address in {space} memory needs a GPU thread in focus.")
    return value, Address(value, space, Place(thread))


@request("readMemory", "supportsReadMemoryRequest", reads_stop=True)
async def read_memory(session: Session, args: ReadMemoryArguments) -> ReadMemoryBody:
    if args.count > limits.MEMORY_READ_BYTES:
        raise CudaDapError(f"Read at most {limits.MEMORY_READ_BYTES:,} bytes at a time, not {args.count:,}.")
    shown, address = await _address(session, args)
    stop = session.handles.stop
    data = await last_page.read(stop.snapshot, Place(stop.thread), address, args.count)
    return ReadMemoryBody(
        address=f"{shown:#x}", data=base64.b64encode(data).decode(), unreadable_bytes=args.count - len(data) or None
    )


@request("writeMemory", "supportsWriteMemoryRequest", holds_events=True, ordered=True)
async def write_memory(session: Session, args: WriteMemoryArguments) -> WriteMemoryBody:
    try:
        data = base64.b64decode(args.data, validate=True)
    except (binascii.Error, ValueError):
        raise CudaDapError("The data to write is not base64.") from None
    if len(data) > limits.MEMORY_WRITE_BYTES:
        raise CudaDapError(f"Write at most {limits.MEMORY_WRITE_BYTES:,} bytes at a time, not {len(data):,}.")
    snapshot = session.handles.stop.snapshot
    _, address = await _address(session, args)
    if args.allow_partial:
        data = data[: len(await memory.read(snapshot, address, len(data)))]
    await memory.write(snapshot, address, data)
    session.values_changed()
    return WriteMemoryBody(bytes_written=len(data))
