"""Reads the image that the program is about to give the driver, and puts another in its place."""

import os
import struct
from contextlib import ExitStack
from pathlib import Path

import anyio

from cuda_dap.binary import elf, fatbin
from cuda_dap.debugger.checks.code_space import CodeSpace
from cuda_dap.debugger.coords import Place, Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.mi.quoting import console, evaluate
from cuda_dap.ptx.syntax import PtxError
from cuda_dap.system import limits, scratch

_SECOND_ARGUMENT = ("$rsi", "$x1")  # On x86-64 and on Arm.
_ELF_TABLES = struct.Struct("<32xQQ6xHHHH")
_HEAD_BYTES = fatbin.HEADER_BYTES + fatbin.ENTRY_BYTES


class LoaderCall:
    """A call of one of the driver's loaders, halted at its start. Its second argument is an image or a file's name."""

    def __init__(self, snapshot: Snapshot, thread: Thread, takes_path: bool) -> None:
        self._snapshot = snapshot
        self._place = Place(thread)
        self._takes_path = takes_path
        self._register = ""
        self.address = 0

    async def read_argument(self) -> None:
        replies = await self._snapshot.read(
            self._place, *(evaluate(f"(unsigned long){name}") for name in _SECOND_ARGUMENT)
        )
        for name, reply in zip(_SECOND_ARGUMENT, replies, strict=True):
            if reply.ok:
                self._register, self.address = name, int(reply.value, 0)

    async def read_image(self, most_bytes_without_lines: int) -> bytes | None:
        """Returns the image, or None for a fatbin over that size whose header shows that it has no lines."""
        if self._takes_path:
            path = Path(f"/proc/{self._snapshot.debuggee.pid}/cwd", os.fsdecode(await self._read_text(self.address)))
            return path.read_bytes() if path.stat().st_size <= limits.REWRITTEN_IMAGE_BYTES else None
        address = self.address
        head = await memory.read_host(self._snapshot, address, _HEAD_BYTES)
        if head.startswith(fatbin.WRAPPER_MAGIC):
            address = int.from_bytes(head[8:16], "little")
            head = await memory.read_host(self._snapshot, address, _HEAD_BYTES)
        if head.startswith(fatbin.MAGIC) and len(head) == _HEAD_BYTES:
            size = fatbin.size_of(head)
            is_worth_reading = fatbin.has_source_name(head) or size <= most_bytes_without_lines
            return await self._read(address, size) if is_worth_reading else None
        if head.startswith(elf.MAGIC) and len(head) == _HEAD_BYTES:
            segments, sections, segment_size, segment_count, section_size, section_count = _ELF_TABLES.unpack_from(head)
            size = max(segments + segment_size * segment_count, sections + section_size * section_count)
            return await self._read(address, size)
        return await self._read_text(address)

    async def replace(self, cubin: bytes, space: CodeSpace, resources: ExitStack) -> int:
        """Makes the call load the cubin, and returns its new argument."""
        data = cubin
        if self._takes_path:
            path = Path(resources.enter_context(scratch.folder()), "module.cubin")
            path.write_bytes(cubin)
            data = bytes(path) + b"\0"
        address = await space.take(self._snapshot, self._place, len(data))
        with open(os.memfd_create("cuda-dap"), "wb", buffering=0) as source, anyio.CancelScope(shield=True):
            source.write(data)
            restore = console(f"restore /proc/{os.getpid()}/fd/{source.fileno()} binary {address:#x}")
            (await self._snapshot.act(self._place, restore))[0].checked()
        (await self._snapshot.act(self._place, evaluate(f"{self._register} = {address:#x}")))[0].checked()
        return address

    async def _read(self, address: int, size: int) -> bytes:
        if size > limits.REWRITTEN_IMAGE_BYTES:
            raise PtxError(f"It is larger than {limits.REWRITTEN_IMAGE_BYTES // limits.MIB} MiB.")
        return await memory.dump(self._snapshot, None, f"memory {{}} {address:#x} {address + size:#x}")

    async def _read_text(self, address: int) -> bytes:
        return await memory.read_c_string(self._snapshot, address, limits.REWRITTEN_IMAGE_BYTES)
