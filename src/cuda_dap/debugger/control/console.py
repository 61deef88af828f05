"""Runs users' own cuda-gdb commands without letting them disturb the MI stream."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.control import console_memory
from cuda_dap.debugger.control.command_line import as_mi, is_script_that_continues
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.focus import Focus
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import library_symbols, lost_variables, memory_guard
from cuda_dap.debugger.values import evaluation, rewrites, small_floats, type_names, watch
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import console, quote
from cuda_dap.mi.records import MiError
from cuda_dap.system.errors import CudaDapError

# A command that evaluates, with its options and its format; and then its expression.
_PRINTING = re.compile(
    r"((?:p|print|output|inspect|call|set var(?:iable)?)\b\s*(?:(?:-.*\s)?--\s+)?(?:/\w+\b)?)(.+)", re.DOTALL
)

# These commands look through all libraries, or unwind stacks that we may not have listed.
_NEEDS_ALL_SYMBOLS = re.compile(
    r"(bt|backtrace|where|taas|rbreak|thread\s+apply)\b"
    r"|i(nfo?)?\s+(addr|sym|func|var|line|types|thr|s\b|stack)"
)


@dataclass(frozen=True)
class Outcome:
    """What a console command has printed and done."""

    text: str
    selected: Thread | None = None  # Set if the command was one that selects a thread.


async def run(focus: Focus, snapshot: Snapshot | None, place: Place | None, text: str) -> Outcome:
    """Runs one command. Without a snapshot the program is running, and most commands say that they need it stopped."""
    if snapshot and snapshot.debuggee.dump and re.match(r"(i|inf|info)\s+thr|-thread-info", text):
        raise CudaDapError(
            "A GPU dump has no host threads, and asking for them can crash cuda-gdb. Try `info cuda threads`."
        )
    if snapshot and place:
        await _prepare_for(snapshot, place, text)
    if snapshot and place and (printing := _PRINTING.fullmatch(text)):
        expression = parse(printing[2])
        if not expression.contains(Kind.CALL) or not await _calls_function(snapshot, place, expression):
            source = await evaluation.run_once(snapshot, place, await watch.as_array(snapshot, place, expression))
            if text.startswith("set ") and expression.has_effects:  # It has run, and prints nothing.
                return Outcome("")
            is_formatted = "/" in printing[1]
            text = f"{printing[1]} {source if is_formatted else await small_floats.as_number(snapshot, place, source)}"
    elif snapshot and place and "\n" not in text:
        text = await console_memory.made_true(snapshot, place, text)
    lost = {}
    if snapshot and place and isinstance(place.thread, GpuThread):
        lost = await lost_variables.lost_in_stack(snapshot, place.thread)
    with as_mi(text) as command:
        commands = ["-gdb-set print frame-arguments scalars", command, "-gdb-set print frame-arguments none"]
        if snapshot:
            may_continue = await is_script_that_continues(snapshot, text)
            with focus.marking_users_command():
                async with snapshot.control.calling(may_continue):
                    replies, selected = await snapshot.run_users_commands(place, *commands)
            snapshot.forget()
        else:
            with focus.marking_users_command():
                replies, selected = (await focus.follow(None, commands, lambda: None))[0], None
    reply = replies[-2]
    if not reply.ok:
        printed = reply.output.replace(reply.error, "").strip()
        raise MiError(f"{printed}\n{reply.error}".strip())
    moved = bool(place and selected != place.thread) or "[Switching" in reply.output
    output = re.sub(r"(?m)^warning: \d+\t.*\n?", "", reply.output) or reply.body.removeprefix(",")
    return Outcome(output.rstrip("\n") + _caveats(text, output, lost), selected if moved else None)


async def _prepare_for(snapshot: Snapshot, place: Place, text: str) -> None:
    unwinds_gpu_stack = isinstance(place.thread, GpuThread) and text.startswith(("bt", "backtrace", "where"))
    if _NEEDS_ALL_SYMBOLS.match(text) and not unwinds_gpu_stack:
        await library_symbols.read(snapshot, sorted(snapshot.debuggee.unread_libraries))
    await memory_guard.install(snapshot, place)


async def _calls_function(snapshot: Snapshot, place: Place, expression: Expression) -> bool:
    """`md(i, j)` only looks like a call."""
    return (await rewrites.rewrite(snapshot, place, expression)).contains(Kind.CALL)


def _caveats(command: str, output: str, lost: dict[str, str]) -> str:
    """Returns a warning for each lost variable that `info locals`, `printf` or the like has shown as if known."""
    shown = re.findall(r"(?m)(?:^ *|[(,] ?)(\w+)(?: = |=)", output)
    if re.match(r"(printf|x|disp\w*|eval)\b", command):
        shown += re.findall(r"\w+", command)[1:]
    return "".join(
        f"\nDon't trust `{name}` above. It is {why}." for name, why in lost.items() if output and name in shown
    )


async def is_command(gdb: Gdb, word: str) -> bool:
    return bool(re.fullmatch(r"[a-z][\w-]*", word)) and (await gdb.pipeline([console(f"help {word}")]))[0].ok


async def is_expression(snapshot: Snapshot, place: Place | None, text: str) -> bool:
    return bool(await type_names.type_of(snapshot, place, f"({text})"))


async def is_variable(snapshot: Snapshot, place: Place | None, word: str) -> bool:
    """Functions don't count, since the C library has some that are named `step`, `kill` and `signal`."""
    type_name = await type_names.type_of(snapshot, place, f"({word})")
    return bool(type_name) and not type_names.is_function(type_name)


async def complete(gdb: Gdb, snapshot: Snapshot | None, place: Place | None, lines: list[str]) -> list[list[str]]:
    """Returns cuda-gdb's completions of each line."""
    queries = [f"-complete {quote(line)}" for line in lines]
    replies = await (snapshot.read(place, *queries) if snapshot else gdb.pipeline(queries))
    return [list(reply.fields.get("matches", ())) if reply.ok else [] for reply in replies]
