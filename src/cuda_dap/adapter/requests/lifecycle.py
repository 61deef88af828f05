"""Starting, restarting and ending."""

from typing import Any

import anyio
from pydantic import ConfigDict

from cuda_dap.adapter import editor_terminal
from cuda_dap.adapter.registry import CAPABILITIES, request
from cuda_dap.adapter.session import Session
from cuda_dap.config.launch import Config, parse_config, unknown_key_warnings
from cuda_dap.debugger.debugger import Debugger
from cuda_dap.debugger.targets.plan import Plan, make_plan
from cuda_dap.doctor import at_launch
from cuda_dap.protocol import requests, responses, types
from cuda_dap.protocol.model import Model, build_ahead
from cuda_dap.protocol.requests import (
    CancelArguments,
    DisconnectArguments,
    InitializeArguments,
    NoArguments,
    RestartArguments,
    StartArguments,
)
from cuda_dap.system.errors import CudaDapError, SetupError

_NEEDED_AT_A_STOP = (
    *(types.Thread, responses.ThreadsBody),
    *(requests.StackTraceArguments, types.StackFrame, responses.StackTraceBody),
    *(requests.ScopesArguments, types.Scope, responses.ScopesBody),
    *(requests.VariablesArguments, types.VariablePresentationHint, types.Variable, responses.VariablesBody),
)


class Capabilities(Model):
    model_config = ConfigDict(extra="allow")


@request("initialize")
async def initialize(session: Session, args: InitializeArguments) -> Capabilities:
    session.outbox.client = args
    return Capabilities(**CAPABILITIES)


@request("launch")
@request("attach")
async def launch(session: Session, args: StartArguments) -> None:
    """Either request takes any target: editors differ in which they use for a dump or a remote one."""
    if session.keys is not None:
        raise CudaDapError("This session has a program already.")
    session.keys = keys = args.model_extra or {}
    try:
        if keys.get("__rank") or keys.get("launcher"):
            return await _launch_ranks(session, keys)
        async with session.in_order:
            debugger = await _prepare(session, keys)
    except BaseException:
        with anyio.CancelScope(shield=True):
            await session.close_debugger()
        session.keys = session.job = session.relay = None
        raise
    session.outbox.event("initialized")
    await session.configured.wait()
    await _start(session, debugger)
    session.tasks.start_soon(build_ahead, *_NEEDED_AT_A_STOP)


async def _launch_ranks(session: Session, keys: dict[str, Any]) -> None:
    from cuda_dap.adapter.ranks.job import Job
    from cuda_dap.adapter.ranks.relay import Rank, Relay

    if rank := keys.pop("__rank", None):
        session.relay = Relay(session, Rank.model_validate(rank), ends_session=True)
        return await session.relay.start(keys)
    config = _configure(session, keys)
    session.job = Job(session, config, keys, await _plan(config))
    await session.job.launch()


def _configure(session: Session, keys: dict[str, Any]) -> Config:
    for warning in unknown_key_warnings(keys):
        session.outbox.output(warning + "\n")
    config = parse_config(keys)
    trace = session.outbox.connection.trace
    if config.log_file:
        trace.open(config.locate(config.log_file))
    trace.echo = session.outbox.output if config.verbose_logging else None
    return config


async def _plan(config: Config) -> Plan:
    if config.is_python:
        from cuda_dap.python import launch

        return await launch.make_plan(config)
    return make_plan(config)


async def _prepare(session: Session, keys: dict[str, Any]) -> Debugger:
    config = _configure(session, keys)
    plan = await _plan(config)
    debugger = await session.open_debugger(config, plan)
    try:
        if plan.runs_python and not (config.no_debug or config.memcheck):
            _join_python(session, debugger)
        await debugger.load()
        session.tasks.start_soon(at_launch.warn, debugger, session.outbox.output)
        if plan.kind == "launch" and config.console != "internalConsole":
            plan.tty = await editor_terminal.borrow(session.outbox, config, debugger.resources)
        for breakpoint in await session.wishes.restore(debugger):
            session.report_breakpoint(breakpoint)
    except BaseException as error:
        session.release_debugger()
        if isinstance(error, CudaDapError):
            await session.close_debugger()
            raise SetupError(str(error)) from None
        raise
    return debugger


def _join_python(session: Session, debugger: Debugger) -> None:
    from cuda_dap.adapter.python.router import Python
    from cuda_dap.python.launch import with_debugpy

    session.python = python = Python(session, debugger, linked=debugger.plan.kind == "launch")
    session.wishes.python = python.breakpoints
    if python.link:
        debugger.plan.argv = with_debugpy(debugger.plan.argv, python.link.port)
        debugger.start_task(python.serve)


async def _start(session: Session, debugger: Debugger) -> None:
    try:
        async with session.in_order:
            if session.ending:
                raise CudaDapError("The session was ended before the program started.")
            await debugger.start()
    except CudaDapError as error:
        # LSP4IJ drops a launch error that comes after `initialized`.
        session.outbox.output(f"{error}\n", "stderr")
        await session.close_debugger()
        session.announce_end()
        raise SetupError(str(error)) from None


@request("configurationDone", "supportsConfigurationDoneRequest")
async def configuration_done(session: Session, args: NoArguments) -> None:
    session.configured.set()


@request("restart", "supportsRestartRequest")
async def restart(session: Session, args: RestartArguments) -> None:
    if session.keys is None:
        raise CudaDapError("There is nothing to restart. Send `launch` or `attach` first.")
    if session.job or session.relay:
        raise SetupError("A job can't be restarted in place. Stop it, and start it again.")
    keys, session.ending = args.arguments or session.keys, False
    await _plan(parse_config(keys))  # A mistake in the new configuration must not cost the running program.
    async with session.in_order:
        session.leave_stop(announce=True)
        await session.close_debugger()
        try:
            debugger = await _prepare(session, keys)
        except CudaDapError:
            session.announce_end()
            raise
    session.keys = keys
    await _start(session, debugger)


@request("terminate", "supportsTerminateRequest", holds_events=True)
async def terminate(session: Session, args: NoArguments) -> None:
    session.ending = True
    await session.close_debugger(kill=True)
    session.announce_end()


@request("disconnect", "supportTerminateDebuggee")
async def disconnect(session: Session, args: DisconnectArguments) -> None:
    await session.close_debugger(kill=args.terminate_debuggee)
    session.closing = True
    if session.keys is not None:
        session.announce_end()


@request("cancel", "supportsCancelRequest")
async def cancel(session: Session, args: CancelArguments) -> None:
    if scope := session.in_flight.get(args.request_id or 0):
        scope.cancel()
