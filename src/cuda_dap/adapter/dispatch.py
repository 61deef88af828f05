"""Serves one client: each request runs in a task of its own, and gets exactly one response."""

import traceback
from contextlib import AsyncExitStack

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


async def serve_client(read_fd: int, write_fd: int, spare: Spare | None = None) -> str | None:
    """Returns what was wrong with the client's bytes, if that is what ended the session."""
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
    return None


async def _write(connection: Connection, scope: anyio.CancelScope) -> None:
    with scope:
        await connection.writer.serve()


async def _converse(connection: Connection, spare: Spare | None) -> str | None:
    problem = None
    async with anyio.create_task_group() as tasks:
        session = Session(connection, tasks, spare)

        def complain(text: str) -> None:
            session.outbox.output(f"Ignored a message from the client. {text}\n", "stderr")

        def take(message: Message) -> None:
            seq = message.get("seq")
            if message.get("type") != "request" or not isinstance(seq, int) or isinstance(seq, bool):
                return complain("It is not a request with a `seq`.")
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
    return problem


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
    body = await route.handle(session, arguments)
    return body.wire() if body else None
