"""Prepares a run, sees to its signals, and writes its report whatever happens."""

import fcntl
import os
import signal
import socket
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace

import anyio

from cuda_dap.headless import command, output
from cuda_dap.headless.options import Options
from cuda_dap.headless.runner import Ending, Runner
from cuda_dap.protocol.client import open_client
from cuda_dap.protocol.framing import Message
from cuda_dap.system.errors import CudaDapError, first_cause
from cuda_dap.system.ranks import rank_in_job
from cuda_dap.system.toolchain import module_command
from cuda_dap.triage.report import ProcessReport, RunReport

FAILURE_STATUS = 125

_SECONDS_FOR_OTHER_RANKS = 5


class _JsonOutput:
    """The report that `--json` asks for."""

    def __init__(self, process: ProcessReport, report: RunReport, console: output.Console) -> None:
        self._process = process
        self._report = report
        self._console = console
        self._path: str | None = None
        self._is_due = False

    def send_to(self, name: str) -> None:
        """Checks now that the file can be written. `-` stands for stdout."""
        self._path = None if name == "-" else output.own_path(name, "--json")
        self._is_due = True

    def write_once(self) -> None:
        if not self._is_due:
            return
        self._is_due = False
        try:
            output.write_report(self._process, self._path)
        except CudaDapError as error:
            self._console.say(str(error))
            self._report.status = self._report.status or FAILURE_STATUS


async def run(options: Options, console: output.Console) -> int:
    """Returns the exit status."""
    rank = rank_in_job()
    report = RunReport(command=options.command, rank=rank, status=FAILURE_STATUS)
    source = os.path.basename(options.command[0]) if rank is None else f"rank {rank}"
    process = ProcessReport(source=source, host=socket.gethostname(), fault=None, groups=[], run=report)
    json_output = _JsonOutput(process, report, console)
    try:
        if options.json:
            json_output.send_to(options.json)
        options = replace(options, dump=_dump_path(options.dump))
        await _debug(Runner(options, console, process, report), options, console, json_output)
    except Exception as error:
        cause = first_cause(error)
        if not isinstance(cause, CudaDapError):
            raise
        console.say(str(cause))
        if not report.stop:
            process.error = str(cause)
            report.status = cause.status if isinstance(cause, command.CannotRun) else FAILURE_STATUS
    json_output.write_once()
    return report.status


def _dump_path(name: str | None) -> str | None:
    path = name and output.own_path(name, "--dump")
    if path and os.path.lexists(path):
        raise CudaDapError(f"--dump {path} exists already. Give another name.")
    return path


def _keys(options: Options) -> Message:
    if "coreFile" in options.keys:  # The command is then only a name for the program that made the dump.
        return {"cwd": os.getcwd(), **options.keys}
    checks = [*options.checks, *(["writes"] if any(each.watches for each in options.breaks) else [])]
    return {**command.launch_keys(options.command), "cwd": os.getcwd(), "checks": checks, **options.keys}


def _files_for_the_program(options: Options) -> dict[int, int]:
    """Returns our descriptor for each of the program's. It gets all that we were given, as from a shell."""
    files = {}
    for number in map(int, os.listdir("/proc/self/fd")):
        with suppress(OSError):  # The listing's own descriptor is closed by now.
            if os.get_inheritable(number):
                files[number] = number
    for number in (0, 1, 2):  # The adapter needs these three numbers for itself.
        if number in files:
            files[number] = fcntl.fcntl(2 if number == 1 and options.json == "-" else number, fcntl.F_DUPFD_CLOEXEC, 3)
    return files


async def _debug(runner: Runner, options: Options, console: output.Console, json_output: _JsonOutput) -> None:
    files = _files_for_the_program(options)
    keys = {**_keys(options), "echoStops": False, "showInstructions": True, "__files": files}
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGTSTP) as signals:
        async with (
            open_client(module_command("cuda_dap"), runner.on_output, list(files.values())) as client,
            anyio.create_task_group() as tasks,
        ):
            tasks.start_soon(_end_on_signals, signals, runner, console, tasks.cancel_scope)
            await runner.run(client, keys)
            if runner.report.rank is not None and runner.report.stop and runner.report.stop.kind == "timeout":
                # A launcher kills all ranks when the first one fails. So each writes its report now, and then gives
                # the others time for theirs.
                json_output.write_once()
                await anyio.sleep(_SECONDS_FOR_OTHER_RANKS)
            tasks.cancel_scope.cancel()


async def _end_on_signals(
    signals: AsyncIterator[signal.Signals], runner: Runner, console: output.Console, scope: anyio.CancelScope
) -> None:
    """The first signal has the program explained, and a second Ctrl+C ends it at once."""
    is_first = True
    async for number in signals:
        if number == signal.SIGTSTP:  # The program would run on, and take what is typed for the shell.
            console.say("A program under cuda-dap can't be suspended. Ctrl+C explains where it is, and ends it.")
            continue
        why = "Interrupted." if number == signal.SIGINT else f"Ended by {number.name}."
        runner.end(Ending("interrupt", why, 128 + number))
        if number == signal.SIGINT and not is_first:
            runner.report.status = 128 + number
            scope.cancel()
        is_first = False
