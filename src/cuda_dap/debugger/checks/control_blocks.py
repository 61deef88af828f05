"""Keeps the control block of each loaded copy of a module equal to what the user wants checked."""

import struct
from collections.abc import Callable
from dataclasses import dataclass, field

import anyio.to_thread

from cuda_dap.debugger.checks.modules import LoadedModule
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory
from cuda_dap.debugger.state.memory import Address
from cuda_dap.debugger.state.modules import cubin_paths
from cuda_dap.ptx.emitter import CONTROL
from cuda_dap.ptx.layout import CONDITION_BYTES, RANGE_BYTES, ConditionField, Control, Mode

_WORD = 8


@dataclass(eq=False)
class Copy:
    """A module as it is loaded on one GPU."""

    module: LoadedModule
    address: int  # That of its control block.
    settings: "Settings | None" = None  # What was last written there.

    def count_address(self, index: int) -> int:
        return self.address + Control.CONDITIONS + index * CONDITION_BYTES + ConditionField.COUNT


@dataclass
class Settings:
    """What a control block says, apart from the hit counts, which the kernels keep."""

    watches: list[range] = field(default_factory=list)
    readable: list[range] = field(default_factory=list)
    lookups: int = 0
    conditions: list[tuple[Mode, int]] = field(default_factory=list)  # The mode and the round of each.
    silenced: set[int] = field(default_factory=set)

    def write_into(self, block: bytearray) -> None:
        struct.pack_into("<I", block, Control.LOOKUPS, self.lookups)
        struct.pack_into("<I", block, Control.IS_KNOWN, 1)
        span = [range(min(r.start for r in self.watches), max(r.stop for r in self.watches))] if self.watches else []
        block[Control.WATCHED_SPAN : Control.CONDITIONS] = bytes(Control.CONDITIONS - Control.WATCHED_SPAN)
        for start, ranges in (
            (Control.WATCHED_SPAN, span),
            (Control.WATCHES, self.watches),
            (Control.READABLE, self.readable),
        ):
            for index, each in enumerate(ranges):
                struct.pack_into("<QQ", block, start + index * RANGE_BYTES, each.start, each.stop - each.start)
        for index, (mode, round) in enumerate(self.conditions):
            struct.pack_into("<II", block, Control.CONDITIONS + index * CONDITION_BYTES, mode, round)
        block[Control.SILENCED :] = bytes(tag in self.silenced for tag in range(len(block) - Control.SILENCED))


class ControlBlocks:
    """The copies that we know of. A copy becomes known at its first trap; until then its first settings hold."""

    def __init__(self, modules: list[LoadedModule]) -> None:
        self._modules = modules
        self._copies: dict[int, Copy] = {}

    async def copy_at(self, snapshot: Snapshot, place: Place | None, address: int) -> Copy | None:
        """Returns the copy that a control block belongs to. Its settings are checked again at the next update."""
        id = int.from_bytes(await memory.read(snapshot, Address(address, "global", place), _WORD), "little")
        module = next((each for each in self._modules if id and each.rewritten and each.rewritten.id == id), None)
        if not module:
            return None
        if address not in self._copies or self._copies[address].module is not module:
            self._copies[address] = Copy(module, address)
        self._copies[address].settings = None  # It may have been unloaded, and loaded again at the same address.
        return self._copies[address]

    async def switch_off(self, snapshot: Snapshot) -> None:
        """Switches all checks off, also in the copies that have never trapped."""
        for address in await anyio.to_thread.run_sync(_control_addresses, cubin_paths(snapshot.gdb)):
            await self.copy_at(snapshot, None, address)
        await self.update(snapshot, None, lambda copy: _nothing_to_check(copy.module))

    async def update(self, snapshot: Snapshot, place: Place | None, settings_for: Callable[[Copy], Settings]) -> None:
        for copy in self._copies.values():
            if (settings := settings_for(copy)) != copy.settings:
                await _write(snapshot, place, copy, settings)
                copy.settings = settings


def _nothing_to_check(module: LoadedModule) -> Settings:
    assert module.rewritten
    tags = set(range(module.rewritten.sites.tag_count))
    return Settings(conditions=[(Mode.OFF, 0)] * len(module.conditions), silenced=tags)


async def _write(snapshot: Snapshot, place: Place | None, copy: Copy, settings: Settings) -> None:
    rewritten = copy.module.rewritten
    assert rewritten
    old = await memory.read(snapshot, Address(copy.address, "global", place), rewritten.control_bytes)
    if len(old) < rewritten.control_bytes or int.from_bytes(old[:_WORD], "little") != rewritten.id:
        return  # The module has been unloaded, and its memory may be the program's by now.
    new = bytearray(old)
    settings.write_into(new)
    commands = []
    for offset in range(0, len(old), _WORD):
        if (word := bytes(new[offset : offset + _WORD])) != old[offset : offset + _WORD]:
            commands += memory.device_writes(Address(copy.address + offset, "global"), word)
    for reply in await snapshot.act(place, *commands):
        reply.checked()


def _control_addresses(cubins: list[str]) -> list[int]:
    from cuda_dap.binary.cubin import read_symbols  # pyelftools is slow to import.

    return [symbol.address for path in cubins for symbol in read_symbols(path) if symbol.name == CONTROL]
