"""Prints the device code of an executable as JSON.

It runs as a process of its own, because a large executable takes much time and memory.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from cuda_dap.binary import cubin, fatbin


def _describe_cubin(path: str, with_lines: bool) -> dict[str, Any]:
    with open(path, "rb") as file:
        image = ELFFile(file)
        found = cubin.symbols(image)
        has = {name: image.get_section_by_name(name) is not None for name in (".debug_info", ".debug_line")}
        lines = cubin.source_lines(image) if with_lines else {}
    return {
        "level": "debug" if has[".debug_info"] else "lineinfo" if has[".debug_line"] else "none",
        "lines": {file: sorted(numbers) for file, numbers in lines.items()},
        "functions": [symbol.name for symbol in found if symbol.kind in ("kernel", "function")],
        "kernels": [symbol.name for symbol in found if symbol.kind == "kernel"],
        "variables": {cubin.variable_name(s.name): s.kind for s in found if s.kind.startswith("__")},
    }


def _describe_ptx(path: str) -> dict[str, Any]:
    with open(path, errors="replace") as file:
        text = file.read()
    files = dict(re.findall(r'\.file\s+(\d+)\s+"([^"]*)"', text))
    lines: dict[str, set[int]] = {}
    for number, line in re.findall(r"\.loc\s+(\d+)\s+(\d+)", text):
        lines.setdefault(files.get(number, ""), set()).add(int(line))
    kernels = re.findall(r"\.entry\s+([\w$]+)", text)
    variables = re.findall(r"(?m)^(?:\.\w+ )?\.(global|const) \.align \d+ \.\w+ ([\w$]+)", text)
    return {
        "level": "debug" if re.search(r"\.target [^\n]*\bdebug\b", text) else "lineinfo" if lines else "none",
        "lines": {file: sorted(numbers) for file, numbers in lines.items()},
        "functions": kernels + re.findall(r"\.func\s+(?:\([^)]*\)\s*)?([\w$]+)", text),
        "kernels": kernels,
        "variables": {
            cubin.variable_name(name): "__device__" if space == "global" else "__constant__"
            for space, name in variables
        },
    }


def _write_sycl_fatbins(program: str) -> list[str]:
    """Writes each fatbin of a SYCL program into the current folder, and returns their names."""
    names: list[str] = []
    with open(program, "rb") as file:
        for section in ELFFile(file).iter_sections():
            for found in fatbin.find_all(section.data()) if section.name.startswith(fatbin.SYCL_SECTION) else ():
                names.append(f"sycl-{len(names)}.fatbin")
                Path(names[-1]).write_bytes(found)
    return names


def main(cuobjdump: str, program: str, detail: str) -> None:
    """Extracts the program's cubins and PTX into the current folder, which the caller removes, and prints them."""
    for path in [program, *_write_sycl_fatbins(program)]:
        for option in ("-xelf", "-xptx"):
            subprocess.run([cuobjdump, option, "all", path], capture_output=True, check=False)
    units = []
    for name in sorted(os.listdir(".")):
        if match := re.search(r"\.sm_(\w+)\.(cubin|ptx)$", name):
            ptx = match[2] == "ptx"
            unit = _describe_ptx(name) if ptx else _describe_cubin(name, detail == "lines")
            if unit["functions"] or unit["variables"]:
                units.append({"arch": match[1], "is_ptx": ptx, **unit})
    json.dump(units, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
