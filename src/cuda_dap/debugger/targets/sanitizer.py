"""Runs a program under compute-sanitizer, and shows what that finds as one stop after another."""

import re
from collections.abc import Hashable

import anyio

from cuda_dap.debugger.control import finding_stops
from cuda_dap.debugger.diagnosis.findings import Finding, FindingKind
from cuda_dap.debugger.stop import Stop
from cuda_dap.debugger.targets import program, sanitizer_run
from cuda_dap.debugger.targets.dump import DumpTarget
from cuda_dap.debugger.targets.sanitizer_run import Outcome, Runner
from cuda_dap.debugger.targets.sanitizer_tools import Options, Tool, tools_for
from cuda_dap.mi.quoting import console
from cuda_dap.system.errors import CudaDapError, SetupError
from cuda_dap.system.plurals import counted
from cuda_dap.system.toolchain import find_in_wheels, find_tool

_RUNS_AGAIN = "Running the program again to find the rest, since"
_OVER_LIMIT = (
    "compute-sanitizer reached its limit of records, so later bugs may be missing. Mend these, or skip their kernels "
    'with "sanitizerArgs": ["--kernel-name-exclude", "kns=NAME"].'
)


class SanitizerTarget(DumpTarget):
    """A program that runs under compute-sanitizer. cuda-gdb sees only the dumps that the tool makes."""

    starts_program = True

    _sanitizer: str
    _shown: set[Hashable]  # The sites of the findings so far.

    async def load(self) -> None:
        sanitizer_run.check_users_arguments(self.config.sanitizer_arguments)
        await program.load_symbols(self)
        self._sanitizer = find_sanitizer(self.gdb.path, self.plan.program if self.plan.runs_python else None)
        self._shown = set()

    async def start(self) -> None:
        self.debuggee.sources.search_root = self.config.folder
        self.tasks.start_soon(self._run_all_tools)

    async def _run_all_tools(self) -> None:
        try:
            tty = self.plan.tty or self._open_terminal().path
            runner = Runner(self._sanitizer, self.config.sanitizer_arguments, self.plan, self.config.folder, tty)
            exit_code = 0
            for tool in tools_for(self.config.sanitizer_checks):
                exit_code = await self._run_tool(runner, tool)
        except (CudaDapError, OSError) as error:
            self.execution.end()
            self.listener.died(str(error))
        else:
            self.execution.end()
            self.listener.exited(exit_code)

    async def _run_tool(self, runner: Runner, tool: Tool) -> int:
        """Shows all that one tool finds, and returns the program's exit status."""
        checks = " and ".join(f"`{check}`" for check in tool.checks)
        self._say(f"Running under compute-sanitizer's {tool.name}, for {checks}. Breakpoints don't stop it.")
        earlier = len(self._shown)
        with_dump = tool.makes_dump and not self.debuggee.dump  # A second dump would crash cuda-gdb 13.2.
        outcome = await self._run_and_show(runner, tool, tool.options, with_dump)
        if outcome.ended_for_dump:
            self._say(f"{_RUNS_AGAIN} making the dump ended it.")
            outcome = await self._run_and_show(runner, tool, tool.options | tool.to_go_on, with_dump=False)
        elif outcome.is_over_limit and tool.to_be_brief:
            self._say(f"{_RUNS_AGAIN} there were too many records. This run names no threads.")
            outcome = await self._run_and_show(runner, tool, tool.options | tool.to_be_brief, with_dump=False)
        if outcome.is_over_limit:
            self._say(_OVER_LIMIT)
        if count := len(self._shown) - earlier:
            self._say(f"compute-sanitizer's {tool.name} is done, with {counted(count, 'finding')}.")
        else:
            self._say(f"compute-sanitizer: {_summary(outcome)}")
        if outcome.has_checked and not count:
            self._say(f"{tool.name} can't see {tool.cannot_see}.")
        return outcome.exit_code

    async def _run_and_show(self, runner: Runner, tool: Tool, options: Options, with_dump: bool) -> Outcome:
        outcome = await runner.run(tool.name, options, with_dump)
        if outcome.dump:
            self.resources.callback(outcome.dump.close)
        self.flush_output()
        new = [finding for finding in outcome.findings if finding.site not in self._shown]
        dumped = next((finding for finding in outcome.findings if finding.participants), None)
        for finding in sorted(new, key=lambda finding: finding is not dumped):
            if finding.kind is FindingKind.API_ERROR and self.plan.runs_python:  # Frameworks expect many calls to fail.
                self._say(f"compute-sanitizer: {finding.text}.")
            else:
                self._shown.add(finding.site)
                await self._show_until_continued(await self._stop_for(finding, outcome, has_dump=finding is dumped))
        return outcome

    async def _stop_for(self, finding: Finding, outcome: Outcome, has_dump: bool) -> Stop:
        notes = list(filter(None, [outcome.place_of(finding.address)]))
        if has_dump and outcome.dump:
            await self.gdb.run(console("file"))  # This unloads the program, which the dump doesn't need.
            stop = await self._open(outcome.dump, "of compute-sanitizer", from_sanitizer=True)
            finding_stops.add_to_dump(stop, finding, notes)
            return stop
        if has_dump and outcome.dump_problem:
            self._say(f"This finding has no variables. {outcome.dump_problem}")
        return finding_stops.from_record(self.execution.new_snapshot(), finding, notes)

    async def _show_until_continued(self, stop: Stop) -> None:
        continued = anyio.Event()
        stop.on_continue = continued.set
        self.execution.show_without_process(stop)
        await continued.wait()
        # cuda-gdb still has the dump, but its threads have no part in the next finding.
        self.debuggee.uses_cuda = False

    def _say(self, text: str) -> None:
        self.listener.output(text + "\n")


def find_sanitizer(debugger: str, python: str | None = None) -> str:
    if path := find_tool("compute-sanitizer", beside=debugger) or find_in_wheels("compute-sanitizer", python):
        return path
    raise SetupError("These `checks` need compute-sanitizer, which was not found. Run `cuda-dap install-debugger`.")


def _summary(outcome: Outcome) -> str:
    """Returns the tool's own last words on a run without findings."""
    lines = [line for line in re.findall(r"(?m)^=+ (\S.*)$", outcome.log) if line != "COMPUTE-SANITIZER"]
    if outcome.has_checked:
        return " ".join(line for line in lines if "SUMMARY" in line or line.startswith(("Error", "Target")))
    return "nothing was checked. " + (" ".join(lines[:5]) or "Its output above says why.")
