"""Starts, restarts and ends what a session debugs."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import anyio
import anyio.to_thread
from anyio.abc import TaskStatus

from cuda_dap.adapter.editor_terminal import EditorTerminal
from cuda_dap.adapter.events import Reporter
from cuda_dap.adapter.session import Session
from cuda_dap.config.launch import Config, parse_config, unknown_key_warnings
from cuda_dap.debugger.control import sigterm
from cuda_dap.debugger.control.intents import Continue
from cuda_dap.debugger.debugger import Debugger, open_debugger
from cuda_dap.debugger.targets.plan import Plan, make_plan
from cuda_dap.doctor import at_launch
from cuda_dap.mi.spawn import Spare
from cuda_dap.system import scratch
from cuda_dap.system.children import send_signal
from cuda_dap.system.errors import CudaDapError, SetupError

if TYPE_CHECKING:  # Most sessions need none of these, so they are imported where they are used.
    from cuda_dap.adapter.python.router import Python
    from cuda_dap.adapter.ranks.job import Job
    from cuda_dap.adapter.ranks.relay import Relay

_SIGTERM_SECONDS = 5


@dataclass
class _OwnedDebugger:
    """A debugger, and the events by which we end the task that keeps it open."""

    debugger: Debugger
    reporter: Reporter
    released: anyio.Event = field(default_factory=anyio.Event)
    closed: anyio.Event = field(default_factory=anyio.Event)


class Run:
    """Owns what runs for a session: a debugger with perhaps debugpy beside it, or a job of ranks, or one rank."""

    def __init__(self, session: Session, spare: Spare | None) -> None:
        self.session = session
        self.keys: dict[str, Any] | None = None  # The configuration as the client sent it.
        self.python: Python | None = None
        self.job: Job | None = None
        self.relay: Relay | None = None
        self.is_disconnected = False
        self._spare = spare
        self._owned: _OwnedDebugger | None = None
        self._tty: str | None = None  # The editor's terminal, once one is borrowed.
        self._is_terminated = False  # `terminate` has come, perhaps in the middle of a restart.

    async def launch(self, keys: dict[str, Any]) -> None:
        """Loads the program, waits for the client to set its breakpoints, and starts it."""
        if self.keys is not None:
            raise CudaDapError("This session has a program already.")
        self.keys = keys
        try:
            if keys.get("__rank") or keys.get("launcher"):
                return await self._launch_ranks(keys)
            async with self.session.in_order:
                debugger = await self._load(keys)
        except BaseException:
            with anyio.CancelScope(shield=True):
                await self._close()
            self.keys = self.job = self.relay = None
            raise
        if keys.get("__rebuilds"):  # The client builds the program before each session, so it must start a new one.
            self.session.outbox.event("capabilities", {"capabilities": {"supportsRestartRequest": False}})
        self.session.outbox.event("initialized")
        await self.session.configured.wait()
        await self._start(debugger)
        self.session.tasks.start_soon(anyio.to_thread.run_sync, scratch.remove_abandoned)

    async def restart(self, new_keys: dict[str, Any] | None) -> None:
        if self.keys is None:
            raise CudaDapError("There is nothing to restart. Send `launch` or `attach` first.")
        if self.job or self.relay:
            raise SetupError("A job can't be restarted in place. Stop it, and start it again.")
        if self.keys.get("__parent"):
            raise SetupError("A child process can't be restarted alone. Restart its parent's session.")
        keys, self._is_terminated = new_keys or self.keys, False
        await _plan(parse_config(keys))  # A mistake in the new configuration must not end the running program.
        async with self.session.in_order:
            self.session.leave_stop(announce=True)
            await self._close()
            try:
                debugger = await self._load(keys)
            except CudaDapError:
                self.session.announce_end()
                raise
        self.keys = keys
        await self._start(debugger)

    async def terminate(self) -> None:
        """Asks a program of our own to end, by SIGTERM if it has a handler. An attached one is left to run on."""
        is_first, self._is_terminated = not self._is_terminated, True
        owned, relay, job = self._owned, self.relay, self.job
        if is_first and relay and relay.is_open:
            self.session.tasks.start_soon(self._end_rank_gracefully, relay)
        elif is_first and job:
            self.session.tasks.start_soon(self._end_job_gracefully, job)
        elif is_first and owned and _should_be_asked(owned):
            self.session.tasks.start_soon(self._end_gracefully, owned)
        else:
            await self._end()

    async def pass_on_sigterm(self) -> None:
        """Gives the program a SIGTERM that was meant for it and came to us, and waits while it handles that."""
        if self._owned and _should_be_asked(self._owned):
            await self._end_gracefully(self._owned)

    async def _end_gracefully(self, owned: _OwnedDebugger) -> None:
        execution = owned.debugger.execution
        has_been_asked = owned.reporter.passes_stops
        owned.reporter.passes_stops = True
        with anyio.move_on_after(_SIGTERM_SECONDS), suppress(CudaDapError):
            if not has_been_asked:  # Many programs take a second signal as an order to give up their handler.
                await sigterm.send(owned.debugger.debuggee, execution)
            if execution.stop:
                await execution.resume(Continue(), from_console=True)
            if self.python:
                self.python.pass_stops()
            await owned.reporter.has_exited.wait()
        if self._owned is owned:  # A restart may have come meanwhile.
            await self._end(kill=True)

    async def _end_rank_gracefully(self, relay: "Relay") -> None:
        with anyio.move_on_after(_SIGTERM_SECONDS + 1):  # The rank's own adapter waits for the program.
            await relay.terminate()
        await self._end()

    async def _end_job_gracefully(self, job: "Job") -> None:
        await job.terminate(_SIGTERM_SECONDS + 1)
        await self._end()

    async def disconnect(self, kill: bool | None) -> None:
        """Ends the session. Unless `kill` says otherwise, the kind of target decides whether the program ends."""
        await self._close(kill)
        self.is_disconnected = True
        if self.keys is not None:
            self.session.announce_end()

    async def _launch_ranks(self, keys: dict[str, Any]) -> None:
        from cuda_dap.adapter.ranks.job import Job
        from cuda_dap.adapter.ranks.relay import Rank, Relay

        if rank := keys.pop("__rank", None):  # This is a child session, which a job has opened for one rank.
            self.relay = Relay(self.session, Rank.model_validate(rank), ends_session=True)
            return await self.relay.start(keys)
        config = self._read_configuration(keys)
        self.job = Job(self.session, config, keys, await _plan(config))
        if only_rank := await self.job.launch():
            self.relay = Relay(self.session, only_rank, ends_session=False)
            await self.relay.start(self.job.keys_for_ranks)

    def _read_configuration(self, keys: dict[str, Any]) -> Config:
        outbox = self.session.outbox
        for warning in unknown_key_warnings(keys):
            outbox.output(warning + "\n")
        config = parse_config(keys)
        if config.log_file:
            outbox.connection.trace.open(config.locate(config.log_file))
        outbox.connection.trace.echo = outbox.output if config.verbose_logging else None
        return config

    async def _load(self, keys: dict[str, Any]) -> Debugger:
        session, config = self.session, self._read_configuration(keys)
        plan = await _plan(config)
        plan.files = {int(number): ours for number, ours in keys.get("__files", {}).items()}  # From `cuda-dap run`.
        if keys.get("__parent") and plan.kind == "attach":  # Another session has asked for this one, for its child.
            plan.kind, plan.runs_python = "python_child" if keys.get("__pythonOnly") else "child", True
        owned: _OwnedDebugger = await session.tasks.start(self._keep_debugger_open, config, plan)
        self._owned, debugger = owned, owned.debugger
        session.use_debugger(debugger)
        try:
            if plan.runs_python and not (config.no_debug or config.sanitizer_checks):
                self._join_python(owned)
            await debugger.load()
            session.tasks.start_soon(at_launch.warn, debugger, session.outbox.output)
            if debugger.target.starts_program and config.console != "internalConsole":
                plan.tty = await self._terminal(config)
            for breakpoint in await session.breakpoints.restore(debugger):
                session.report_breakpoint(breakpoint)
        except CudaDapError as error:
            self._release_debugger()
            await self._close()
            raise SetupError(str(error)) from None
        except BaseException:
            self._release_debugger()
            raise
        return debugger

    async def _terminal(self, config: Config) -> str | None:
        outbox = self.session.outbox
        if not outbox.client.supports_run_in_terminal_request:
            outbox.output(f"This editor can't open a terminal for `console: {config.console}`, so output comes here.\n")
        elif not (self._tty and os.path.exists(self._tty)):  # The user may have closed it before a restart.
            self._tty = await self.session.tasks.start(EditorTerminal(outbox, self._pause).borrow, config)
        return self._tty

    async def _pause(self) -> None:
        debugger = self.session.debugger
        if debugger.config.no_debug:
            send_signal(filter(None, [debugger.debuggee.local_pid]), signal.SIGINT)
        elif self.python and self.python.link and not self.session.shown:
            await self.python.pause(self.python.link)
        else:
            self.session.pause()

    def _join_python(self, owned: _OwnedDebugger) -> None:
        from cuda_dap.adapter.python.router import Python

        debugger = owned.debugger
        self.python = owned.reporter.second_debugger = python = Python(self.session, debugger)
        self.session.breakpoints.python = python.breakpoints

    async def _start(self, debugger: Debugger) -> None:
        try:
            async with self.session.in_order:
                if self._is_terminated:
                    raise CudaDapError("The session was ended before the program started.")
                startup = self.python.startup if self.python else None
                if startup:
                    await startup.prepare(self.keys or {})
                await debugger.start()
                if startup:
                    startup.finish()
        except CudaDapError as error:
            # LSP4IJ drops a launch error that comes after `initialized`.
            self.session.outbox.output(f"{error}\n", "stderr")
            await self._end()
            raise SetupError(str(error)) from None

    async def _keep_debugger_open(self, config: Config, plan: Plan, task_status: TaskStatus[_OwnedDebugger]) -> None:
        """Opens a debugger, and closes it once it is released.

        This runs as a task of its own, because a debugger outlives the request that opened it.
        """
        session, owned = self.session, None
        reporter, trace = Reporter(session, self._release_debugger), session.outbox.connection.trace
        try:
            async with open_debugger(
                config, plan, reporter, trace, session.breakpoints.new_id, self._spare
            ) as debugger:
                owned = _OwnedDebugger(debugger, reporter)
                task_status.started(owned)
                await owned.released.wait()
        finally:
            if owned:
                owned.closed.set()

    def _release_debugger(self) -> None:
        """Lets the debugger close, and doesn't wait for that."""
        if self._owned:
            self._owned.reporter.muted = True
            self._owned.released.set()
            self.session.drop_debugger()

    async def _end(self, kill: bool | None = None) -> None:
        await self._close(kill)
        self.session.announce_end()

    async def _close(self, kill: bool | None = None) -> None:
        self.python = self.session.breakpoints.python = None
        if self.relay:
            self.relay.hang_up()
        if self.job:
            await self.job.end()
        if owned := self._owned:
            if kill is not None:
                owned.debugger.kill_at_end = kill
            self.session.leave_stop(announce=False)
            self._release_debugger()
            await owned.closed.wait()


def _should_be_asked(owned: _OwnedDebugger) -> bool:
    """Whether the program is ours to end, and may handle a SIGTERM."""
    is_ours = owned.debugger.kill_at_end and not owned.released.is_set()
    return is_ours and sigterm.may_be_handled(owned.debugger.debuggee)


async def _plan(config: Config) -> Plan:
    if config.is_python:
        from cuda_dap.python import launch

        return await launch.make_plan(config)
    return make_plan(config)
