"""A running cuda-gdb: commands in, replies and notices out."""

import itertools
import re
import signal
import subprocess
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import anyio
from anyio.abc import TaskGroup

from cuda_dap.mi import residency
from cuda_dap.mi.records import DebuggerDied, Notice, Reply, text_of
from cuda_dap.mi.spawn import GdbCommand, remove_scratch, scratch_folder
from cuda_dap.system import procfs
from cuda_dap.system.children import kill_all, send_signal, session_members, started_in_session, wait_for_exit
from cuda_dap.system.streams import Writer, read_some
from cuda_dap.system.trace import Trace

_NOTICE = re.compile(r"\d*([*=][a-z-]+)(,.*|$)", re.DOTALL)
_RESULT = re.compile(r"(\d{9})\^(done|running|connected|error|exit)(,.*|$)", re.DOTALL)
# Attaching makes cuda-gdb print a `^running` whose token is garbage.
_IGNORED = re.compile(r"\(gdb\) ?|.{0,16}\^running|")
_FROZEN_SECONDS = 3
_AFTER_SHELL_SECONDS = 1  # A command that lasts this much longer than its killed shell is taken for a loop.
# cuda-gdb can print about the running program while a console command waits in its queue. So each console command
# first echoes a mark, which shows where the command's own output starts.
_CONSOLE, _MARK = '-interpreter-exec console "', "\x1e"
_CONSOLE_WITH_MARK = _CONSOLE + r'echo \\036" "'


@dataclass
class _PendingCommand:
    """A command that has been sent and not yet answered, with the text that it has printed so far."""

    token: int
    batch: "_Batch"
    awaits_mark: bool
    output: list[str] = field(default_factory=list)


@dataclass
class _Batch:
    """Commands that were sent together. `done` is set when all have replies, or when cuda-gdb ends."""

    size: int
    replies: list[Reply] = field(default_factory=list)
    done: anyio.Event = field(default_factory=anyio.Event)


