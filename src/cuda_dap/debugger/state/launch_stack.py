"""The host's stack at a kernel's launch, which cuda-gdb records from 13.3 on if `kernel_launch_backtrace` is set."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot

SETTING = "kernel_launch_backtrace"

_FRAME = re.compile(r"(?m)^#\d+ (.+) at (?:<unknown>|(.+):(\d+)) \(0x[0-9a-f]+\)$")


@dataclass(frozen=True)
class LaunchCall:
    """One call on the way to a launch."""

    function: str
    file: str | None
    line: int


async def read(snapshot: Snapshot, thread: GpuThread) -> list[LaunchCall]:
    """Returns the calls, the innermost first, or none if they weren't recorded."""
    if not snapshot.debuggee.records_launch_stacks:
        return []
    return parse(await snapshot.text(Place(thread), f"info cuda {SETTING}"))


def parse(text: str) -> list[LaunchCall]:
    frames = _FRAME.findall(text.partition("Host Stack Frames:")[2])
    return [LaunchCall(function, file or None, int(line or 0)) for function, file, line in frames]
