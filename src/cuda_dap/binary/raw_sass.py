"""Disassembles parts of a function with nvdisasm, which takes them as bare bytes.

pyelftools is slow to import, so import this module only when needed.
"""

import re
import tempfile
from array import array
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from cuda_dap.binary.line_table import section_data
from cuda_dap.binary.sass import INSTRUCTION_BYTES
from cuda_dap.system.children import capture

_SECONDS = 60
_BASE = 1 << 40  # No branch leads below 0 from here.
# The lowest 9 bits of BRA, BRX, EXIT and RET, from sm_75 to sm_120.
_OPCODE_BITS, _CONTROL_OPCODES = 0x1FF, {0x147, 0x149, 0x14D, 0x150}
_LINE = re.compile(r"(?m)^\s*/\*([0-9a-f]+)\*/\s+(.*?)\s*;")
_TARGET = re.compile(r"((?:@\S+ )?(?:BRA|BSSY|CALL\.REL|WARPSYNC\.COLL|LEPC).*[ ,])(0x[0-9a-f]+)")


@dataclass(frozen=True)
class Code:
    """The bytes of a loaded function, and the GPU that they are for, such as `SM90`."""

    start: int
    data: bytes
    architecture: str

    @property
    def addresses(self) -> range:
        return range(self.start, self.start + len(self.data), INSTRUCTION_BYTES)

    def control_addresses(self) -> list[int]:
        """Returns where it has branches, returns and exits."""
        first_words = array("H", self.data)[:: INSTRUCTION_BYTES // 2]
        pairs = zip(self.addresses, first_words, strict=True)
        return [address for address, word in pairs if word & _OPCODE_BITS in _CONTROL_OPCODES]


def read_code(path: str, section: str) -> Code:
    """Returns a section of a loaded cubin. In optimised code it has a kernel and the functions that this calls."""
    with open(path, "rb") as file:
        image = ELFFile(file)
        # Version 8 of NVIDIA's ABI has moved the number by a byte.
        number = image["e_flags"] >> (8 if image["e_ident"]["EI_ABIVERSION"] >= 8 else 0) & 0xFF
        found = image.get_section_by_name(section)
        return Code(found["sh_addr"] if found else 0, section_data(image, section), f"SM{number}")


async def disassemble(nvdisasm: str, code: Code, addresses: list[int]) -> dict[int, str]:
    """Returns the text of these instructions, which need not be neighbours. It returns none if nvdisasm fails."""
    with tempfile.NamedTemporaryFile(prefix="cuda-dap-") as file:
        file.writelines(code.data[at - code.start : at - code.start + INSTRUCTION_BYTES] for at in addresses)
        file.flush()
        command = [nvdisasm, "--binary", code.architecture, "--base-address", hex(_BASE), "--no-dataflow", file.name]
        listing = await capture(command, _SECONDS)
    texts = {}
    for listed, text in _LINE.findall(listing or ""):
        address = addresses[(int(listed, 16) - _BASE) // INSTRUCTION_BYTES]
        if jump := _TARGET.fullmatch(text):  # It is relative to the instruction, which nvdisasm saw elsewhere.
            text = f"{jump[1]}{int(jump[2], 16) - int(listed, 16) + address:#x}"
        texts[address] = text
    return texts
