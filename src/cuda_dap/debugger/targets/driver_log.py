"""Reports failed CUDA calls from the driver's log.

cuda-gdb 13.2 prints nothing for a failed call that it doesn't stop at. It only passes on the driver's log, as notices.
Older versions print their own warnings, which `gdb_output.py` reads.
"""

import re
from collections.abc import Callable

from cuda_dap.config.launch import Config
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.mi.records import Notice

_FAILED_LAUNCH = re.compile(r"Returning \d+ \((?P<error>\w+)\) from (?P<function>cu\w*Launch\w*)")


class DriverLog:
    """Shows the driver's errors through `show`, and keeps a failed launch to explain a missed breakpoint with."""

    def __init__(self, debuggee: Debuggee, config: Config, show: Callable[[str], None]) -> None:
        self._debuggee = debuggee
        self._show = show
        self._is_hidden = config.api_failures == "hide"
        self._shown: set[str] = set()

    def observe(self, notice: Notice) -> None:
        if notice.name != "=cuda-driver-log" or notice.fields["level"] != "error":
            return
        message = notice.fields["message"]
        if launch := _FAILED_LAUNCH.match(message):
            self._debuggee.launch_error = f"{launch['function']} returned {launch['error']}"
        # Python's frameworks make many calls that they expect to fail. Other libraries do too, so repeats are left out.
        is_expected = self._debuggee.runs_python and not launch
        if not (self._is_hidden or is_expected or message in self._shown):
            self._shown.add(message)
            self._show(f"The CUDA driver reports an error: {message}\n")
