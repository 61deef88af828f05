"""What device code an executable or library holds, and how it was built."""

import json
import os
import re
import struct
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

import anyio

from cuda_dap.binary import elf, fatbin
from cuda_dap.system import scratch
from cuda_dap.system.children import capture
from cuda_dap.system.source_paths import is_same_file

Level = Literal["debug", "lineinfo", "none"]
FLAGS: dict[Level, str] = {"debug": "-G", "lineinfo": "-lineinfo", "none": "neither -G nor -lineinfo"}

_SECONDS = 120
_LARGEST_SCANNED_FILE = 16 * 1024 * 1024


@dataclass(frozen=True)
class Unit:
    """One source file's code for one architecture."""

    arch: str
    is_ptx: bool
    level: Level
    lines: dict[str, list[int]]
    functions: list[str]
    kernels: list[str]
    variables: dict[str, str]

    def lines_of(self, path: str) -> list[int]:
        """Returns the lines of a source file that have code in this unit."""
        return next((lines for file, lines in self.lines.items() if is_same_file(file, path)), [])

    def defines(self, function: str) -> bool:
        words = re.split(r"[<(]", function.replace("(anonymous namespace)", ""))[0].split()
        if not words:
            return False
        name = words[-1].rpartition("::")[2]
        return any(symbol == name or f"{len(name)}{name}" in symbol for symbol in self.functions)

    def runs_on(self, capability: int) -> bool:
        """Whether this code runs on a GPU of the compute capability, given as 90 for 9.0."""
        built = int(re.sub(r"\D", "", self.arch) or 0)
        if self.arch.endswith("a"):
            return built == capability
        return built <= capability and (self.is_ptx or built // 10 == capability // 10)

    @property
    def target(self) -> str:
        return f"compute_{self.arch}" if self.is_ptx else f"sm_{self.arch}"


def has_device_code(path: str) -> bool:
    outline = elf.outline_of(path)
    return bool(outline and any(map(outline.has_section, ("nv_fatbin", "__nv_relfatbin", fatbin.SYCL_SECTION))))


def level_of_cubin(path: str | None) -> Level | None:
    """Returns how a loaded cubin was built, or None if we can't tell.

    cuda-gdb writes its copy of a module anew as each kernel loads, and deletes it at the end.
    """
    cubin = elf.outline_of(path) if path else None
    if not (cubin and cubin.has_section(".text.")):
        return None
    return "debug" if cubin.has_section(".debug_info") else "lineinfo" if cubin.has_section(".debug_line") else "none"


class DeviceCode:
    """Reads the device code of executables and libraries with cuobjdump, and remembers the results."""

    def __init__(self, cuobjdump: str | None) -> None:
        self.cuobjdump = cuobjdump
        self._known: dict[tuple[str, bool], list[Unit] | None] = {}
        self._lock = anyio.Lock()

    async def units(self, path: str, with_lines: bool = True) -> list[Unit] | None:
        """Returns a file's units, or None if it has device code that can't be read."""
        async with self._lock:
            key = (path, with_lines or (path, True) in self._known)
            if key not in self._known:
                self._known[key] = await self._extract(*key) if has_device_code(path) else []
            return self._known[key]

    async def _extract(self, path: str, with_lines: bool) -> list[Unit] | None:
        if not self.cuobjdump:
            return None
        command = [sys.executable, "-m", "cuda_dap.binary.extract", self.cuobjdump, os.path.abspath(path)]
        package_home = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
        search = os.pathsep.join(filter(None, (package_home, os.environ.get("PYTHONPATH"))))
        with scratch.folder() as folder:
            detail = "lines" if with_lines else "symbols"
            text = await capture([*command, detail], _SECONDS, folder, {**os.environ, "PYTHONPATH": search})
        if not text:
            return None
        return [Unit(**unit) for unit in json.loads(text)] or None


def is_built_for_debugging(path: str) -> bool:
    """Whether all device code in the file was built with -G. Large files count as not."""
    entries = fatbin_entries(path)
    return bool(entries) and all(entry.is_debug for entry in entries)


def fatbin_entries(path: str) -> list[fatbin.Entry]:
    """Returns the images in all fatbins of a file, or none if it is large."""
    with suppress(OSError, ValueError, struct.error), open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size <= _LARGEST_SCANNED_FILE:
            return [entry for found in fatbin.find_all(file.read()) for entry in fatbin.entries(found)]
    return []
