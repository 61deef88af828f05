"""Starting, restarting and ending."""

from pydantic import ConfigDict

from cuda_dap.adapter.registry import CAPABILITIES, request
from cuda_dap.adapter.run import Run
from cuda_dap.adapter.session import Session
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

# Editors' requests at every stop use these models, so they are built while the program starts.
_NEEDED_AT_A_STOP = (
    *(types.Thread, responses.ThreadsBody),
    *(requests.StackTraceArguments, types.StackFrame, responses.StackTraceBody),
    *(requests.ScopesArguments, types.Scope, responses.ScopesBody),
    *(requests.VariablesArguments, types.VariablePresentationHint, types.Variable, responses.VariablesBody),
)


class Capabilities(Model):
    """The answer to `initialize`: whatever the handlers have declared."""

    model_config = ConfigDict(extra="allow")


@request("initialize")
async def initialize(session: Session, args: InitializeArguments) -> Capabilities:
    session.outbox.client = args
    return Capabilities(**CAPABILITIES)


@request("launch")
@request("attach")
async def launch(run: Run, args: StartArguments) -> None:
    """Handles `launch` and `attach` alike.

    Either takes any target, because editors differ in which they send for a dump or a remote program.
    """
    await run.launch(args.model_extra or {})
    run.session.tasks.start_soon(build_ahead, *_NEEDED_AT_A_STOP)


@request("configurationDone", "supportsConfigurationDoneRequest")
async def configuration_done(session: Session, args: NoArguments) -> None:
    session.configured.set()


@request("restart", "supportsRestartRequest")
async def restart(run: Run, args: RestartArguments) -> None:
    await run.restart(args.arguments)


@request("terminate", "supportsTerminateRequest", holds_events=True)
async def terminate(run: Run, args: NoArguments) -> None:
    await run.terminate()


@request("disconnect", "supportTerminateDebuggee")
async def disconnect(run: Run, args: DisconnectArguments) -> None:
    await run.disconnect(kill=args.terminate_debuggee)


@request("cancel", "supportsCancelRequest")
async def cancel(session: Session, args: CancelArguments) -> None:
    if scope := session.cancellable.get(args.request_id or 0):
        scope.cancel()
    if cancel_work := session.outbox.cancellable.get(args.progress_id or ""):
        cancel_work()
