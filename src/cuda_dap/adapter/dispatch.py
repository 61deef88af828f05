"""Serves one client: each request runs in a task of its own, and gets exactly one response."""

import traceback
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from functools import partial

import anyio
from pydantic import ValidationError

import cuda_dap.adapter.requests  # noqa: F401  # Importing the handlers registers them.
from cuda_dap.adapter.registry import ROUTES, Route
from cuda_dap.adapter.run import Run
from cuda_dap.adapter.session import Session
from cuda_dap.mi.spawn import Spare
from cuda_dap.protocol.connection import Connection
from cuda_dap.protocol.framing import FramingError, Message
from cuda_dap.system.errors import CudaDapError, first_cause
from cuda_dap.system.validation import explain

_FLUSH_SECONDS = 1.0
_NEVER_RELAYED = ("disconnect", "terminate", "restart", "launch", "attach", None)


@dataclass(frozen=True)
class Ending:
    """How a session ended."""

    problem: str | None = None  # What was wrong with the client's bytes, if that ended the session.
    exit_code: int | None = None


async def serve_client(
    read_fd: int, write_fd: int, spare: Spare | None = None, on_start: Callable[[Run], None] | None = None
) -> Ending:
    connection = Connection(read_fd, write_fd)
    async with anyio.create_task_group() as outer:
        writing = anyio.CancelScope(shield=True)
        outer.start_soon(_write, connection, writing)
        try:
            return await _read_requests(connection, spare, on_start)
        finally:
            with anyio.move_on_after(_FLUSH_SECONDS, shield=True):
                await connection.writer.drain(0)
            writing.cancel()
            connection.trace.close()
    return Ending()


async def _write(connection: Connection, scope: anyio.CancelScope) -> None:
    with scope:
        await connection.writer.serve()


async def _read_requests(connection: Connection, spare: Spare | None, on_start: Callable[[Run], None] | None) -> Ending:
    problem = None
    async with anyio.create_task_group() as tasks:
        run = Run(Session(connection, tasks), spare)
        if on_start:
            on_start(run)
        try:
            await connection.receive(partial(_on_message, run), partial(_report_ignored_message, run.session))
        except FramingError as error:
            problem = str(error)
        finally:
            if run.keys is not None:
                run.session.announce_end()
            tasks.cancel_scope.cancel()
    return Ending(problem, run.session.exit_code)


def _report_ignored_message(session: Session, text: str) -> None:
    session.outbox.output(f"Ignored a message from the client. {text}\n", "stderr")


def _on_message(run: Run, message: Message) -> None:
    """Passes a request on to the rank that is being debugged, or starts a task that answers it."""
    session, seq = run.session, message.get("seq")
    if message.get("type") == "response":  # It answers a request of ours that we gave up on.
        return
    if message.get("type") != "request" or not isinstance(seq, int) or isinstance(seq, bool):
        _report_ignored_message(session, "It is not a request with a `seq`.")
    elif run.relay and not run.relay.closed.is_set() and message.get("command") not in _NEVER_RELAYED:
        run.relay.forward(message)
    else:
        session.cancellable[seq] = scope = anyio.CancelScope()
        session.tasks.start_soon(_answer, run, message, scope)


async def _answer(run: Run, request: Message, scope: anyio.CancelScope) -> None:
    session, command = run.session, request.get("command")
    session.note_arrival()
    answered = False
    async with AsyncExitStack() as after_response:
        try:
            with scope:
                route = ROUTES.get(command) if isinstance(command, str) else None
                if not route:
                    raise CudaDapError(f"cuda-dap does not support the request {command!r}.")
                await _apply_flags(session, route, request["seq"], scope, after_response)
                session.outbox.respond(request, await _handle(run, route, request))
                answered = True
        except Exception as error:
            answered = True
            _refuse(session, request, first_cause(error))
        finally:
            session.cancellable.pop(request["seq"], None)
            if not answered:
                session.outbox.refuse(request, "cancelled")
    if command == "disconnect" and run.is_disconnected:
        session.tasks.cancel_scope.cancel()


async def _apply_flags(
    session: Session, route: Route, seq: int, scope: anyio.CancelScope, after_response: AsyncExitStack
) -> None:
    """Does what the route's flags ask for before the handler runs. `registry.request` explains them."""
    if route.reads_stop and (shown := session.shown):
        shown.reads.add(scope)
        after_response.callback(shown.reads.discard, scope)
    if route.ordered:
        await after_response.enter_async_context(session.in_order)
        session.cancellable.pop(seq, None)
    if route.holds_events:
        after_response.enter_context(session.outbox.holding_events())


async def _handle(run: Run, route: Route, request: Message) -> Message | None:
    try:
        arguments = route.arguments.model_validate(request.get("arguments") or {})
    except ValidationError as error:
        raise CudaDapError(f"The arguments of `{request['command']}` are invalid: {explain(error)}") from None

    async def handle_natively() -> Message | None:
        body = await route.handle(run if route.takes_run else run.session, arguments)
        return body.wire() if body else None

    if run.python:
        return await run.python.route(request["command"], arguments.wire(), handle_natively)
    return await handle_natively()


def _refuse(session: Session, request: Message, error: BaseException) -> None:
    if isinstance(error, CudaDapError):
        session.outbox.refuse(request, str(error), error.show_user)
    else:
        session.outbox.output(traceback.format_exc(), "stderr")
        session.outbox.refuse(request, f"Internal error in cuda-dap: {error!r}", show_user=True)
