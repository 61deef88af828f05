"""Runs a job under the user's own launcher, and opens a session on each chosen rank.

Each rank starts as `cuda_dap.cli.rank`. One that isn't chosen becomes the program at once. A chosen one announces a
socket on its standard output, which every launcher collects from every node, and becomes an adapter itself.
"""

import codecs
import re
import secrets
import subprocess
import sys
from typing import TYPE_CHECKING

import anyio

from cuda_dap.adapter.ranks.relay import Rank, Relay
from cuda_dap.config.launch import Config
from cuda_dap.debugger.targets.plan import Plan, find_program
from cuda_dap.protocol.connection import RequestFailed
from cuda_dap.protocol.framing import Message
from cuda_dap.system.children import end_family, wait_for_exit
from cuda_dap.system.errors import SetupError
from cuda_dap.system.streams import read_some

if TYPE_CHECKING:
    from cuda_dap.adapter.session import Session

_GRACE_SECONDS = 1.2
_LONGEST_LINE = 4096
# A rank has these from the launcher, or has no use for them.
_PARENTS_KEYS = ("launcher", "ranks", "env", "environment", "envFile", "console", "preLaunchTask", "postDebugTask")
_TIMEOUTS = (
    "While one rank is stopped the others wait for it, and collective operations can time out. "
    "Raise the job's timeouts, such as the `timeout` of torch.distributed.init_process_group.\n"
)


class Job:
    def __init__(self, session: "Session", config: Config, keys: Message, plan: Plan) -> None:
        self._session = session
        self._config = config
        self._keys = {key: value for key, value in keys.items() if key not in _PARENTS_KEYS and key[:2] != "__"}
        self._keys["cwd"] = config.folder
        self._has_children = bool(session.outbox.client.supports_start_debugging_request)
        self._chosen = config.ranks if self._has_children else config.ranks[:1] if config.ranks != "all" else [0]
        self._token = secrets.token_hex(8)
        self._seen: list[Rank] = []
        self._first = anyio.Event()
        self._last_words = ""
        launcher = [str(word) for word in config.launcher]
        launcher[0] = find_program(config, launcher[0], plan.environment, key="launcher")
        if (
            any(word.endswith(("torchrun", "torch.distributed.run")) for word in launcher)
            and "--no-python" not in launcher
        ):
            launcher.append("--no-python")
        chosen = "all" if self._chosen == "all" else ",".join(map(str, self._chosen))
        self._process = subprocess.Popen(
            [*launcher, sys.executable, "-m", "cuda_dap.cli.rank", "run", self._token, chosen, *plan.argv],
            cwd=config.folder,
            env=plan.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )

    async def launch(self) -> None:
        session = self._session
        session.tasks.start_soon(self._watch)
        with session.outbox.progress("Waiting for the launcher to start the ranks"):
            await self._first.wait()
        if not self._seen:
            code = self._process.returncode
            cause = f"failed with status {code}" if code else f"ended, and the job had no rank {self._chosen}"
            raise SetupError(f"The launcher {cause}. {self._last_words.strip()}".strip())
        session.outbox.output(_TIMEOUTS)
        if self._has_children:
            session.outbox.event("initialized")
            return await session.configured.wait()
        session.outbox.output(
            f"This editor can't start child sessions, so only rank {self._seen[0].number} is debugged.\n"
        )
        session.relay = Relay(session, self._seen[0], ends_session=False)
        await session.relay.start(self._keys)

    async def end(self) -> None:
        await end_family(self._process, _GRACE_SECONDS)

    async def _watch(self) -> None:
        assert self._process.stdout
        outbox, decoder, rest = self._session.outbox, codecs.getincrementaldecoder("utf-8")("replace"), ""
        try:
            with self._process.stdout as pipe:
                while data := await read_some(pipe.fileno()):
                    text = rest + decoder.decode(data)
                    cut = text.rfind("\n") + 1
                    text, rest = (text[:cut], text[cut:]) if len(text) - cut < _LONGEST_LINE else (text, "")
                    text = re.sub(rf"cuda-dap-{self._token} (\d+) (\S+) (.+?)\r?\n", self._announced, text)
                    self._last_words = (self._last_words + text)[-1000:]
                    outbox.output(text, "stdout")
                    await outbox.connection.writer.drain()
            outbox.output(rest, "stdout")
            await wait_for_exit(self._process, float("inf"))
        finally:
            await self.end()
        self._first.set()
        if self._seen:
            if missing := set(() if self._chosen == "all" else self._chosen) - {rank.number for rank in self._seen}:
                outbox.output(f"The job had no rank {', '.join(map(str, sorted(missing)))}.\n")
            code = self._process.returncode
            outbox.event("exited", {"exitCode": code if code >= 0 else 128 - code})
            self._session.announce_end()

    def _announced(self, match: re.Match[str]) -> str:
        self._seen.append(rank := Rank(number=int(match[1]), host=match[2], socket=match[3]))
        self._first.set()
        if self._has_children:
            self._session.tasks.start_soon(self._open_child, rank)
        return ""

    async def _open_child(self, rank: Rank) -> None:
        await self._session.configured.wait()
        child = {
            **self._keys,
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
