"""The chain of inlined calls at each instruction of an optimised function. cuda-gdb reports only one level."""

import os
import re
from dataclasses import dataclass, field

import anyio.to_thread

from cuda_dap.system.children import capture

Position = tuple[str, int]
Chain = tuple[Position, ...]


@dataclass(frozen=True)
class Inlining:
    """The inlined calls in one function: the chain of calls at each address, and the functions on each line."""

    chains: dict[int, Chain] = field(default_factory=dict)  # By address; the innermost position comes first.
    names: dict[Position, set[str]] = field(default_factory=dict)

    def functions_at(self, position: Position) -> set[str]:
        return self.names.get((os.path.normpath(position[0]), position[1]), set())


_SECONDS = 60


async def read_inlining(nvdisasm: str, cubin_path: str, address: int) -> Inlining:
    """Returns the inlined calls in the function that contains `address`."""
    from cuda_dap.binary.cubin import read_inlined_names, read_symbols

    symbols = await anyio.to_thread.run_sync(read_symbols, cubin_path)
    around = [s for s in symbols if s.kind in ("kernel", "function") and s.address <= address < s.address + s.size]
    if not around:
        return Inlining()
    outermost = max(around, key=lambda symbol: symbol.size)
    listing = await capture([nvdisasm, "-gi", "-c", "-fun", str(outermost.index), cubin_path], _SECONDS)
    return Inlining(parse_chains(listing or ""), await anyio.to_thread.run_sync(read_inlined_names, cubin_path))


def parse_chains(listing: str) -> dict[int, Chain]:
    """Returns the chain at each address of nvdisasm's listing.

    An instruction with no comments above it has the same chain as the one before.
    """
    chains: dict[int, Chain] = {}
    current: Chain = ()
    heading: list[tuple[str, int]] = []
    for match in re.finditer(r'(?m)^\s*(?://## File "([^"\n]*)", line (\d+)|/\*([0-9a-f]{4,16})\*/)', listing):
        if match[3]:
            current, heading = tuple(heading) or current, []
            chains[int(match[3], 16)] = current
        else:
            heading.append((match[1], int(match[2])))
    return chains
