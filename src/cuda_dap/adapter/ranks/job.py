"""Runs a job under the user's own launcher, and opens a session on each chosen rank.

Each rank starts as `cuda_dap.cli.rank`. One that isn't chosen becomes the program at once. A chosen one announces a
socket on its standard output, which every launcher collects from every node, and becomes an adapter itself.
"""

import codecs
import re
import secrets
import subprocess
import sys

import anyio

from cuda_dap.adapter.ranks.relay import Rank
from cuda_dap.adapter.session import Session
from cuda_dap.config.launch import Config
from cuda_dap.debugger.targets.plan import Plan, find_program
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.system import ranks
from cuda_dap.system.children import end_family, wait_for_end
from cuda_dap.system.errors import SetupError
from cuda_dap.system.streams import read_some

_GRACE_SECONDS = 1.2
_HINT_SECONDS = 8
_LONGEST_LINE = 4096
_ANNOUNCEMENT = r"(?P<rank>\d+) (?P<host>\S+) (?P<job>\S+) (?P<node>\S+) (?P<socket>.+?)\r?\n"
# A rank has these from the launcher, or has no use for them.
_KEYS_NOT_FOR_RANKS = (
    "launcher",
    "ranks",
    "env",
    "environment",
    "envFile",
    "console",
    "preLaunchTask",
    "postDebugTask",
)
_TIMEOUT_ADVICE = (
    "While one rank is stopped the others wait for it, and collective operations can time out. "
    "Raise the job's timeouts, such as the `timeout` of torch.distributed.init_process_group.\n"
)


