"""The chain of inlined calls at each instruction of an optimised function. cuda-gdb reports only one level."""

import re

import anyio.to_thread

from cuda_dap.system.children import capture

Chain = tuple[tuple[str, int], ...]

_SECONDS = 60


async def inline_chains(nvdisasm: str, cubin_path: str, address: int) -> dict[int, Chain]:
    """Maps each address of the function around `address` to its source positions, innermost first."""
    from cuda_dap.binary.cubin import read_symbols

    symbols = await anyio.to_thread.run_sync(read_symbols, cubin_path)
    around = [s for s in symbols if s.kind in ("kernel", "function") and s.address <= address < s.address + s.size]
    if not around:
        return {}
    outermost = max(around, key=lambda symbol: symbol.size)
    return parse_chains(
        await capture([nvdisasm, "-gi", "-c", "-fun", str(outermost.index), cubin_path], _SECONDS) or ""
    )


def parse_chains(listing: str) -> dict[int, Chain]:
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
