"""Compiles and assembles device code with the real tools, none of which needs a GPU."""

import re
import subprocess

import pytest

from cuda_dap.ptx.parser import parse
from cuda_dap.system.toolchain import find_tool
from support.debuggers import VERSIONS, debugger, ptxas


def tool(name):
    return find_tool(name, beside=debugger(VERSIONS[0])) or pytest.skip(f"needs {name}")


def assemble(text, folder):
    """Returns the path of the cubin."""
    module = parse(text)
    (folder / "module.ptx").write_text(text)
    level = ["-g", "--dont-merge-basicblocks", "--return-at-end"] if module.is_debug else ["-lineinfo"]
    command = [ptxas(), f"-arch={module.target}", *level, "module.ptx", "-o", "module.cubin"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return folder / "module.cubin"


def fused_additions(text, folder):
    """Returns the additions of a module that ptxas fuses with a multiplication."""
    listing = subprocess.check_output([tool("nvdisasm"), "-c", "-gp", assemble(text, folder)], text=True)
    fused_lines = set()
    for line, code in re.findall(r'(?s)nv_debug_ptx_txt", line (\d+)(.*?)(?=//## File|\Z)', listing):
        if re.search(r"\b[FD]FMA\b", code):
            fused_lines.add(int(line))
    lines = text.split("\n")
    additions = {lines[number - 1].strip() for number in fused_lines}
    return {each for each in additions if re.match(r"(add|sub)\.(ftz\.)?f(32|64)", each) and "cuda_dap" not in each}
