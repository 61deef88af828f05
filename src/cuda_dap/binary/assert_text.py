"""Reads the arguments of a device `assert` from a loaded cubin. The driver's handler has overwritten its registers.

pyelftools is slow to import, so import this module only when needed.
"""

import re
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from cuda_dap.binary import cubin, sass_flow
from cuda_dap.binary.line_table import relocations, section_data
from cuda_dap.binary.sass import Function

_CONDITION, _FILE, _LINE = "R4", "R6", "R8"  # The registers that pass these to `__assertfail`.


@dataclass(frozen=True)
class Text:
    """A string in device memory. `guess` is the cubin's only string of its length, for a dump without memory."""

    address: int
    size: int
    guess: bytes | None


@dataclass(frozen=True)
class Arguments:
    """What one call of the assert handler is given, as far as the code shows it."""

    condition: Text | None
    file: Text | None
    line: int | None


def read_arguments(path: str, section: str, function: Function, call: int) -> Arguments:
    """Returns the arguments of the call at an address. The function's code is in `section`."""
    with open(path, "rb") as file:
        image = ELFFile(file)
        strings = _Strings(image, section)
        condition, source, line = (sass_flow.origin_of(function, call, name) for name in (_CONDITION, _FILE, _LINE))
        return Arguments(strings.made_by(condition), strings.made_by(source), line.number if line else None)


class _Strings:
    """The strings that one function's code refers to."""

    def __init__(self, image: ELFFile, section: str) -> None:
        self._image = image
        code = image.get_section_by_name(section)
        self._start = code["sh_addr"] if code else 0
        self._symbols = [symbol for symbol in cubin.symbols(image) if symbol.kind == "__device__"]
        self._relocations = relocations(image, section)

    def made_by(self, origin: sass_flow.Origin | None) -> Text | None:
        symbol = self._symbol(origin) if origin else None
        if not symbol:
            return None
        # Loading has replaced each symbol's offset in this section by its address, so only its size is left to go by.
        texts = re.findall(rb"([^\0]+)\0", section_data(self._image, ".nv.global.init"))
        same_size = {text for text in texts if len(text) + 1 == symbol.size}
        is_only_one = len(same_size) == sum(other.size == symbol.size for other in self._symbols) == 1
        return Text(symbol.address, symbol.size, same_size.pop() if is_only_one else None)

    def _symbol(self, origin: sass_flow.Origin) -> cubin.Symbol | None:
        """Optimised code takes an address from a constant bank, and -G code has it filled in by a relocation."""
        if origin.constant:
            bank, offset = origin.constant
            address = int.from_bytes(section_data(self._image, f".nv.constant{bank}")[offset : offset + 8], "little")
            return next((symbol for symbol in self._symbols if symbol.address == address), None)
        index, _ = self._relocations.get(origin.instruction.address - self._start, (None, 0))
        return next((symbol for symbol in self._symbols if symbol.index == index), None)
