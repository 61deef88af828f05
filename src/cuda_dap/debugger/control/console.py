"""Runs users' own cuda-gdb commands without letting them disturb the MI stream."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass

from cuda_dap.config.launch import Config
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.focus import Focus
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid, lost_variables
from cuda_dap.debugger.values import evaluation
from cuda_dap.debugger.values.syntax import analyse
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import cli_word, console, quote
from cuda_dap.mi.records import MiError
from cuda_dap.system.errors import CudaDapError

# In the foreground these would keep cuda-gdb from reading commands until the program stops.
_RESUMING = re.compile(
    r"(c|fg|cont(i(n(ue?)?)?)?|n|next|s|step|ni|nexti|si|stepi|fin(i(sh?)?)?|u|unt(il?)?|adv(a(n(ce?)?)?)?"
    r"|j|jump|r|run|start|starti|signal)(\s.*)?"
)
# These read more lines, and would take our next commands for them.
_BLOCKS = re.compile(
    r"(comm(a(n(ds?)?)?)?|define|document|if|while|actions)\b|(py|python|pi|python-interactive|guile|gu)$"
)
_PRINTING = re.compile(r"((?:p|print|output|inspect|call|set var(?:iable)?)\b\s*(?:/\w+)?\s*)([^-].*)", re.DOTALL)


@dataclass(frozen=True)
class Outcome:
    text: str
    selected: Thread | None = None  # Set if the command was one that selects a thread.


class Script:
    """A file without a name, for commands of several lines."""

    def __init__(self) -> None:
        self._fd: int | None = None

    def __enter__(self) -> "Script":
        return self

    def __exit__(self, *_: object) -> None:
        if self._fd is not None:
            os.close(self._fd)

    def holding(self, text: str) -> str:
        self._fd = os.memfd_create("cuda-dap")
        os.write(self._fd, os.fsencode(text + "\n"))
        return f"/proc/{os.getpid()}/fd/{self._fd}"


def as_mi(text: str, script: Script) -> str:
    text = text.strip()
    if "\n" in text or _BLOCKS.match(text):
        return console(f"source {script.holding(text)}")
    if re.fullmatch(r"-[a-z][ -~]*", text):
        return text
    if shell := re.fullmatch(r"(?:!|she(?:ll?)?\b)(.*)", text):
        return console(f"shell exec </dev/null; {shell[1]}")  # Its input would be our commands.
    return console(f"{text} &" if _RESUMING.fullmatch(text) and not text.endswith("&") else text)


async def run(focus: Focus, snapshot: Snapshot | None, place: Place | None, text: str) -> Outcome:
    """Without a snapshot the program is running, and most commands say that they need it stopped."""
    if snapshot and (printing := _PRINTING.fullmatch(text)) and not analyse(printing[2]).calls:
        expression = await evaluation.as_array(snapshot, place, printing[2]) if place else printing[2]
        text = printing[1] + await evaluation.prepare(snapshot, place, expression)
        if place and text.startswith("set ") and analyse(expression).has_effects:  # Preparing it has done the work.
            return Outcome("")
    lost = {}
    if snapshot and place and isinstance(place.thread, GpuThread):
        lost = await lost_variables.lost_in_stack(snapshot, place.thread)
    with Script() as script:
        commands = [
            "-gdb-set print frame-arguments scalars",
            as_mi(text, script),
            "-gdb-set print frame-arguments none",
        ]
        if snapshot:
            cleanup = snapshot.take_cleanup() if _RESUMING.fullmatch(text) else []
            replies, selected = await snapshot.follow(place, *cleanup, *commands)
            snapshot.forget()
        else:
            replies, selected = (await focus.follow(None, commands, lambda: None))[0], None
    reply = replies[-2]
    if not reply.ok:
        printed = reply.output.replace(reply.error, "").strip()
        raise MiError(f"{printed}\n{reply.error}".strip())
    moved = bool(place and selected != place.thread) or "[Switching" in reply.output
    output = re.sub(r"(?m)^warning: \d+\t.*\n?", "", reply.output) or reply.body.removeprefix(",")
    return Outcome(output.rstrip("\n") + _caveats(text, output, lost), selected if moved else None)


def _caveats(command: str, output: str, lost: dict[str, str]) -> str:
    """`info locals`, `printf` and the like show a lost variable as if it were known."""
    shown = re.findall(r"(?m)(?:^ *|[(,] ?)(\w+)(?: = |=)", output)
    if re.match(r"(printf|x|disp\w*|eval)\b", command):
        shown += re.findall(r"\w+", command)[1:]
    return "".join(
        f"\nDon't trust `{name}` above. It is {why}." for name, why in lost.items() if output and name in shown
    )


async def is_command(gdb: Gdb, word: str) -> bool:
    return bool(re.fullmatch(r"[a-z][\w-]*", word)) and (await gdb.pipeline([console(f"help {word}")]))[0].ok


def completion(text: str) -> str:
    return f"-complete {quote(text)}"


async def save_dump(snapshot: Snapshot, config: Config, name: str) -> str:
    """Plain `gcore` also writes a CPU core, of many gigabytes for even a toy program."""
    if snapshot.debuggee.dump:
        raise CudaDapError("This is a dump already. Copy its file.")
    if not await grid.kernels(snapshot):
        raise CudaDapError("There is nothing to dump: no kernel is running.")
    path = config.locate(name or f"cuda-{snapshot.debuggee.pid}.nvcudmp")
    if os.path.lexists(path):
        raise CudaDapError(f"{path} exists already. Give another name: `save-dump FILE`.")
    # The driver expands `%p` and the like in the name, and takes `|` for a pipe.
    plain = os.path.join(os.path.dirname(path), f".cuda-dap-{os.getpid()}.nvcudmp")
    try:
        (reply,) = await snapshot.act(None, console(f"gcore --no-cpu --cuda-core-file {cli_word(plain)}"))
        if not (reply.ok and os.path.exists(plain)):
            raise CudaDapError(f"cuda-gdb could not write {path}: {reply.error or reply.output.strip()}")
        os.rename(plain, path)
    finally:
        with suppress(OSError):
            os.remove(plain)
    return f"Saved {path} ({os.path.getsize(path):,} bytes). Open it with `coreFile` or `cuda-dap triage`."
