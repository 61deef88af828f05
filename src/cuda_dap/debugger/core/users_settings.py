"""Keeps the user's cuda-gdb settings from changing what we read.

A setting such as `set radix 16` can come from ~/.cuda-gdbinit, the configuration or the console. It holds during the
user's own commands, and ours holds at all other times.
"""

from collections.abc import Sequence

from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.records import Reply

# Numbers are in hex, which means the same in any radix.
_FORMATS = {
    "output-radix": "0xa",
    "language": "auto",
    "filename-display": "relative",
    "print address": "on",
    "print array": "off",
    "print array-indexes": "off",
    "print demangle": "on",
    "print elements": "0xc8",
    "print max-depth": "0x14",
    "print null-stop": "off",
    "print object": "off",
    "print pretty": "off",
    "print repeats": "0xa",
    "print static-members": "off",
    # Addresses in shared and local memory are small, and get the name of whatever unloaded code is there.
    "print symbol": "off",
    "print union": "on",
}
# These never have the user's value: we write numbers into the user's commands too, and the others would break a run.
_ALWAYS_OURS = {"input-radix": "0xa", "startup-with-shell": "on", "confirm": "off", "pagination": "off", "width": "0"}

_OURS = [f"-gdb-set {name} {value}" for name, value in (_ALWAYS_OURS | _FORMATS).items()]
_QUESTIONS = [f"-gdb-show {name}" for name in _FORMATS]
_DEFAULTS_THAT_WE_CHANGE = ("print static-members", "print symbol")


class UsersSettings:
    """The formats that the user has chosen, where they differ from ours."""

    def __init__(self, gdb: Gdb) -> None:
        self._gdb = gdb
        self._chosen: dict[str, str] = {}

    async def take_over(self) -> None:
        """Notes what cuda-gdb's start-up files have chosen, and puts our own settings in its place."""
        await self.run([])
        for name in _DEFAULTS_THAT_WE_CHANGE:
            self._chosen.pop(name, None)

    async def run(self, commands: Sequence[str]) -> list[Reply]:
        """Runs commands under the user's settings, which they may change, and returns their replies."""
        before = [f"-gdb-set {name} {value}" for name, value in self._chosen.items()]
        replies = (await self._gdb.pipeline([*before, *commands, *_QUESTIONS, *_OURS]))[len(before) :]
        answers = zip(_FORMATS, replies[len(commands) :], strict=False)
        now = {name: _in_hex(reply.value) for name, reply in answers if reply.ok}
        self._chosen = {name: value for name, value in now.items() if value != _FORMATS[name]}
        return replies[: len(commands)]


def _in_hex(value: str) -> str:
    return hex(int(value)) if value.isdigit() else value
