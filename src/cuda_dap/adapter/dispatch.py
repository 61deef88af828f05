"""Serves one client: each request runs in a task of its own, and gets exactly one response."""

import traceback
from contextlib import AsyncExitStack
from dataclasses import dataclass

import anyio
from pydantic import ValidationError

import cuda_dap.adapter.requests  # noqa: F401
from cuda_dap.adapter.registry import ROUTES, Route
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
    problem: str | None = None  # What was wrong with the client's bytes, if that ended the session.
    exit_code: int | None = None


async def serve_client(read_fd: int, write_fd: int, spare: Spare | None = None) -> Ending:
    connection = Connection(read_fd, write_fd)
    async with anyio.create_task_group() as outer:
        writing = anyio.CancelScope(shield=True)
        outer.start_soon(_write, connection, writing)
        try:
            return await _converse(connection, spare)
        finally:
            with anyio.move_on_after(_FLUSH_SECONDS, shield=True):
                await connection.writer.drain(0)
            writing.cancel()
            connection.trace.close()
    return Ending()


async def _write(connection: Connection, scope: anyio.CancelScope) -> None:
    with scope:
        await connection.writer.serve()


async def _converse(connection: Connection, spare: Spare | None) -> Ending:
    problem = None
    async with anyio.create_task_group() as tasks:
        session = Session(connection, tasks, spare)

        def complain(text: str) -> None:
            session.outbox.output(f"Ignored a message from the client. {text}\n", "stderr")

        def take(message: Message) -> None:
            seq = message.get("seq")
            if message.get("type") == "response":  # To a request of ours that we gave up on.
                return None
            if message.get("type") != "request" or not isinstance(seq, int) or isinstance(seq, bool):
                return complain("It is not a request with a `seq`.")
            if session.relay and not session.relay.closed.is_set() and message.get("command") not in _NEVER_RELAYED:
                return session.relay.forward(message)
            session.in_flight[seq] = scope = anyio.CancelScope()
            tasks.start_soon(_answer, session, message, scope)

        try:
            await connection.receive(take, complain)
        except FramingError as error:
            problem = str(error)
        finally:
            if session.keys is not None:
                session.announce_end()
            tasks.cancel_scope.cancel()
    return Ending(problem, session.exit_code)


async def _answer(session: Session, request: Message, scope: anyio.CancelScope) -> None:
    command = request.get("command")
    route = ROUTES.get(command) if isinstance(command, str) else None
    answered, shown = False, session.shown
    async with AsyncExitStack() as after_response:
        try:
            with scope:
                if not route:
                    raise CudaDapError(f"cuda-dap does not support the request {command!r}.")
                if shown and route.reads_stop:
                    shown.reads.add(scope)
                    after_response.callback(shown.reads.discard, scope)
                if route.ordered:
                    await after_response.enter_async_context(session.in_order)
                    session.in_flight.pop(request["seq"], None)
                if route.holds_events:
                    after_response.enter_context(session.outbox.holding_events())
                session.outbox.respond(request, await _run(session, route, request))
                answered = True
        except Exception as raised:
            answered = True
            error = first_cause(raised)
            if isinstance(error, CudaDapError):
                session.outbox.refuse(request, str(error), error.show_user)
            else:
                session.outbox.output(traceback.format_exc(), "stderr")
                session.outbox.refuse(request, f"Internal error in cuda-dap: {error!r}", show_user=True)
        finally:
            session.in_flight.pop(request["seq"], None)
            if not answered:
                session.outbox.refuse(request, "cancelled")
    if command == "disconnect" and session.closing:
        session.tasks.cancel_scope.cancel()


async def _run(session: Session, route: Route, request: Message) -> Message | None:
    try:
        arguments = route.arguments.model_validate(request.get("arguments") or {})
    except ValidationError as error:
        raise CudaDapError(f"The arguments of `{request['command']}` are invalid: {explain(error)}") from None

    async def handle() -> Message | None:
        body = await route.handle(session, arguments)
        return body.wire() if body else None

    return await (session.python.route(request["command"], arguments.wire(), handle) if session.python else handle())
