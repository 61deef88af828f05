"""Says which Python line launched a kernel that has failed, or how to find that out."""

import os
import re

from cuda_dap.python.stacks import PythonFrame

OFFER = (
    "A launch returns at once, so Python's stack may be past the line that launched this kernel. To see that line, "
    'set `"env": {"CUDA_LAUNCH_BLOCKING": "1"}`.'
)

_INSTALLED = re.compile(r"/(site|dist)-packages/|/lib(64)?/python3\.\d+t?/|/cuda_dap_agent/|^<|/bin/[^/.]+$")


def launches_block(environment: str) -> bool:
    """Takes the text of /proc/PID/environ."""
    return "CUDA_LAUNCH_BLOCKING=1" in environment.split("\0")


def explain(stacks: dict[str, list[PythonFrame]]) -> str | None:
    """Names the line, given that launches wait for their kernels. Any thread in the user's code may have made it."""
    lines = {}
    for thread, stack in stacks.items():
        if frame := next((frame for frame in stack if not _INSTALLED.search(frame.file)), None):
            lines[thread] = f"{os.path.basename(frame.file)}:{frame.line}"
    if len(lines) > 1:
        listed = ", ".join(f"{line} in {thread}" for thread, line in lines.items())
        return f"The kernel was launched from one of these lines: {listed}."
    return f"The kernel was launched from {next(iter(lines.values()))}." if lines else None
