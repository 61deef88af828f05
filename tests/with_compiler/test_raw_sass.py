"""Disassembling parts of a function as bare bytes gives what nvdisasm says of the whole cubin."""

import re
import subprocess
from pathlib import Path

import anyio
import pytest

from cuda_dap.binary.raw_sass import disassemble, read_code
from cuda_dap.binary.sass import Instruction


@pytest.mark.parametrize("architecture", [75, 90, 120])
def test_every_branch_is_found_with_its_target(build, default_gdb, architecture):
    cubin = build("long_kernel.cu", "-G", "-cubin", "-std=c++17", f"-arch=sm_{architecture}")
    tools = Path(default_gdb).parent
    command = [tools / "cuobjdump", "-sass", "-fun", "_Z4stirPf7Counter", cubin]
    listing = subprocess.run(command, capture_output=True, text=True, check=True, env={"PATH": str(tools)}).stdout
    whole = [Instruction.parse(int(at, 16), text) for at, text in re.findall(r"/\*(\w{4,5})\*/\s+(.*?)\s*;", listing)]
    code = read_code(cubin, ".text._Z4stirPf7Counter")
    texts = anyio.run(disassemble, str(tools / "nvdisasm"), code, code.control_addresses())
    found = {at: Instruction.parse(at, text).branch_target for at, text in texts.items()}
    assert len(found) > 1000
    assert found == {each.address: each.branch_target for each in whole if each.opcode in ("BRA", "EXIT")}
