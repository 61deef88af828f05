"""Reads source files, and tells the user's own from those of the toolkit and of installed libraries."""

import os
import re
from functools import lru_cache

from cuda_dap.debugger.core.debuggee import Debuggee

_INSTALLED = re.compile(r"^/usr/(include|lib)/|/(site|dist)-packages/.*/include/|tmpxft_|\.cudafe1\.")
# These stand in for a look at the folder, when the file was built on another machine.
_TOOLKIT_LAYOUT = re.compile(
    r"/targets/\w+-linux/include/|/nvidia/\w+/include/|^/(usr/local|opt)/cuda/include/|/cuda[-/]\d[\w.-]*/include/"
    r"|/include/(crt/|cccl/|cooperative_groups[/.]|sm_\d+_\w+\.h|device_(atomic_)?functions\.h|cuda_runtime\.h)"
)


@lru_cache(maxsize=4096)
def is_users_file(path: str | None) -> bool:
    if not path or _INSTALLED.search(path):
        return False
    folders = [path[: match.end()] for match in re.finditer("/include/", path)]
    if any(os.path.isfile(os.path.join(folder, "cuda_runtime.h")) for folder in folders):
        return False
    return os.path.exists(path) or not _TOOLKIT_LAYOUT.search(path)


def source_lines(debuggee: Debuggee, built_path: str) -> list[str]:
    try:
        with open(debuggee.sources.readable(built_path) or built_path, errors="replace", newline="\n") as file:
            return file.read().split("\n")
    except OSError:
        return []
