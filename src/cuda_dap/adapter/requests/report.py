"""Our own request for the whole story of a stop, for clients that print it."""

from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.coords import GpuThread, HostThread, Thread
from cuda_dap.debugger.state.frame_model import Frame
from cuda_dap.debugger.stop import Stop
from cuda_dap.protocol import cuda

_DEEPEST_FRAME = 200
_MOST_HOST_THREADS = 64


@request("cuda/report", reads_stop=True)
async def report(session: Session, args: cuda.ReportArguments) -> cuda.ReportBody:
    from cuda_dap.triage.examine import describe_stop
    from cuda_dap.triage.report import ProcessReport

    handles, process = session.handles, ProcessReport(fault=None, groups=[])
    stop = handles.stop
    await describe_stop(stop, process)
    stack = await stop.stack(stop.origin, _DEEPEST_FRAME)
    index = _index_to_show(stop, stack)
    return cuda.ReportBody(
        focus=session.threads.describe_focus(stop.origin).focus,
        process=process.model_dump(),
        frame_id=None if index is None else handles.frame_id(stack[index], index),
        related_threads=[session.threads.id_of(thread) for thread in await _related_threads(stop)],
    )


def _index_to_show(stop: Stop, stack: list[Frame]) -> int | None:
    """It is by chance that a pause finds a spinning thread in a helper, so the loop's own frame is shown then."""
    users = [index for index in range(stop.hidden_frames, len(stack)) if _is_users(stop, stack[index])]
    groups = [group for group in stop.groups if isinstance(stop.origin, GpuThread) and group.holds(stop.origin)]
    held = [index for index in users if groups and stack[index].function == groups[0].held_in]
    return next(iter(held or users), None)


def _is_users(stop: Stop, frame: Frame) -> bool:
    """An interpreter with debug information names source files too, but they are not here."""
    debuggee = stop.snapshot.debuggee
    may_be_interpreter = debuggee.runs_python and isinstance(frame.place.thread, HostThread)
    return frame.is_users and not (may_be_interpreter and not debuggee.sources.readable(frame.file or ""))


async def _related_threads(stop: Stop) -> list[Thread]:
    """In a hang, those are the host threads that are in the user's own code."""
    related: list[Thread] = list(stop.corrections.recorded)
    if stop.may_hang and not stop.snapshot.debuggee.dump:
        for thread in map(HostThread, list(stop.snapshot.debuggee.threads)[:_MOST_HOST_THREADS]):
            if any(_is_users(stop, frame) for frame in await stop.stack(thread, _DEEPEST_FRAME)):
                related.append(thread)
    return related
