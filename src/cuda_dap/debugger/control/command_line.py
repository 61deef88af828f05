"""Reads what the user types as a cuda-gdb command: whether it resumes the program, and how to send it safely."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from cuda_dap.debugger.control.intents import ConsoleCommand, Continue, ResumeRequest
from cuda_dap.debugger.control.stepping import Kind, StepRequest
from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.mi.quoting import console, evaluate
from cuda_dap.system.errors import CudaDapError

# Every spelling of the commands that resume the program.
_RESUMING = {
    "continue": r"c|fg|cont(i(n(ue?)?)?)?|-exec-continue",
    "next": r"n|next|-exec-next",
    "nexti": r"ni|nexti|-exec-next-instruction",
    "step": r"s|step|-exec-step",
    "stepi": r"si|stepi|-exec-step-instruction",
    "finish": r"fin(i(sh?)?)?|-exec-finish",
    "until": r"u|unt(il?)?|-exec-until",
    "advance": r"adv(a(n(ce?)?)?)?",
    "jump": r"j|ju|jump?|-exec-jump",
    "signal": r"sig(n(al?)?)?",
    "run": r"r|run|-exec-run",
    "start": r"start",
    "starti": r"starti",
}
# These read more lines, and would take our next commands for them.
_READS_LINES = re.compile(
    r"(comm(a(n(ds?)?)?)?|define|document|if|while|actions)\b|(py|python|pi|python-interactive|guile|gu)$"
)


async def resume_request(snapshot: Snapshot, place: Place, text: str) -> ResumeRequest | None:
    """Returns what the command asks of run control, or None if it doesn't resume the program."""
    name, argument = _resuming_command(text)
    if not name:
        return None
    if name == "continue" and not argument:
        return Continue()
    if name in ("next", "nexti", "step", "stepi"):
        kind = Kind.OVER if name.startswith("next") else Kind.INTO
        return StepRequest(kind, place.thread, name.endswith("i"), count=await _count(snapshot, place, argument))
    if name == "finish" and not argument:
        return StepRequest(Kind.OUT, place.thread, level=place.level)
    if name == "until" and not argument:
        return StepRequest(Kind.UNTIL_LATER_LINE, place.thread)
    if name == "advance" and not argument:  # Sent with `&`, this would crash cuda-gdb.
        raise CudaDapError("`advance` needs a location.")
    if name in ("until", "advance"):
        kind = Kind.ADVANCE if name == "advance" else Kind.UNTIL_LOCATION
        return StepRequest(kind, place.thread, level=place.level, location=await _absolute(snapshot, place, argument))
    return ConsoleCommand(f"{name} {argument}", place)


async def is_script_that_continues(snapshot: Snapshot, text: str) -> bool:
    """Whether the text, or the user-defined command that it names, resumes the program by `continue` alone."""
    if word := re.fullmatch(r"([\w-]+)[^\n]*", text):
        text = await snapshot.text(None, f"show user {word[1]}")
    return {_resuming_command(line)[0] for line in text.splitlines()} - {None} == {"continue"}


def _resuming_command(text: str) -> tuple[str | None, str]:
    """Returns the command's full name if it resumes the program, and its argument."""
    word, *rest = text.strip().removesuffix("&").split(maxsplit=1) or [""]
    argument = "".join(rest).strip()
    if "\n" in text.strip() or (word.startswith("-") and argument.startswith("--")):
        return None, argument  # A script, or an MI command with options, runs as it was typed.
    return next((name for name, spellings in _RESUMING.items() if re.fullmatch(spellings, word)), None), argument


async def _count(snapshot: Snapshot, place: Place, argument: str) -> int:
    if not argument:
        return 1
    count = int((await snapshot.ask(place, evaluate(f"(long)({argument})"))).value, 0)
    if count < 1:
        raise CudaDapError(f"The number of steps must be 1 or more, not {count}.")
    return count


async def _absolute(snapshot: Snapshot, place: Place, location: str) -> str:
    """Adds the frame's file to a bare line number. After a halt elsewhere, cuda-gdb would take that halt's file."""
    match = re.fullmatch(r"([-+]?)(\d+)", location)
    rows = await frames.rows(snapshot, place.thread)
    if not match or place.level >= len(rows) or "line" not in rows[place.level]:
        return location
    row = rows[place.level]
    line = int(row["line"]) + int(location) if match[1] else int(location)
    return f"'{row.get('fullname') or row['file']}':{line}"


@contextmanager
def as_mi(text: str) -> Iterator[str]:
    """Yields the MI command that runs the user's text. It is valid only inside the `with`."""
    text = text.strip()
    if re.match(r"ed(it?)?(\s|$)", text):
        raise CudaDapError("`edit` would start an editor inside cuda-gdb, where it has no terminal.")
    if loop := re.fullmatch(r"(while\b.*)(\s+end)?", text):
        # cuda-gdb 13.2 deadlocks if a SIGINT arrives while it is checking for one. An empty loop spends much of its
        # time in that check, so we give it a harmless body.
        text = f"{loop[1]}\nset $_cuda_dap_idle = 0\nend"
    if "\n" in text or _READS_LINES.match(text):
        with open(os.memfd_create("cuda-dap"), "wb", buffering=0) as script:
            script.write(os.fsencode(text + "\n"))
            yield console(f"source /proc/{os.getpid()}/fd/{script.fileno()}")
    elif re.fullmatch(r"-[a-z][ -~]*", text):
        yield text
    elif shell := re.fullmatch(r"(?:!|she(?:ll?)?\b)(.*)", text):
        yield console(f"shell exec </dev/null; {shell[1]}")  # Otherwise it would read our commands.
    elif make := re.fullmatch(r"make?(\s.*|)", text):
        yield console(f"shell exec </dev/null; make{make[1]}")
    elif _resuming_command(text)[0] and not text.endswith("&"):
        yield console(f"{text} &")  # Otherwise cuda-gdb would read no commands until the program stops.
    else:
        yield console(text)
