"""Runs the program under the adapter, and decides at each stop whether it goes on."""

import os
import signal

import anyio

from cuda_dap.headless import advice
from cuda_dap.headless.breakpoints import Breakpoints
from cuda_dap.headless.options import Options
from cuda_dap.headless.output import Console
from cuda_dap.headless.stops import Stopped
from cuda_dap.protocol.client import Client
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.system.errors import CudaDapError
from cuda_dap.system.plurals import counted
from cuda_dap.triage.report import ProcessReport, RunReport, StopKind, StopReport
from cuda_dap.triage.stop_text import render_hit, render_stop

FINDING_STATUS = 86
TIMEOUT_STATUS = 124

_CRASHES = ("SIGSEGV", "SIGBUS", "SIGFPE", "SIGILL", "SIGABRT", "SIGTRAP", "SIGSYS")
_PAUSE_SECONDS = 30
_MOST_NOTES = 200


class Runner:
    """One run of a program. What it finds goes into `process`, which is whole at any moment."""

    def __init__(self, options: Options, console: Console, process: ProcessReport, run: RunReport) -> None:
        self.process = process
        self.report = run
        self._options = options
        self._console = console
        self._dump = options.dump
        self._ending: tuple[StopKind, str, int] | None = None  # Why we end the program, in words and as a status.
        self._is_ending = anyio.Event()

    def end(self, kind: StopKind, why: str, status: int) -> None:
        """Has the program paused, explained and ended. Only the first reason counts."""
        self._ending = self._ending or (kind, why, status)
        self._is_ending.set()

    def on_output(self, body: Message) -> None:
        text = body["output"].strip()
        if text and len(self.report.notes) < _MOST_NOTES:
            self.report.notes.append(advice.for_a_terminal(text))
        if text:
            self._console.say(text)

    async def run(self, client: Client, keys: Message) -> None:
        breakpoints = Breakpoints(client, self._options.breaks, self._options.hits)

        async def configure() -> None:
            await breakpoints.set_all()
            await client.request("setExceptionBreakpoints", {"filters": ["uncaught"]})

        try:
            await client.launch(keys, configure=configure)
            async with anyio.create_task_group() as tasks:
                pause_deadline = anyio.CancelScope()
                tasks.start_soon(self._pause_when_ending, client, pause_deadline)
                await self._follow(client, breakpoints, pause_deadline)
                tasks.cancel_scope.cancel()
        finally:
            self.report.breakpoints = [point.report for point in breakpoints.points]
        self._explain_misses()

    async def _pause_when_ending(self, client: Client, deadline: anyio.CancelScope) -> None:
        with anyio.move_on_after(self._options.timeout):
            await self._is_ending.wait()
        self.end("timeout", f"Timed out after {self._options.timeout or 0:g} s.", TIMEOUT_STATUS)
        deadline.deadline = anyio.current_time() + _PAUSE_SECONDS
        try:
            await client.request("pause", {"threadId": 1})
        except RequestFailed as error:
            self._console.say(str(error))
            deadline.cancel()

    async def _follow(self, client: Client, breakpoints: Breakpoints, pause_deadline: anyio.CancelScope) -> None:
        last_stop: Stopped | None = None
        with pause_deadline:
            while (event := await client.event("stopped", "breakpoint", "exited", "terminated"))[
                "event"
            ] != "terminated":
                if event["event"] == "breakpoint":
                    breakpoints.update(event["body"]["breakpoint"])
                elif event["event"] == "exited":
                    self.report.exit_code = self.report.status = event["body"]["exitCode"]
                else:
                    with anyio.CancelScope(shield=True):  # The deadline is for the pause, and not for reading a stop.
                        stop = await Stopped.read(client, event["body"])
                        if not await self._goes_on_after(stop, breakpoints):
                            last_stop = stop
                            break
                    await client.request("continue", {"threadId": stop.event["threadId"]})
        if pause_deadline.cancelled_caught and not last_stop and self._ending:
            kind, why, self.report.status = self._ending
            self._show(StopReport(kind=kind, name=kind, text=[why, "The program could not be paused."]))
        elif not last_stop and self.report.exit_code is None:
            raise CudaDapError("The debugger has ended before the program did.")

    async def _goes_on_after(self, stop: Stopped, breakpoints: Breakpoints) -> bool:
        name, text = await stop.explanation()
        if stop.event["reason"] == "exception":
            is_python = not stop.overview and name != "NaN"
            is_for_the_program = name.startswith("SIG") and name not in (*_CRASHES, "SIGINT")
            if name != "SystemExit" and not is_for_the_program and name != "SIGINT":
                self.report.status = 128 + signal.Signals[name] if name in _CRASHES else FINDING_STATUS
                await self._explain(stop, "crash" if is_python or name in _CRASHES else "finding", name, text)
                return is_python  # Python then prints its traceback, and gives its own status.
            if name == "SIGINT":
                self.end("interrupt", "The program received SIGINT.", 128 + signal.SIGINT)
        elif stop.event["reason"].endswith("breakpoint"):
            await self._print_hits(stop, breakpoints, text)
        elif stop.event.get("description") == "Core dump":
            self.end("interrupt", "The program was dumped here.", FINDING_STATUS)
        elif stop.event["reason"] == "pause":
            self.end("interrupt", "The program was interrupted.", 128 + signal.SIGINT)
        if not self._ending:
            return True
        kind, why, self.report.status = self._ending
        await self._explain(stop, kind, kind, [why, *(text if stop.event["reason"] == "pause" else [])])
        return False

    async def _explain(self, stop: Stopped, kind: StopKind, name: str, text: list[str]) -> None:
        report = await stop.fully(kind, name, text, self._options.prints)
        if on_gpu := stop.process:
            self.process.fault, self.process.groups, self.process.verdict = on_gpu.fault, on_gpu.groups, on_gpu.verdict
        if not self.report.stop:  # One thread's uncaught exception needn't end a Python program.
            report.next = advice.next_command(self._options, report, stop.is_on_gpu)
        report.text = list(filter(None, map(advice.for_a_terminal, text)))
        self._show(report)
        await self._save_dump(stop)

    def _show(self, report: StopReport) -> None:
        self.report.stop = report
        self._console.write(render_stop(self.process, report, self._console.prefix, self._console.style))

    async def _print_hits(self, stop: Stopped, breakpoints: Breakpoints, text: list[str]) -> None:
        for point in breakpoints.hit_at(stop):
            asked = point.asked
            if asked.watches:
                for sentence in await breakpoints.watch(stop, asked):
                    self._console.say(sentence)
            else:
                hit = await stop.briefly("breakpoint", asked.place, text, [*self._options.prints, *asked.prints])
                self.report.hits.append(hit)
                self._console.write(render_hit(hit, point.report.hits + 1, self._console.prefix, self._console.style))
            if await breakpoints.count_hit(point) and not asked.watches:
                self._console.say(
                    f"{asked.place} is not printed again after {counted(point.report.hits, 'hit')}; see --hits."
                )
        if stop.is_on_gpu:
            await self._save_dump(stop)

    async def _save_dump(self, stop: Stopped) -> None:
        path, self._dump = self._dump, None
        if not path:
            return
        try:
            self._console.say((await stop.evaluate(f"`save-dump {path}", "repl"))["result"])
            self.report.dump = path
        except RequestFailed as error:
            self._console.say(f"No dump was kept. {error}")

    def _explain_misses(self) -> None:
        """At the program's own end, the adapter has explained most breakpoints that were never hit."""
        for each in self.report.breakpoints:
            name = os.path.basename(each.place)
            if each.hits or any(name in note and " hit" in note for note in self.report.notes):
                continue
            how = " while its condition held" if each.condition else ""
            when = "" if self.report.exit_code is not None else " before it was ended"
            self._console.say(
                f"{each.place} was never hit. {each.message or f'The program did not get there{how}{when}.'}"
            )
