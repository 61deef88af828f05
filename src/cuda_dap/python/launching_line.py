"""Says which Python line launched a kernel that has failed, or how to find that out."""

import os
import re

from cuda_dap.python.stacks import PythonFrame

OFFER = (
    "Unless launches block, Python's stack may be past the line that launched this kernel. To see that line, "
    'set `"env": {"CUDA_LAUNCH_BLOCKING": "1"}`.'
)

_WAITING = re.compile(r"/python3\.\d+t?/(threading|queue|selectors|socket|concurrent/.*|multiprocessing/.*)\.py")
_INSTALLED = re.compile(r"/(site|dist)-packages/|/lib(64)?/python3\.\d+t?/|/cuda_dap_agent/|^<|/bin/[^/.]+$")


def launches_block(environment: str) -> bool:
    """Takes the text of /proc/PID/environ."""
    return "CUDA_LAUNCH_BLOCKING=1" in environment.split("\0")


def explain(stacks: dict[str, list[PythonFrame]]) -> str | None:
    """Names the line, given that launches wait for their kernels. Any thread that isn't waiting may have made it."""
    lines = {}
    for thread, stack in stacks.items():
        if stack and not _WAITING.search(stack[0].file):
            frame = next((frame for frame in stack if not _INSTALLED.search(frame.file)), stack[0])
            lines[thread] = f"{os.path.basename(frame.file)}:{frame.line}"
    if len(lines) > 1:
        listed = ", ".join(f"{line} in {thread}" for thread, line in lines.items())
        return f"The kernel was launched from one of these lines: {listed}."
    return f"The kernel was launched from {next(iter(lines.values()))}." if lines else None