class Job:
    """The launcher's process, and the ranks that have announced themselves so far."""

    def __init__(self, session: Session, config: Config, keys: Message, plan: Plan) -> None:
        self._session = session
        self._config = config
        self.keys_for_ranks = {
            key: value for key, value in keys.items() if key not in _KEYS_NOT_FOR_RANKS and not key.startswith("__")
        }
        self.keys_for_ranks["cwd"] = config.folder
        self._has_child_sessions = bool(session.outbox.client.supports_start_debugging_request)
        self._chosen = config.ranks
        if not self._has_child_sessions:
            self._chosen = [0] if config.ranks == "all" else config.ranks[:1]
        self._token = secrets.token_hex(8)
        self._announced_ranks: list[Rank] = []
        self._first_rank_or_exit = anyio.Event()
        self._output_has_ended = anyio.Event()
        self._recent_output = ""
        launcher = [str(word) for word in config.launcher]
        launcher[0] = find_program(config, launcher[0], plan.environment, key="launcher")
        is_torchrun = any(word.endswith(("torchrun", "torch.distributed.run")) for word in launcher)
        if is_torchrun and "--no-python" not in launcher:
            launcher.append("--no-python")
        self._hint = _why_it_may_wait(launcher, plan.environment)
        chosen = "all" if self._chosen == "all" else ",".join(map(str, self._chosen))
        self._process = subprocess.Popen(
            [*launcher, sys.executable, "-m", "cuda_dap.cli.rank", "run", self._token, chosen, *plan.argv],
            cwd=config.folder,
            env=ranks.for_a_launcher(plan.environment),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    async def launch(self) -> Rank | None:
        """Waits for the first rank. Returns it if the client has no child sessions, and must debug it in this one."""
        session = self._session
        session.tasks.start_soon(self._pass_on_output)
        with session.outbox.progress("Waiting for the launcher to start the ranks"):
            with anyio.move_on_after(_HINT_SECONDS):
                await self._first_rank_or_exit.wait()
            if not self._first_rank_or_exit.is_set():
                session.outbox.output(f"No rank has reported in {_HINT_SECONDS} s. {self._hint}\n")
            await self._first_rank_or_exit.wait()
        if not self._announced_ranks:
            code = self._process.returncode
            cause = f"failed with status {code}" if code else f"ended, and the job had no rank {self._chosen}"
            raise SetupError(f"The launcher {cause}. {self._recent_output.strip()}".strip())
        session.outbox.output(_TIMEOUT_ADVICE)
        if self._has_child_sessions:
            session.outbox.event("initialized")
            await session.configured.wait()
            return None
        session.outbox.output(
            f"This editor can't start child sessions, so only rank {self._announced_ranks[0].number} is debugged.\n"
        )
        return self._announced_ranks[0]

    async def terminate(self, seconds: float) -> None:
        """Gives the launcher a SIGTERM and that long to end. It may give its ranks less."""
        await end_family(self._process, seconds)
        with anyio.move_on_after(_GRACE_SECONDS):
            await self._output_has_ended.wait()

    async def end(self) -> None:
        await end_family(self._process, _GRACE_SECONDS)

    async def _pass_on_output(self) -> None:
        """Shows the launcher's output without the ranks' announcements, and reports the job's end."""
        assert self._process.stdout
        outbox = self._session.outbox
        decoder = codecs.getincrementaldecoder("utf-8")("replace")
        rest = ""
        try:
            with self._process.stdout as pipe:
                while data := await read_some(pipe.fileno()):
                    text, rest = _split_off_unfinished_line(rest + decoder.decode(data))
                    text = re.sub(f"cuda-dap-{self._token} {_ANNOUNCEMENT}", self._on_announcement, text)
                    self._recent_output = (self._recent_output + text)[-1000:]
                    outbox.output(text, "stdout")
                    await outbox.connection.writer.drain()
            outbox.output(rest, "stdout")
            await wait_for_end(self._process)
        finally:
            await self.end()
        self._first_rank_or_exit.set()
        self._output_has_ended.set()
        if self._announced_ranks:
            self._report_end()

    def _report_end(self) -> None:
        outbox, code = self._session.outbox, self._process.returncode
        if self._chosen != "all" and (missing := set(self._chosen) - {rank.number for rank in self._announced_ranks}):
            outbox.output(f"The job had no rank {', '.join(map(str, sorted(missing)))}.\n")
        outbox.event("exited", {"exitCode": code if code >= 0 else 128 - code})
        self._session.announce_end()

    def _on_announcement(self, match: re.Match[str]) -> str:
        """Records a rank. Returns an empty string, which replaces its announcement in the output."""
        rank = Rank(number=int(match["rank"]), host=match["host"], socket=match["socket"])
        if match["job"] != "-":
            rank.slurm_job = match["job"]
            rank.slurm_node = rank.host if match["node"] == "-" else match["node"]
        self._announced_ranks.append(rank)
        self._first_rank_or_exit.set()
        if self._has_child_sessions:
            self._session.tasks.start_soon(self._open_child, rank)
        return ""

    async def _open_child(self, rank: Rank) -> None:
        await self._session.configured.wait()
        child = {
            **self.keys_for_ranks,
            "type": "cuda-dap",
            "request": "launch",
            "name": f"rank {rank.number}",
            "__rank": rank.wire(),
        }
        try:
            await self._session.outbox.connection.request(
                "startDebugging", {"request": "launch", "configuration": child}
            )
        except RequestFailed as error:
            self._session.outbox.output(
                f"The editor could not start a session on rank {rank.number}: {error}\n", "stderr"
            )
            await self.end()  # The rank would wait for ever, and the others for it.


def _why_it_may_wait(launcher: list[str], environment: dict[str, str]) -> str:
    redirection = r"-o.*|--out(put)?(=.*)?|--output-file(name)?(=.*)?|-r|--redirects(=.*)?"
    if option := next((word for word in launcher if re.fullmatch(redirection, word) and "oversub" not in word), None):
        return f"Ranks report on the launcher's standard output, which `{option}` may send elsewhere. Leave it out."
    if launcher[0].endswith("/srun") and "SLURM_STEP_ID" in environment and "--overlap" not in launcher:
        return "cuda-dap itself runs in a step of this job, and srun waits for that step's resources. Add `--overlap`."
    return "The launcher may be waiting for resources. It must not redirect the ranks' standard output."


def _split_off_unfinished_line(text: str) -> tuple[str, str]:
    """Returns the text to show now, and an unfinished last line to keep, because it may be part of an announcement."""
    cut = text.rfind("\n") + 1
    if len(text) - cut >= _LONGEST_LINE:
        return text, ""
    return text[:cut], text[cut:]