class Gdb:
    """A cuda-gdb process. It matches replies to commands, and passes the rest to `on_notice` and `on_text`."""

    def __init__(self, command: GdbCommand, process: subprocess.Popen[bytes], trace: Trace) -> None:
        assert process.stdin and process.stdout
        self.path = command.path
        self.pid = process.pid
        self.env = command.env
        self.scratch = scratch_folder(process.pid, command.env)
        self.on_notice: Callable[[Notice], None] = lambda notice: None
        self.on_text: Callable[[str], None] = lambda text: None
        self.death: str | None = None  # Why cuda-gdb has ended, once it has.
        self._process = process
        self._trace = trace
        self._pipes = (process.stdin, process.stdout)
        self._writer = Writer(process.stdin.fileno())
        self._tokens = itertools.count(100_000_000)
        self._pending: deque[_PendingCommand] = deque()
        self._recent_output: deque[str] = deque(maxlen=40)
        self._frozen = False
        self._tasks: TaskGroup | None = None  # This is set while `serve` runs.

    async def run(self, command: str) -> Reply:
        """Runs one command and returns its reply. Raises MiError if cuda-gdb refuses it."""
        return (await self.pipeline([command]))[0].checked()

    async def pipeline(self, commands: Sequence[str]) -> list[Reply]:
        """Sends all commands at once, with nothing between them, and returns every reply, refusals too."""
        if not commands:
            return []
        batch = self._submit(commands)
        await batch.done.wait()
        if len(batch.replies) < batch.size:
            raise DebuggerDied(self.death)
        return batch.replies

    def post(self, commands: Sequence[str]) -> None:
        """Sends commands whose replies don't matter."""
        if commands and not self.death:
            self._submit(commands)

    @property
    def is_busy(self) -> bool:
        return bool(self._pending)

    def interrupt_command(self, started_at: float) -> None:
        """Ends the shell command that cuda-gdb waits for, or else the loop that it is in.

        `started_at` is when the command began, by CLOCK_BOOTTIME. What an earlier one has left running is spared.
        """
        had_shell = kill_all(lambda: started_in_session(self.pid, started_at))
        if not self._pending:
            return
        if not had_shell:
            send_signal([self.pid], signal.SIGINT)
        elif self._tasks:
            self._tasks.start_soon(self._end_loop_of_shells, self._pending[0].token, started_at)

    async def serve(self) -> str:
        """Reads until cuda-gdb ends, and returns the cause."""
        try:
            async with anyio.create_task_group() as tasks:
                self._tasks = tasks
                tasks.start_soon(self._writer.serve)
                tasks.start_soon(self._watch_process, tasks.cancel_scope)
                await self._read()
                tasks.cancel_scope.cancel()
        finally:
            self._tasks = None
        await wait_for_exit(self._process, 1)
        return self._fail_pending(self._describe_end())

    async def close(self, grace: float) -> None:
        """Asks cuda-gdb to exit, and kills it if it hasn't after `grace` seconds."""
        with anyio.CancelScope(shield=True):
            self.post(["-gdb-exit"])
            if not await wait_for_exit(self._process, grace):
                self._process.kill()
                await wait_for_exit(self._process, 1)
            self._fail_pending("The debug session has ended.")
            # These are from `shell`. The program has a session of its own.
            kill_all(lambda: session_members(self.pid))
            remove_scratch(self.pid, self.env)

    def release(self) -> None:
        """Closes the pipes, once `serve` is over."""
        for pipe in self._pipes:
            pipe.close()

    def _submit(self, commands: Sequence[str]) -> _Batch:
        if self.death:
            raise DebuggerDied(self.death)
        assert not any("\n" in command for command in commands)
        batch = _Batch(len(commands))
        lines = []
        for command in commands:
            token = next(self._tokens)
            is_console = command.startswith(_CONSOLE)
            if is_console:
                command = _CONSOLE_WITH_MARK + command.removeprefix(_CONSOLE)
            self._pending.append(_PendingCommand(token, batch, awaits_mark=is_console))
            line = f"{token}{command}".encode()
            lines.append(line)
            self._trace.record("mi>", line)
        self._writer.write(b"\n".join(lines) + b"\n")
        return batch

    async def _end_loop_of_shells(self, token: int, started_at: float) -> None:
        """Ends a command that goes on after its shell was killed, as a loop does by starting the next one.

        The SIGINT isn't sent along with the first kill, because after a single shell it would abort our next command.
        """
        await anyio.sleep(_AFTER_SHELL_SECONDS)
        if self._is_pending(token):
            send_signal([self.pid], signal.SIGINT)
            kill_all(lambda: started_in_session(self.pid, started_at))

    async def _read(self) -> None:
        partial: list[bytes] = []
        while chunk := await read_some(self._pipes[1].fileno()):
            partial.append(chunk)
            if b"\n" in chunk:
                *lines, rest = b"".join(partial).split(b"\n")
                partial = [rest]
                for line in lines:
                    if line != b"(gdb) ":
                        self._trace.record("mi<", line)
                        self._on_line(line.decode(errors="replace"))

    async def _watch_process(self, reading: anyio.CancelScope) -> None:
        """Cancels `reading` when cuda-gdb has ended, and kills one that a stop signal has frozen.

        The pipe doesn't show either case reliably: a dead cuda-gdb's children may still hold it open.
        """
        stopped_for = 0
        while self._process.poll() is None:
            await anyio.sleep(1)
            stopped = self._pending and procfs.status(self.pid).get("State", "").startswith("T")
            stopped_for = stopped_for + 1 if stopped else 0
            if stopped_for >= _FROZEN_SECONDS:
                self._frozen = True
                self._process.kill()
        await anyio.sleep(0.2)  # Its last output may still be in the pipe.
        reading.cancel()

    def _on_line(self, line: str) -> None:
        if line[:2] in ('~"', '&"', '@"') and line.endswith('"'):
            self._on_output(text_of(line[2:-1]))
        elif notice := _NOTICE.match(line):
            self.on_notice(Notice(notice[1], residency.clean_fields(notice[2])))
        elif (result := _RESULT.search(line)) and self._is_pending(token := int(result[1])):
            while self._pending[0].token < token:  # cuda-gdb 13.2 never answers `-target-attach`.
                self._finish(self._pending.popleft(), "done", "")
            if result.start():  # A shell command's last line may lack its newline.
                self._on_output(line[: result.start()])
            self._finish(self._pending.popleft(), result[2], result[3])
        elif not result and not _IGNORED.fullmatch(line):
            self._on_output(line + "\n")

    def _is_pending(self, token: int) -> bool:
        return bool(self._pending) and self._pending[0].token <= token <= self._pending[-1].token

    def _on_output(self, text: str) -> None:
        """Adds text to the output of the command under way, or passes it to `on_text` if no command caused it."""
        pending = self._pending[0] if self._pending else None
        if pending and pending.awaits_mark and _MARK in text:
            earlier_output, _, text = text.partition(_MARK)
            self.on_text(earlier_output)
            pending.awaits_mark = False
        self._recent_output.append(text[:300])
        # CUDA's warnings come from the running program, whichever command happens to be under way.
        if pending and not pending.awaits_mark and not text.startswith(("warning: Cuda ", "Cuda ")):
            pending.output.append(text)
        else:
            self.on_text(text)

    def _finish(self, pending: _PendingCommand, kind: str, body: str) -> None:
        self._recent_output.clear()
        batch = pending.batch
        batch.replies.append(Reply(kind, residency.clean_fields(body), residency.clean_text("".join(pending.output))))
        if len(batch.replies) == batch.size:
            batch.done.set()

    def _fail_pending(self, cause: str) -> str:
        """Records that cuda-gdb has ended, wakes all who wait for a reply, and returns the first recorded cause."""
        self.death = self.death or cause
        while self._pending:
            self._pending.popleft().batch.done.set()
        return self.death

    def _describe_end(self) -> str:
        if self._frozen:
            return f"cuda-gdb was frozen by a stop signal and did not answer for {_FROZEN_SECONDS} s, so it was ended."
        code = self._process.poll()
        how = f"exited with status {code}"
        if code is not None and code < 0:
            how = f"was killed by signal {-code} ({signal.strsignal(-code)})"
        words = "".join(self._recent_output).strip()
        if "`mi4' unrecognized" in words:
            return f"cuda-gdb ({self.path}) is too old; 12.4 or later is needed. Run `cuda-dap install-debugger`."
        return f"cuda-gdb ({self.path}) {how}." + (f" Its last words:\n{words}" if words else "")
