"""Reads a stop with the requests that an editor would send."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from enum import Enum
from itertools import groupby

from cuda_dap.headless import advice
from cuda_dap.protocol.client import Client
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.triage.report import FrameReport, ProcessReport, SourceLine, StopKind, StopReport, ThreadReport

_CONTEXT = 2
_DEEPEST_FRAME = 200
_MOST_FRAMES = 20
_MOST_OTHER_THREADS = 8
_MOST_LOCALS = 40
_FATAL_SIGNALS = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGTRAP", "SIGSYS")
_PYTHON_THREAD = "Python "
# The Warp scope's words for a value that is the same in all lanes, or that has none.
_SAYS_NOTHING_OF_LANES = re.compile(r"all |shared by the block|<|\{…\}")
_NOT_THE_PROGRAMS = ("special variables", "function variables", "class variables", "protected variables")


class Cause(Enum):
    """Why the program has stopped, as far as that decides what comes next."""

    FINDING = "a fault on the GPU, or a check's finding"
    CRASH = "a fatal signal, or an uncaught Python exception"
    BREAKPOINT = "a breakpoint of any kind"
    PAUSE = "a pause, or a SIGINT"
    OTHER = "something that is the program's own business"


@dataclass
class Stopped:
    """One stop of the program, with the frame that the user's own code is in."""

    client: Client
    event: Message
    threads: dict[int, str]
    thread: int  # The one to show, whose stack this is.
    stack: list[Message]
    frame: Message | None
    overview: Message  # The answer to `cuda/report`, which a stop in Python doesn't have.
    name: str = ""  # A few words for the stop.
    text: list[str] = field(default_factory=list)  # Its whole explanation, in lines.

    @classmethod
    async def read(cls, client: Client, event: Message) -> "Stopped":
        threads = {thread["id"]: thread["name"] for thread in (await client.request("threads"))["threads"]}
        thread = event["threadId"]
        stack = await _stack(client, thread)
        python_threads = [id for id, name in threads.items() if name.startswith(_PYTHON_THREAD)]
        overview = {} if thread in python_threads else await client.request("cuda/report")
        frame = next((frame for frame in stack if frame["id"] == overview.get("frameId")), None)
        is_in_interpreter = overview and python_threads and not (frame or overview.get("focus"))
        if is_in_interpreter:  # Python's own stack says more than the interpreter's.
            with suppress(RequestFailed):
                thread, stack = python_threads[0], await _stack(client, python_threads[0])
        stop = cls(client, event, threads, thread, stack, frame or next(iter(stack), None), overview)
        stop.name, stop.text = await stop._explanation()
        return stop

    @property
    def cause(self) -> Cause:
        reason = self.event["reason"]
        if reason != "exception":
            return Cause.PAUSE if reason == "pause" else Cause.BREAKPOINT if "breakpoint" in reason else Cause.OTHER
        if self._is_raised:
            return Cause.OTHER if self.name == "SystemExit" else Cause.CRASH
        if self.name.startswith("SIG") and not self.is_on_gpu:
            return Cause.CRASH if self.name in _FATAL_SIGNALS else Cause.OTHER
        return Cause.FINDING

    @property
    def _is_raised(self) -> bool:
        """Whether an exception's stop is for one that Python has raised, and not for the check of its operators."""
        return not self.overview and self.event.get("description") != "NaN"

    @property
    def place(self) -> str:
        file, line = _place(self.frame) if self.frame else (None, None)
        return f"{os.path.basename(file)}:{line}" if file else self._thread_name()

    @property
    def is_on_gpu(self) -> bool:
        return bool(self.overview.get("focus"))

    @property
    def process(self) -> ProcessReport | None:
        """What triage would say of the GPU."""
        return ProcessReport.model_validate(self.overview["process"]) if self.overview else None

    async def evaluate(self, expression: str, context: str = "watch") -> Message:
        arguments = {"expression": expression, "context": context, "frameId": self.frame and self.frame["id"]}
        return await self.client.request("evaluate", arguments)

    async def go_on(self) -> None:
        """A plain continue would keep a SIGTRAP from the program, since debuggers take that for a breakpoint."""
        if self.cause is Cause.CRASH and self.name == "SIGTRAP":
            frame = (await _stack(self.client, self.event["threadId"]))[0]
            asked = {"expression": "`signal SIGTRAP", "context": "repl", "frameId": frame["id"]}
            await self.client.request("evaluate", asked)
        else:
            await self.client.request("continue", {"threadId": self.event["threadId"]})

    async def _explanation(self) -> tuple[str, list[str]]:
        """Returns a few words for the stop, and its whole text in lines."""
        if self.event["reason"] != "exception":
            return self.event["reason"], self.event.get("text", "").splitlines()
        found = await self.client.request("exceptionInfo", {"threadId": self.event["threadId"]})
        name, text = found["exceptionId"].partition("  ")[0], found.get("description", "")
        return name, (f"{name}: {text}" if self._is_raised else text).splitlines()

    async def briefly(self, kind: StopKind, name: str, text: list[str], prints: list[str]) -> StopReport:
        """Returns the place and the values that the user has asked for, or else the locals."""
        file, line = _place(self.frame) if self.frame else (None, None)
        report = StopReport(kind=kind, name=name, text=text, file=file, line=line, thread=self._thread_name())
        report.source = await self._source(_CONTEXT if kind != "breakpoint" else 0)
        report.prints = {expression: await self._value(expression) for expression in prints}
        if not prints or kind != "breakpoint":
            report.locals = await self._scope("Locals")
        return report

    async def fully(self, kind: StopKind, name: str, text: list[str], prints: list[str]) -> StopReport:
        report = await self.briefly(kind, name, text, prints)
        report.stack = _frames(self.stack)
        if self.is_on_gpu:
            warp = await self._scope("Warp")
            report.lanes = {
                name: value
                for name, value in warp.items()
                if not (name.startswith("(") or _SAYS_NOTHING_OF_LANES.match(value))
            }
        others = [self.event["threadId"], *self.overview.get("relatedThreads", [])]
        if self.overview or kind in ("timeout", "interrupt"):
            others += [id for id, name in self.threads.items() if name.startswith(_PYTHON_THREAD)]
        for id in [id for id in dict.fromkeys(others) if id != self.thread][:_MOST_OTHER_THREADS]:
            with suppress(RequestFailed):
                if stack := await _stack(self.client, id):
                    report.others.append(ThreadReport(thread=self.threads.get(id, str(id)), stack=_frames(stack)))
        return report

    def _thread_name(self) -> str:
        if focus := self.overview.get("focus"):
            block, thread = (",".join(map(str, focus[part])) for part in ("block", "thread"))
            return f"block ({block}) thread ({thread})"
        return self.threads.get(self.thread, "")

    async def _source(self, context: int) -> list[SourceLine]:
        if not (self.frame and self.frame.get("source")):
            return []
        source, line = self.frame["source"], self.frame["line"]
        try:
            asked = {"source": source, "sourceReference": source.get("sourceReference", 0)}
            lines = (await self.client.request("source", asked))["content"].removesuffix("\n").split("\n")
        except RequestFailed:
            return []
        numbers = range(max(line - context, 1), min(line + context, len(lines)) + 1)
        return [SourceLine(line=number, text=lines[number - 1].rstrip()) for number in numbers]

    async def _value(self, expression: str) -> str:
        try:
            answer = await self.evaluate(expression)
            if "open (summary)" not in answer["result"]:
                return str(answer["result"])
            # A large array is read only on request, and this is one.
            summary = next(row for row in await self._children(answer, filter="named") if row["name"] == "(summary)")
            figures = ", ".join(f"{row['name']} {row['value']}" for row in await self._children(summary))
            return f"{answer['result'].rpartition(' (')[0]} ({figures})"
        except RequestFailed as error:
            return f"<{advice.for_a_terminal(str(error))}>"

    async def _scope(self, name: str) -> dict[str, str]:
        try:
            scopes = (
                (await self.client.request("scopes", {"frameId": self.frame["id"]}))["scopes"] if self.frame else []
            )
            rows = [row for scope in scopes if scope["name"] == name for row in await self._children(scope)]
        except RequestFailed as error:
            return {"(no variables)": str(error)}
        shown = [
            row for row in rows if row["name"] not in _NOT_THE_PROGRAMS and not row["value"].startswith("<module ")
        ]
        values = {row["name"]: row["value"] for row in shown[:_MOST_LOCALS]}
        if len(shown) > _MOST_LOCALS:
            values["(more)"] = f"{len(shown) - _MOST_LOCALS:,} others, which --print can show"
        return values

    async def _children(self, parent: Message, **options: str) -> list[Message]:
        asked = {"variablesReference": parent["variablesReference"], **options}
        return list((await self.client.request("variables", asked))["variables"])


async def _stack(client: Client, thread: int) -> list[Message]:
    return list((await client.request("stackTrace", {"threadId": thread, "levels": _DEEPEST_FRAME}))["stackFrames"])


def _place(frame: Message) -> tuple[str | None, int | None]:
    path = frame.get("source", {}).get("path")
    return path, frame["line"] if path else None


def _frames(stack: list[Message]) -> list[FrameReport]:
    """A recursion's calls are given once, with their number."""
    frames, listed = [], 0
    for (name, (file, line)), calls in groupby(stack, lambda frame: (frame["name"], _place(frame))):
        count = len(list(calls))
        listed += count
        number = f"at least {count}" if listed == _DEEPEST_FRAME else str(count)
        frames.append(FrameReport(function=name if count == 1 else f"{name} ({number} calls)", file=file, line=line))
    if len(frames) > _MOST_FRAMES or len(stack) == _DEEPEST_FRAME:
        return [*frames[:_MOST_FRAMES], FrameReport(function="(more frames)", file=None, line=None)]
    return frames
