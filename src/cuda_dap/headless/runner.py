"""Runs the program under the adapter, and decides at each stop whether it goes on."""

import math
import os
import re
import signal
from collections import Counter
from dataclasses import dataclass

import anyio

from cuda_dap.headless import advice
from cuda_dap.headless.breakpoints import Breakpoints
from cuda_dap.headless.options import Options
from cuda_dap.headless.output import Console
from cuda_dap.headless.stops import Cause, Stopped
from cuda_dap.protocol.client import Client
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.system.errors import CudaDapError
from cuda_dap.system.plurals import counted
from cuda_dap.triage.report import BreakpointReport, ProcessReport, RunReport, StopKind, StopReport
from cuda_dap.triage.stop_text import render_hit, render_stop

FINDING_STATUS = 86
TIMEOUT_STATUS = 124

_PAUSE_SECONDS = 30
_MOST_NOTES = 200


@dataclass(frozen=True)
class Ending:
    """Why we end a program that has done nothing wrong."""

    kind: StopKind
    why: str
    status: int


class Runner:
    """One run of a program. What it finds goes into `process`, which is whole at any moment."""

    def __init__(self, options: Options, console: Console, process: ProcessReport, run: RunReport) -> None:
        self.process = process
        self.report = run
        self._options = options
        self._console = console
        self._dump = options.dump
        self._ending: Ending | None = None
        self._is_ending = anyio.Event()
        self._has_started = False
        self._is_at_last_stop = False
        self._giving_up = anyio.CancelScope()  # It ends the wait for a program that can't be paused.
        self._other_stops: Counter[tuple[str, str]] = Counter()  # Crashes, and stops that no `--break` has asked for.

    def end(self, ending: Ending) -> None:
        """Has the program paused, explained and ended. Only the first reason counts."""
        self._ending = self._ending or ending
        self._is_ending.set()

    def on_output(self, body: Message) -> None:
        text = body["output"].strip()
        if text and len(self.report.notes) < _MOST_NOTES:
            self.report.notes.append(advice.for_a_terminal(text))
        if text:
            self._console.say(text)

    async def run(self, client: Client, keys: Message) -> None:
        breakpoints = Breakpoints(client, self._options.breaks, self._options.hits, keys.get("program", ""))
        for point in breakpoints.points:
            if point.group.endswith(".py") and not os.path.isabs(point.group):
                self._console.say(f"{point.group} was not found. A Python file needs its path.")

        async def configure() -> None:
            await breakpoints.set_all()
            await client.request("setExceptionBreakpoints", {"filters": ["uncaught"]})

        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._pause_when_ending, client)
                with self._giving_up:
                    await client.launch(keys, configure=configure)
                    self._has_started = True
                    await self._follow(client, breakpoints)
                tasks.cancel_scope.cancel()
        finally:
            self.report.breakpoints = [point.report for point in breakpoints.points]
        if self._giving_up.cancelled_caught and self._ending:
            self.report.status = self._ending.status
            problem = "The program could not be paused." if self._has_started else "The program had not started yet."
            self._show(StopReport(kind=self._ending.kind, name=self._ending.kind, text=[self._ending.why, problem]))
        for each in self.report.breakpoints:
            self._explain_miss(each)

    async def _pause_when_ending(self, client: Client) -> None:
        with anyio.move_on_after(self._options.timeout):
            await self._is_ending.wait()
        self.end(Ending("timeout", f"Timed out after {self._options.timeout or 0:g} s.", TIMEOUT_STATUS))
        if self._is_at_last_stop:
            return
        self._giving_up.deadline = anyio.current_time() + (_PAUSE_SECONDS if self._has_started else 0)
        try:
            if self._has_started:
                await client.request("pause", {"threadId": 1})
        except RequestFailed as error:
            self._console.say(str(error))
            self._giving_up.cancel()

    async def _follow(self, client: Client, breakpoints: Breakpoints) -> None:
        """Returns at the program's end, or at the stop where we end it."""
        while True:
            event = await client.event("stopped", "breakpoint", "exited", "terminated")
            if event["event"] == "breakpoint":
                breakpoints.update(event["body"]["breakpoint"])
            elif event["event"] == "exited":
                self.report.exit_code = self.report.status = event["body"]["exitCode"]
            elif event["event"] == "terminated":
                break
            else:
                stop = await Stopped.read(client, event["body"])
                if not await self._goes_on_after(stop, breakpoints):
                    return
                await stop.go_on()
        if self.report.exit_code is None:
            raise CudaDapError("The debugger has ended before the program did.")

    async def _goes_on_after(self, stop: Stopped, breakpoints: Breakpoints) -> bool:
        if stop.cause is Cause.FINDING:
            return await self._end_at(stop, "finding", stop.name, stop.text, FINDING_STATUS)
        if stop.cause is Cause.CRASH:
            await self._explain_crash(stop)
        elif stop.cause is Cause.BREAKPOINT:
            await self._print_hits(stop, breakpoints)
        elif stop.cause is Cause.PAUSE and "coreFile" in self._options.keys:
            self.end(Ending("interrupt", "The program was dumped here.", FINDING_STATUS))
        elif stop.cause is Cause.PAUSE:  # Unless we have asked for it, someone else has sent a SIGINT.
            self.end(Ending("interrupt", "The program was interrupted.", 128 + signal.SIGINT))
        if ending := self._ending:
            text = [ending.why, *(stop.text if stop.cause is Cause.PAUSE else [])]
            return await self._end_at(stop, ending.kind, ending.kind, text, ending.status)
        return True

    async def _end_at(self, stop: Stopped, kind: StopKind, name: str, text: list[str], status: int) -> bool:
        self.report.status, self._is_at_last_stop, self._giving_up.deadline = status, True, math.inf
        await self._explain(stop, kind, name, text)
        return False

    async def _explain_crash(self, stop: Stopped) -> None:
        """The program then takes the signal or the exception as usual. It may have a handler, and survive."""
        self._other_stops[stop.name, stop.place] += 1
        is_new = self._other_stops[stop.name, stop.place] == 1
        if is_new and len(self.report.later_stops) < self._options.hits:
            await self._explain(stop, "crash", stop.name, stop.text)

    async def _explain(self, stop: Stopped, kind: StopKind, name: str, text: list[str]) -> None:
        report = await stop.fully(kind, name, text, self._options.prints)
        if on_gpu := stop.process:
            self.process.fault, self.process.groups, self.process.verdict = on_gpu.fault, on_gpu.groups, on_gpu.verdict
        report.next = advice.next_command(self._options, report, stop.is_on_gpu)
        report.text = list(filter(None, map(advice.for_a_terminal, text)))
        self._show(report)
        await self._save_dump(stop)

    def _show(self, report: StopReport) -> None:
        if self.report.stop:
            self.report.later_stops.append(report)
        else:
            self.report.stop = report
        self._console.write(render_stop(self.process, report, self._console.prefix, self._console.style))

    async def _print_hits(self, stop: Stopped, breakpoints: Breakpoints) -> None:
        points = breakpoints.hit_at(stop)
        if not points:  # The program has asked for this stop itself, as Python's `breakpoint()` does.
            self._other_stops["breakpoint", stop.place] += 1
            if (number := self._other_stops["breakpoint", stop.place]) <= self._options.hits:
                await self._print_hit(stop, stop.place, number, [])
        for point in points:
            asked = point.asked
            if asked.watches:
                for sentence in await breakpoints.watch(stop, asked):
                    self._console.say(sentence)
            else:
                await self._print_hit(stop, asked.place, point.report.hits + 1, asked.prints)
            if await breakpoints.count_hit(point) and not asked.watches:
                hits = counted(point.report.hits, "hit")
                self._console.say(f"{asked.place} is not printed again after {hits}; see --hits.")
        if stop.is_on_gpu:
            await self._save_dump(stop)

    async def _print_hit(self, stop: Stopped, place: str, number: int, prints: list[str]) -> None:
        hit = await stop.briefly("breakpoint", place, stop.text, [*self._options.prints, *prints])
        self.report.hits.append(hit)
        self._console.write(render_hit(hit, number, self._console.prefix, self._console.style))

    async def _save_dump(self, stop: Stopped) -> None:
        path, self._dump = self._dump, None
        if not path:
            return
        try:
            self._console.say((await stop.evaluate(f"`save-dump {path}", "repl"))["result"])
            self.report.dump = path
        except RequestFailed as error:
            self._console.say(f"No dump was kept. {error}")

    def _explain_miss(self, breakpoint: BreakpointReport) -> None:
        """At the program's own end, the adapter has explained most breakpoints that were never hit."""
        explained = re.compile(rf"{re.escape(os.path.basename(breakpoint.place))} was never hit")
        if breakpoint.hits or any(map(explained.search, self.report.notes)):
            return
        how = " with its condition true" if breakpoint.condition else ""
        when = "" if self.report.exit_code is not None else " before the program was ended"
        why = breakpoint.message or f"It was set, and no thread stopped at it{how}{when}."
        self._console.say(f"{breakpoint.place} was never hit. {why}")
