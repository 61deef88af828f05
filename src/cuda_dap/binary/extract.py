"""Prints the device code of an executable as JSON.

It runs as a process of its own, because a large executable takes much time and memory.
"""

import json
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


def _fatbins(program: str) -> list[bytes]:
    with open(program, "rb") as file:
        sections = list(ELFFile(file).iter_sections())
        linked = [each for each in sections if each.name == ".nv_fatbin" or each.name.startswith(fatbin.SYCL_SECTION)]
        unlinked = [each for each in sections if each.name == "__nv_relfatbin"]
        return [found for section in linked or unlinked for found in fatbin.find_all(section.data())]


def _extract(cuobjdump: str, data: bytes, folder: Path) -> list[Path]:
    """Each fatbin gets a folder of its own, since cuobjdump names its files after the source's base name."""
    folder.mkdir()
    (folder / "code.fatbin").write_bytes(data)
    for option in ("-xelf", "-xptx"):
        subprocess.run([cuobjdump, option, "all", "code.fatbin"], cwd=folder, capture_output=True, check=False)
    return sorted(folder.iterdir())


def main(cuobjdump: str, program: str, detail: str) -> None:
    """Extracts the program's cubins and PTX into the current folder, which the caller removes, and prints them."""
    paths = [path for n, data in enumerate(_fatbins(program)) for path in _extract(cuobjdump, data, Path(str(n)))]
    units = []
    for path in paths:
        if match := re.search(r"\.sm_(\w+)\.(cubin|ptx)$", path.name):
            ptx = match[2] == "ptx"
            unit = _describe_ptx(str(path)) if ptx else _describe_cubin(str(path), detail == "lines")
            if unit["functions"] or unit["variables"]:
                units.append({"arch": match[1], "is_ptx": ptx, **unit})
    json.dump(units, sys.stdout)


if __name__ == "__main__":
    main(*sys.argv[1:])
