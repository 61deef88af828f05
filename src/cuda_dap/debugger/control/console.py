"""Runs users' own cuda-gdb commands without letting them disturb the MI stream."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.control.command_line import as_mi, is_script_that_continues
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.focus import Focus
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import lost_variables
from cuda_dap.debugger.values import evaluation
from cuda_dap.debugger.values.syntax import analyse
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import console, quote
from cuda_dap.mi.records import MiError

_PRINTING = re.compile(r"((?:p|print|output|inspect|call|set var(?:iable)?)\b\s*(?:/\w+)?\s*)([^-].*)", re.DOTALL)


@dataclass(frozen=True)
class Outcome:
    text: str
    selected: Thread | None = None  # Set if the command was one that selects a thread.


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
    with as_mi(text) as command:
        commands = ["-gdb-set print frame-arguments scalars", command, "-gdb-set print frame-arguments none"]
        if snapshot:
            async with snapshot.control.calling(may_continue=await is_script_that_continues(snapshot, text)):
                replies, selected = await snapshot.run_users_commands(place, *commands)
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
