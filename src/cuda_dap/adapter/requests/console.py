"""Watches, hovers, and the debug console with its completions."""

import re

import anyio.lowlevel

from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.control import console
from cuda_dap.debugger.control.command_line import resume_request
from cuda_dap.debugger.control.console_watch import watch_device_memory
from cuda_dap.debugger.control.save_dump import save_dump
from cuda_dap.debugger.coords import Place, RecordedThread
from cuda_dap.debugger.values.watch import parse_watch
from cuda_dap.debugger.whole_arrays.save_array import save_array
from cuda_dap.protocol.requests import CompletionsArguments, EvaluateArguments
from cuda_dap.protocol.responses import CompletionsBody, EvaluateBody
from cuda_dap.protocol.types import CompletionItem
from cuda_dap.views import clipboard
from cuda_dap.views.tree import Page
from cuda_dap.views.watch import show_watch

_FORCED = re.compile(r"\s*(?:`|-exec\s+)")
_ENABLING = re.compile(r"(dis|disa|disab|disabl|disable|en|ena|enab|enabl|enable|-break-(dis|en)able)\b")
_NEEDS_NO_FRAME = re.compile(r"(info cuda|cuda|help|show|disassemble)\b")
_MOST_COMPLETIONS = 200
_OWN_WORDS = ("save-dump", "save-array", "$lanes(", "$block(", "$matrix(", "$diff(")


@request("evaluate", "supportsEvaluateForHovers", "supportsClipboardContext")
async def evaluate(session: Session, args: EvaluateArguments) -> EvaluateBody:
    text, in_console = args.expression.strip(), args.context == "repl"
    if in_console and not text:
        return EvaluateBody(result="")
    forced = _FORCED.match(text) if args.context in ("repl", None) else None
    if forced or (in_console and await _is_command(session, text, args.frame_id)):
        return await _run_command(session, text[forced.end() if forced else 0 :].strip(), args.frame_id)
    handles = session.handles
    hover = args.context in ("hover", "clipboard")
    snapshot, place, asked = handles.stop.snapshot, handles.place(args.frame_id), parse_watch(text)
    node = await show_watch(snapshot, place, asked, Page(hex=args.hex), hover)
    if args.context == "clipboard":
        node.value = await clipboard.in_full(node, Page(hex=args.hex))
    if in_console and asked.expression.has_effects and not asked.is_our_own:
        session.after_response(session.values_changed)
    variable = handles.variable(node)
    return EvaluateBody.model_validate({**variable.wire(), "result": variable.value})


def _place(session: Session, frame_id: int | None) -> Place | None:
    return session.shown.place(frame_id) if session.shown else None


def _is_recorded(place: Place | None) -> bool:
    return bool(place and isinstance(place.thread, RecordedThread))


async def _is_command(session: Session, text: str, frame_id: int | None) -> bool:
    """A variable wins over a command of the same name, if the line is an expression at all."""
    snapshot, place = session.shown.stop.snapshot if session.shown else None, _place(session, frame_id)
    if text.startswith("!") or re.match(r"-[a-z]+-[a-z]", text):  # It may be a shell command or an MI command.
        return not (snapshot and await console.is_expression(snapshot, place, text))
    word = re.split(r"[^\w-]", text, maxsplit=1)[0]
    if word in ("save-dump", "save-array"):
        return True
    if not await console.is_command(session.debugger.gdb, word):
        return False
    if not (snapshot and not _is_recorded(place) and await console.is_variable(snapshot, place, word)):
        return True
    return not await console.is_expression(snapshot, place, text)


async def _run_command(session: Session, text: str, frame_id: int | None) -> EvaluateBody:
    debugger, shown, place = session.debugger, session.shown, _place(session, frame_id)
    snapshot = shown.stop.snapshot if shown else None
    if own := re.match(r"save-(dump|array)\b", text):
        return EvaluateBody(result=await _save(session, own[1], text[own.end() :].strip(), frame_id))
    if snapshot and place and (resume := await resume_request(snapshot, place, text)):
        await session.resume(resume, from_console=True)
        return EvaluateBody(result="")
    if snapshot and place and (result := await watch_device_memory(debugger.breakpoints, snapshot, place, text)):
        return EvaluateBody(result=result)
    if _is_recorded(place) and _NEEDS_NO_FRAME.match(text):
        place = None
    switches_checks = bool(_ENABLING.match(text)) and debugger.checks.has_traps
    if switches_checks:
        await debugger.breakpoints.before_enabling_or_disabling()
    try:
        outcome = await console.run(debugger.execution.focus, snapshot, place, text)
    finally:
        if switches_checks and not snapshot:  # Running kernels hear of a change only at a halt.
            await debugger.execution.while_halted(anyio.lowlevel.checkpoint)
    if shown and shown is session.shown:
        if selected := outcome.selected:
            session.after_response(lambda: session.select(selected) if shown is session.shown else None)
        elif re.match(r"(set|call|p|print|return)\b.*=|return\b|call\b", text):
            session.after_response(session.values_changed)
    return EvaluateBody(result=outcome.text)


async def _save(session: Session, what: str, arguments: str, frame_id: int | None) -> str:
    snapshot = session.handles.stop.snapshot
    if what == "dump":
        return await save_dump(snapshot, session.debugger.config, arguments)
    return await save_array(snapshot, session.handles.place(frame_id), arguments)


@request("completions", "supportsCompletionsRequest")
async def completions(session: Session, args: CompletionsArguments) -> CompletionsBody:
    first = session.sources.first_column
    lines = args.text.split("\n")
    line = lines[min(max(session.sources.line_in(args.line) - 1, 0), len(lines) - 1) if args.line is not None else 0]
    typed = _in_utf16(line)[: 2 * max(args.column - first, 0)].decode("utf-16-le", errors="ignore")
    forced = _FORCED.match(typed)
    command = typed[forced.end() if forced else 0 :].lstrip()
    asked = [command] if forced else [command, f"print {command}"]
    snapshot = session.shown.stop.snapshot if session.shown else None
    matches = await console.complete(session.debugger.gdb, snapshot, _place(session, args.frame_id), asked)
    # A hyphen belongs to the word in the name of a command, but not in an expression.
    word = re.findall(r"[\w$-]*$" if re.fullmatch(r"[a-z -]*", command) else r"[\w$]*$", typed)[0]
    labels = [own for own in _OWN_WORDS if word and word == command and own.startswith(word)]
    for text, completed in zip(asked, matches, strict=True):
        is_known_command = text != command and " " in command and labels
        if len(labels) <= _MOST_COMPLETIONS and not is_known_command:
            labels += [match[len(text) - len(word) :] for match in completed]
    length = len(_in_utf16(word)) // 2
    start = len(_in_utf16(typed)) // 2 - length + first
    return CompletionsBody(
        targets=[CompletionItem(label=label, start=start, length=length) for label in dict.fromkeys(labels) if label]
    )


def _in_utf16(text: str) -> bytes:
    """DAP counts columns in units of UTF-16, which have two bytes each."""
    return text.encode("utf-16-le", errors="surrogatepass")
