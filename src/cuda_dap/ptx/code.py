"""Finds the code that the driver would take from an image: a fatbin, a cubin, or PTX itself."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from cuda_dap.binary import elf, fatbin
from cuda_dap.ptx.syntax import PtxError
from cuda_dap.system import scratch
from cuda_dap.system.children import capture

_SECONDS = 60
_EXTRACTED = re.compile(r"\.sm_(\d+)([af]?)\.(cubin|ptx)$")
# The options that bear on the code, as ptxas has recorded them in a cubin since CUDA 12.9.
_RECORDED_OPTION = re.compile(rb"-(fmad|O|maxrregcount|dlcm|dscm) (\w+) ")


@dataclass(frozen=True)
class Code:
    """The cubin that the driver would load, and the PTX that it was assembled from. An image may lack either."""

    cubin: bytes = b""
    ptx: bytes = b""

    @cached_property
    def has_lines(self) -> bool:
        return b".debug_line" in self.cubin if self.cubin else bool(re.search(rb"\.loc\s", self.ptx))

    @property
    def is_debug(self) -> bool:
        if self.cubin:
            return b".nv_debug_info_reg_sass" in self.cubin
        return bool(re.search(rb"\.target [^\n]*\bdebug\b", self.ptx))

    @cached_property
    def kernels(self) -> list[str]:
        """The mangled names. In a cubin, each kernel has a section for its parameters."""
        pattern = rb"\.nv\.constant0\.([\w$]+)\0" if self.cubin else rb"\.entry\s+([\w$]+)"
        return [name.decode() for name in dict.fromkeys(re.findall(pattern, self.cubin or self.ptx))]

    @property
    def options(self) -> list[str]:
        middle = self.cubin.find(b"-arch sm_")
        note = self.cubin[self.cubin.rfind(b"\0", 0, middle) : self.cubin.find(b"\0", middle)] if middle > 0 else b""
        found = _RECORDED_OPTION.findall(note)
        return [word for name, value in found for word in (f"-{name.decode()}", value.decode())]

    def may_be_built_from(self, path: str) -> bool:
        name = os.fsencode(os.path.basename(path))
        return self.has_lines and (name in (self.cubin or self.ptx) or not (self.cubin or name.isascii()))

    def ptx_text(self) -> str:
        if self.ptx:
            return os.fsdecode(self.ptx.partition(b"\0")[0])
        from cuda_dap.ptx.recover import recover  # pyelftools is slow to import.

        return recover(self.cubin)


async def code_of(image: bytes, capability: int, cuobjdump: str | None) -> Code:
    if image.startswith(elf.MAGIC):
        return Code(cubin=image)
    if not image.startswith(fatbin.MAGIC):
        return Code(ptx=image)
    if not cuobjdump:
        raise PtxError("cuobjdump was not found. Run `cuda-dap install-debugger`.")
    files = await _extract(image, cuobjdump)
    if cubins := [key for key in files if key[2] == "cubin" and _runs_on(key, capability)]:
        built, suffix, _ = chosen = max(cubins)
        # PTX for another architecture is other code, because of __CUDA_ARCH__.
        return Code(files[chosen], files.get((built, suffix, "ptx"), b""))
    if texts := [key for key in files if key[2] == "ptx" and _runs_on(key, capability)]:
        return Code(ptx=files[max(texts)])
    raise PtxError(f"It has no code for this GPU. Build it with -arch=sm_{capability}.")


async def _extract(image: bytes, cuobjdump: str) -> dict[tuple[int, str, str], bytes]:
    """Returns a fatbin's files by their compute capability, its suffix, and their kind."""
    with scratch.folder() as folder:
        Path(folder, "image").write_bytes(image)
        for option in ("-xelf", "-xptx"):
            await capture([cuobjdump, option, "all", "image"], _SECONDS, folder)
        matches = [(_EXTRACTED.search(path.name), path) for path in Path(folder).iterdir()]
        files = {(int(match[1]), match[2], match[3]): path.read_bytes() for match, path in matches if match}
    if not files:
        raise PtxError("cuobjdump found no code in it. It may be older than the compiler.")
    return files


def _runs_on(file: tuple[int, str, str], capability: int) -> bool:
    built, suffix, kind = file
    if suffix == "a":
        return built == capability
    return built <= capability and (built // 10 == capability // 10 or (kind == "ptx" and not suffix))
