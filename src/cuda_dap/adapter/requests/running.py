"""Continue, pause and steps."""

from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.control.intents import Continue
from cuda_dap.debugger.control.stepping import Kind, StepRequest
from cuda_dap.protocol.requests import AnyThreadArguments, StepArguments
from cuda_dap.protocol.responses import ContinueBody


@request("continue", holds_events=True, ordered=True)
async def resume(session: Session, args: AnyThreadArguments) -> ContinueBody:
    await session.resume(Continue())
    return ContinueBody()


@request("pause", holds_events=True)
async def pause(session: Session, args: AnyThreadArguments) -> None:
    session.pause()


async def _step(session: Session, args: StepArguments, kind: Kind) -> None:
    # This raises if the program is not stopped, which explains more than an error about the thread id would.
    session.debugger.execution.current()
    thread = session.thread(args.thread_id)
    await session.resume(StepRequest(kind, thread, by_instruction=args.granularity == "instruction"))


@request("next", "supportsSteppingGranularity", holds_events=True, ordered=True)
async def step_over(session: Session, args: StepArguments) -> None:
    await _step(session, args, Kind.OVER)


@request("stepIn", holds_events=True, ordered=True)
async def step_in(session: Session, args: StepArguments) -> None:
    await _step(session, args, Kind.INTO)


@request("stepOut", holds_events=True, ordered=True)
async def step_out(session: Session, args: StepArguments) -> None:
    await _step(session, args, Kind.OUT)
