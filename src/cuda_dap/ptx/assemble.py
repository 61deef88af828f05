"""Assembles a rewritten module with ptxas, so that every launch that worked with the original still works."""

import math
import os
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import anyio

from cuda_dap.ptx import cache
from cuda_dap.ptx.code import Code
from cuda_dap.ptx.parser import parse
from cuda_dap.ptx.rewrite import with_register_limits
from cuda_dap.ptx.syntax import Function, Module, PtxError
from cuda_dap.system import scratch
from cuda_dap.system.children import capture

_DEBUG_OPTIONS = ["-g", "--dont-merge-basicblocks", "--return-at-end"]
_CUDA_MINUS_PTX_VERSION = 4  # PTX 8.4 came with CUDA 12.4, and 9.0 with 13.0.
_REGISTERS_PER_BLOCK = 65536
_REGISTERS_FOR_ANY_BLOCK = 64
_MOST_REGISTERS = 255
_REGISTER_STEP = 8
_THREAD_STEP = 128
_SECONDS = 60


@dataclass(frozen=True)
class Ptxas:
    """An installed ptxas, and its CUDA release."""

    path: str
    release: tuple[int, int]
    version_text: str


async def describe_ptxas(paths: list[str]) -> list[Ptxas]:
    found = []
    for path in paths:
        text = await capture([path, "--version"], _SECONDS) or ""
        if release := re.search(r"release (\d+)\.(\d+)", text):
            found.append(Ptxas(path, (int(release[1]), int(release[2])), text))
    return found


def choose_ptxas(installed: list[Ptxas], module: Module, newest_cuda: int | None) -> Ptxas:
    """Returns the oldest that reads this PTX. The driver loads nothing from a major release after `newest_cuda`."""
    needed = module.version[0] + _CUDA_MINUS_PTX_VERSION, module.version[1]
    fitting = [each for each in installed if each.release >= needed and each.release[0] <= (newest_cuda or math.inf)]
    if not fitting:
        version = ".".join(map(str, max(needed, (12, 9))))
        raise PtxError(
            f"No ptxas that suits it and the driver was found. Run `cuda-dap install-debugger --version {version}`."
        )
    return min(fitting, key=lambda each: each.release)


@dataclass(frozen=True)
class Assembler:
    """Assembles the rewrites of one module for one GPU."""

    ptxas: Ptxas
    cuobjdump: str | None
    code: Code
    module: Module
    capability: int

    async def assemble(self, text: str) -> bytes:
        key = cache.key_of(self.ptxas.version_text, *self._options(), text)
        cubin = cache.read(key)
        if not cubin:
            cubin = await self._within_register_limits(text)
            cache.write(key, cubin)
        return cubin

    async def _within_register_limits(self, text: str) -> bytes:
        cubin = await self._run_ptxas(text)
        used = await self._registers(cubin)
        kernels = [each for each in self.module.kernels if used.get(each.name, 0) > self._limit(each, 0)]
        if not kernels:
            return cubin
        before = await self._registers(self.code.cubin or await self._run_ptxas(self.module.text))
        allowed = {each.name: self._limit(each, before.get(each.name, 0)) for each in kernels}
        if not (exceeded := {name: limit for name, limit in allowed.items() if used[name] > limit}):
            return cubin
        if self.module.is_debug:  # Without inlining, the limit must hold for the functions that a kernel calls too.
            cubin = await self._run_ptxas(text, "-maxrregcount", str(min(exceeded.values())))
        else:
            cubin = await self._run_ptxas(with_register_limits(parse(text), exceeded))
        used = await self._registers(cubin)
        if any(used.get(name, 0) > limit for name, limit in allowed.items()):
            raise PtxError("With the checks it needs too many registers. Ask for fewer checks at once.")
        return cubin

    def _limit(self, kernel: Function, original: int) -> int:
        """Returns the most registers with which every launch works that did with the original number."""
        if re.search(r"\.(maxntid|reqntid|maxnreg)\b", kernel.header):
            return _MOST_REGISTERS  # ptxas keeps to these by itself.
        registers = max(math.ceil(original / _REGISTER_STEP) * _REGISTER_STEP, _REGISTERS_FOR_ANY_BLOCK // 2)
        if "%envreg" in self.module.text:  # A barrier across the grid needs all its blocks on the GPU at once.
            return registers
        threads = _REGISTERS_PER_BLOCK // max(registers, _REGISTERS_FOR_ANY_BLOCK) // _THREAD_STEP * _THREAD_STEP
        return min(_REGISTERS_PER_BLOCK // threads // _REGISTER_STEP * _REGISTER_STEP, _MOST_REGISTERS)

    def _options(self) -> list[str]:
        is_specific = self.module.target.endswith(("a", "f"))
        architecture = self.module.target if is_specific else f"sm_{self.capability}"
        level = _DEBUG_OPTIONS if self.module.is_debug else ["-lineinfo"]
        return [f"-arch={architecture}", *level, *self.code.options]

    async def _run_ptxas(self, text: str, *more_options: str) -> bytes:
        with scratch.folder() as folder:
            Path(folder, "module.ptx").write_bytes(os.fsencode(text))
            command = [self.ptxas.path, *self._options(), *more_options, "module.ptx", "-o", "module.cubin"]
            done = await anyio.run_process(command, stdin=subprocess.DEVNULL, cwd=folder, check=False)
            if done.returncode:
                errors = re.findall(r"(?:error|fatal) +: (.+)", done.stderr.decode(errors="replace"))
                raise PtxError(f"ptxas failed on it: {errors[0] if errors else f'exit status {done.returncode}'}.")
            return Path(folder, "module.cubin").read_bytes()

    async def _registers(self, cubin: bytes) -> dict[str, int]:
        with tempfile.NamedTemporaryFile(prefix="cuda-dap-", buffering=0) as file:
            file.write(cubin)
            usage = await capture([self.cuobjdump or "cuobjdump", "-res-usage", file.name], _SECONDS)
        if usage is None:
            raise PtxError("cuobjdump is missing or can't read what ptxas made. Run `cuda-dap install-debugger`.")
        return {name: int(count) for name, count in re.findall(r"Function (\S+):\s+REG:(\d+)", usage)}
