"""What is copied for an expression in a host frame. A stand-in plays cuda-gdb, since real copies need a GPU."""

from types import SimpleNamespace

import anyio
import pytest

from cuda_dap.debugger.coords import HostThread, Place
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.values import device_mirror
from cuda_dap.debugger.values.device_mirror import Copy
from cuda_dap.debugger.values.parser import parse
from cuda_dap.mi.quoting import evaluate

ROWS, ROW, MANAGED = 0x1000, 0x2000, 0x3000


class StoppedProgram:
    """`rows` points to pointers on the device. Until `rows[1]` has been copied, the host reads it as null."""

    debuggee = SimpleNamespace(dump=None, uses_cuda=True)

    def __init__(self):
        self.copied = []

    async def read(self, place, address_command, size_command):
        row = ROW if ROWS + 8 in self.copied else 0
        addresses = {"rows[1]": ROWS + 8, "rows[1][3]": row + 24, "*managed": MANAGED}
        by_command = {evaluate(f"(unsigned long)&({text})"): address for text, address in addresses.items()}
        address = by_command.get(address_command)
        return SimpleNamespace(ok=address is not None, value=str(address)), SimpleNamespace(ok=True, value="8")


@pytest.fixture
def copies_for(monkeypatch):
    async def fill(program, address, size):
        if not ROWS <= address < MANAGED:
            return None
        program.copied.append(address)
        return Copy(address, address, bytes(size))

    async def read_host(program, address, size):
        return bytes(size)

    monkeypatch.setattr(device_mirror, "fill", fill)
    monkeypatch.setattr(memory, "read_host", read_host)
    monkeypatch.setattr(memory, "is_managed", lambda program, address: address == MANAGED)

    def copies_for(text):
        copies = anyio.run(device_mirror.copy_to_host, StoppedProgram(), Place(HostThread(1)), parse(text))
        return [copy.device for copy in copies]

    return copies_for


def test_a_pointer_on_the_device_is_copied_before_it_is_followed(copies_for):
    assert copies_for("rows[1][3]") == [ROWS + 8, ROW + 24]


def test_the_bytes_of_managed_memory_are_kept_only_for_an_assignment(copies_for):
    assert (copies_for("*managed"), copies_for("*managed = 3")) == ([], [MANAGED])
