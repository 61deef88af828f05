"""Continue, pause and steps."""

from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.control.stepping import Kind
from cuda_dap.protocol.requests import AnyThreadArguments, StepArguments
from cuda_dap.protocol.responses import ContinueBody


@request("continue", holds_events=True, ordered=True)
async def resume(session: Session, args: AnyThreadArguments) -> ContinueBody:
    await session.debugger.execution.resume()
    return ContinueBody()


@request("pause", holds_events=True)
async def pause(session: Session, args: AnyThreadArguments) -> None:
    session.debugger.execution.pause()


async def _step(session: Session, args: StepArguments, kind: Kind) -> None:
    execution = session.debugger.execution
    execution.current()
    await execution.step(session.thread(args.thread_id), kind, by_instruction=args.granularity == "instruction")


@request("next", "supportsSteppingGranularity", holds_events=True, ordered=True)
async def step_over(session: Session, args: StepArguments) -> None:
    await _step(session, args, "over")


@request("stepIn", holds_events=True, ordered=True)
async def step_in(session: Session, args: StepArguments) -> None:
    await _step(session, args, "into")


@request("stepOut", holds_events=True, ordered=True)
async def step_out(session: Session, args: StepArguments) -> None:
    await _step(session, args, "out")
