"""Filters what cuda-gdb prints by itself: drops what the editor shows anyway, and keeps what explains a missed stop."""

import re
from collections.abc import Callable

from cuda_dap.debugger.core.debuggee import Debuggee

_NOISE = re.compile(
    r"""\s*$|\d+\t|warning:\ \d+\t|0x[0-9a-f]+(\t|\ in\ )|Run\ till\ exit
    |Value\ returned|(Old|New)\ value\ =|Value\ =
    |\[(New\ |Thread\ |Switching\ |Inferior\ |Detaching\ after|Current\ (focus|thread)|LWP\ )
    |Using\ host\ libthread_db|Reading\ (symbols\ from|\S+\ from\ remote)
    |warning:\ File\ transfers\ from\ remote
    |.*\b(hit\ .*reakpoint|hit\ Catchpoint|[Ww]atchpoint\ \d+:|received\ signal
    |terminated\ with\ signal)
    |(Temporary\ b|B)reakpoint\ [\d.]+,|Catchpoint\ \d+|Thread\ .*\ stopped\.
    |Program\ stopped|The\ program\ no\ longer
    |.*\)\ (at\ \S.*:\d+.*|from\ \S+)$|.*\ \(\)$
    |Symbols\ already\ loaded|Opening\ GPU\ coredump|\+echo\ \\036
    |No\ (source\ file\ named|compiled\ code|line\ \d)
    |Error\ in\ re-setting|Function\ ".*"\ not\ defined
    |warning:\ failed\ to\ validate\ condition|\ \ \S|\ {4}/\S
    # cuda-gdb leaves its folder of cubins to us, and we remove it.
    |Data\ under\ .*\ will\ be\ kept
    # The driver reports these for calls that frameworks expect to fail.
    |(warning:\ )?Cuda\ Driver\ error\ detected""",
    re.VERBOSE,
)
_LAUNCH_ERROR = re.compile(r"API error detected: ((?:cuda|cu)\w*Launch\w* returned .*?)\.?$")
_BACKEND_ERROR = re.compile(
    r"(?i)debugg(?:er|ing) (?:API|back ?end|initiali[sz]ation).*(?:fail|error|not)"
    r"|libcudadebugger.*(?:not|missing|fail)"
    r"|CUDA driver (?:initiali[sz]ation failed|could not allocate|has hit an internal)|Incompatible CUDA driver"
    r"|No CUDA capable GPU|all CUDA devices are used for display"
)


class GdbOutput:
    """Takes cuda-gdb's text. `observe_line` gets every line, and `show` those that the user should read."""

    def __init__(self, debuggee: Debuggee, show: Callable[[str], None], observe_line: Callable[[str], None]) -> None:
        self._debuggee = debuggee
        self._show = show
        self._observe_line = observe_line
        self._partial = ""
        self._previous = ""

    def take(self, text: str) -> None:
        *lines, self._partial = (self._partial + text).split("\n")
        for line in lines:
            self._observe_line(line)
            self._handle_line(line)
            self._previous = line

    def _handle_line(self, line: str) -> None:
        """Records what the line says about errors and forks, and shows it unless it is noise."""
        if failed := _LAUNCH_ERROR.search(line):
            detail = self._previous.partition("Cuda Driver error detected: ")[2].rstrip(".")
            self._debuggee.launch_error = failed[1] + (f" ({detail})" if detail else "")
        elif line.startswith("[Detaching after fork"):
            self._debuggee.note_fork()
        elif _BACKEND_ERROR.search(line):
            self._debuggee.backend_error = line.strip()
        # Python's frameworks make many calls that they expect to fail.
        is_expected = self._debuggee.runs_python and "API error detected" in line and not failed
        if not (_NOISE.match(line) or is_expected):
            self._show(line + "\n")
