"""Tells our own traps from the program's. The memory is made up, since no GPU repeats a trap on request."""

import struct
from types import SimpleNamespace
from unittest.mock import AsyncMock, Mock

import anyio
import pytest

from cuda_dap.debugger.checks.outcome import Trap
from cuda_dap.debugger.checks.traps import Traps
from cuda_dap.debugger.coords import Dim3, GpuThread
from cuda_dap.debugger.state import memory
from cuda_dap.ptx.layout import NOTE_MARK, Note, Reason

STACK, CONTROL, MODULE, PC = 0xFFFC70, 0x7FFDA8000000, 7, 0x7FFDCB7D9A40
THREAD = GpuThread(0, Dim3(0, 0, 0), Dim3(0, 0, 0))


class Gpu:
    """One thread that has trapped in a rewritten module."""

    def __init__(self):
        self.stack = bytearray((1 << 24) - STACK)
        struct.pack_into("<QQI", self.stack, Note.MARK, NOTE_MARK, CONTROL, Reason.NEW_COPY)
        self.module_id = MODULE
        module = SimpleNamespace(rewritten=SimpleNamespace(id=MODULE))
        self._traps = Traps([module], Mock(), Mock(), Mock(), Mock(), lambda: False)

    async def read(self, snapshot, address, size):
        if address.space == "global":
            return self.module_id.to_bytes(size, "little")
        return bytes(self.stack[address.value - STACK :][:size])

    def clear_note(self):
        struct.pack_into("<Q", self.stack, Note.MARK, 0)

    def examine(self, pc):
        snapshot = SimpleNamespace(ask=AsyncMock(return_value=SimpleNamespace(value=str(STACK))))
        return anyio.run(self._traps.examine, snapshot, THREAD, pc)


@pytest.fixture
def gpu(monkeypatch):
    """Its thread has been seen at our trap, and has left it since."""
    gpu = Gpu()
    monkeypatch.setattr(memory, "read", gpu.read)
    assert gpu.examine(PC) == Trap(None)
    gpu.clear_note()
    return gpu


def test_a_trap_that_is_reported_again_is_not_the_programs(gpu):
    assert gpu.examine(PC) == Trap(None)


def test_a_thread_that_stays_without_its_note_is_not_resumed_for_ever(gpu):
    assert [gpu.examine(PC), gpu.examine(PC)] == [Trap(None), None]


def test_a_trap_elsewhere_is_the_programs(gpu):
    assert gpu.examine(PC + 16) is None


def test_a_trap_at_the_address_of_an_unloaded_one_is_the_programs(gpu):
    gpu.module_id = 0
    assert gpu.examine(PC) is None
