"""Runs a program once under one of compute-sanitizer's tools, and reads what that has found."""

import os
import re
import subprocess
from dataclasses import dataclass

import anyio

from cuda_dap.binary.dumpfile import Dump, open_dump
from cuda_dap.debugger.diagnosis import findings
from cuda_dap.debugger.diagnosis.findings import Finding, FindingKind
from cuda_dap.debugger.targets.plan import Plan
from cuda_dap.debugger.targets.sanitizer_tools import Options
from cuda_dap.system import limits, scratch
from cuda_dap.system.children import end_family, wait_for_end
from cuda_dap.system.errors import SetupError

_OUR_OPTIONS = ("--tool", "--xml", "--save", "--log-file", "--read", "--mode", "--generate-coredump", "--coredump-")
# These errors stay with the context, so every call after a fault in a kernel reports that fault again.
_AFTER_A_FAULT = re.compile(r"\(error (700|710|71[4-9])\)")
_NEAREST_ALLOCATION = re.compile(r"(0x[0-9a-f]+) is [^\n]*\n=+ +and (is [^\n]*)")


@dataclass(frozen=True)
class Outcome:
    """How one run ended."""

    exit_code: int
    findings: list[Finding]
    log: str
    has_checked: bool  # The tool writes no records at all if the program never used CUDA, or it couldn't start.
    is_over_limit: bool
    ended_for_dump: bool
    dump: Dump | None
    dump_problem: str = ""

    def place_of(self, address: int | None) -> str | None:
        """Returns a sentence on the allocation nearest to an address. Only the text log has that."""
        places = (text for at, text in _NEAREST_ALLOCATION.findall(self.log) if int(at, 16) == address)
        return next((f"The address {text}." for text in places), None)


def check_users_arguments(arguments: list[str]) -> None:
    for argument in arguments:
        if argument.startswith(_OUR_OPTIONS) and not argument.startswith("--save-"):
            raise SetupError(f"`sanitizerArgs` can't have {argument}, which cuda-dap sets. `checks` picks the tool.")


@dataclass(frozen=True)
class Runner:
    """What all runs of one launch have in common."""

    sanitizer: str
    users_arguments: list[str]
    plan: Plan
    folder: str
    tty: str

    async def run(self, tool: str, options: Options, with_dump: bool) -> Outcome:
        with scratch.folder() as folder:
            records, log, dump = (os.path.join(folder, name) for name in ("records.xml", "log", "first.nvcudmp"))
            arguments = ["--tool", tool, "--xml", "--save", records, "--log-file", log]
            if with_dump:
                arguments += ["--generate-coredump", "--coredump-behavior", "exit", "--coredump-name", dump]
            exit_code = await self._run([*arguments, *self._with_users(options)])
            return await _read_outcome(exit_code, records, log, dump, self._record_limit)

    @property
    def _record_limit(self) -> int:
        users = re.search(r"--print-limit[ =](\d+)", " ".join(self.users_arguments))
        return int(users[1]) if users else limits.SANITIZER_RECORDS

    def _with_users(self, options: Options) -> list[str]:
        """The user's options replace ours, since the tool refuses one that is given twice."""
        given = {argument.partition("=")[0] for argument in self.users_arguments}
        ours = {"--print-limit": str(limits.SANITIZER_RECORDS), **options}
        kept = [word for name, value in ours.items() if name not in given for word in (name, value)]
        return [*kept, *self.users_arguments]

    async def _run(self, arguments: list[str]) -> int:
        with open(os.open(self.tty, os.O_RDWR | os.O_NOCTTY), "r+b", buffering=0) as terminal:
            otherwise = subprocess.DEVNULL if self.plan.files else terminal.fileno()
            stdin, stdout, stderr = (self.plan.files.get(number, otherwise) for number in (0, 1, 2))
            process = subprocess.Popen(
                [self.sanitizer, *arguments, *self.plan.argv],
                cwd=self.folder,
                env=self.plan.environment,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[number for number in self.plan.files if number > 2],
                start_new_session=True,
            )
        try:
            await wait_for_end(process)
        finally:
            await end_family(process)
        return process.returncode


async def _read_outcome(exit_code: int, records: str, log: str, dump: str, limit: int) -> Outcome:
    from cuda_dap.debugger.diagnosis.sanitizer_xml import read_records

    has_checked, has_dump = os.path.exists(records), os.path.exists(dump)
    found = await anyio.to_thread.run_sync(lambda: findings.merge(read_records(records))) if has_checked else []
    is_over_limit = 0 < limit <= sum(finding.records for finding in found)
    text = await anyio.Path(log).read_text(errors="replace") if os.path.exists(log) else ""
    opened, problem = None, ""
    try:
        opened = await open_dump(dump) if has_dump else None
    except SetupError as error:
        problem = str(error)
    return Outcome(exit_code, _worth_showing(found), text, has_checked, is_over_limit, has_dump, opened, problem)


def _worth_showing(found: list[Finding]) -> list[Finding]:
    """Puts failed calls last, since frameworks make many on purpose, and drops those that only repeat a finding."""
    calls = [finding for finding in found if finding.kind is FindingKind.API_ERROR]
    others = [finding for finding in found if finding.kind is not FindingKind.API_ERROR]
    repeats = [call for call in calls if _AFTER_A_FAULT.search(call.text)]
    dropped = repeats if any(finding.participants for finding in others) else repeats[1:]
    return others + [call for call in calls if call not in dropped]
