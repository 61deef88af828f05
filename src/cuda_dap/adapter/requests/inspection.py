"""Threads, stacks, scopes and variables."""

import os

from cuda_dap.adapter import threads
from cuda_dap.adapter.registry import request
from cuda_dap.adapter.session import Session
from cuda_dap.debugger.coords import GpuThread, HostThread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Resumed
from cuda_dap.debugger.state import disassembly
from cuda_dap.debugger.state.frame_model import Frame
from cuda_dap.debugger.stop import StopReason
from cuda_dap.protocol import types
from cuda_dap.protocol.requests import (
    NoArguments,
    ScopesArguments,
    SetExpressionArguments,
    SetVariableArguments,
    StackTraceArguments,
    ThreadArguments,
    VariablesArguments,
)
from cuda_dap.protocol.responses import (
    AssignedBody,
    ExceptionInfoBody,
    ScopesBody,
    StackTraceBody,
    ThreadsBody,
    VariablesBody,
)
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError
from cuda_dap.views.scopes import scopes_of
from cuda_dap.views.tree import Node, Page
from cuda_dap.views.watch import assign_to_watch
from cuda_dap.views.wording import shorten


@request("threads")
async def list_threads(session: Session, args: NoArguments) -> ThreadsBody:
    if not (debugger := session.loaded_debugger):
        return ThreadsBody(threads=[])
    on_gpu = []
    if shown := session.shown:
        try:
            on_gpu = await threads.list_gpu_threads(shown.stop, session.threads, debugger.config.max_gpu_threads)
        except Resumed:
            on_gpu = []
    return ThreadsBody(threads=[*on_gpu, *await threads.list_host_threads(debugger)])


@request("stackTrace", "supportsDelayedStackTraceLoading", reads_stop=True)
async def stack_trace(session: Session, args: StackTraceArguments) -> StackTraceBody:
    handles, thread = session.handles, session.thread(args.thread_id)
    hidden = handles.stop.hidden_frames if thread == handles.stop.origin else 0
    start = hidden + (args.start_frame or 0)
    end = start + min(args.levels or limits.FRAMES_PER_PAGE, limits.FRAMES_PER_PAGE)
    stack = await handles.stop.stack(thread, end + 1)
    page = [
        _describe(session, frame, handles.frame_id(frame, index)) for index, frame in enumerate(stack[start:end], start)
    ]
    has_no_lines = isinstance(thread, GpuThread) and not any(frame.file for frame in stack)
    if has_no_lines and session.debugger.config.show_instructions:
        for frame, described in zip(stack[start:end], page, strict=True):
            await _show_instructions(session, frame, described)
    return StackTraceBody(stack_frames=page, total_frames=len(stack) - hidden)


async def _show_instructions(session: Session, frame: Frame, described: types.StackFrame) -> None:
    """VS Code selects no frame that lacks a source, and so would show neither code nor variables."""
    function = await disassembly.sass(session.handles.stop.snapshot, frame.place, frame.pc)
    if frame.pc not in function:
        return
    addresses = sorted(function)
    lines = ["// This kernel has no line information. Build it with -lineinfo, which costs no speed, or -G."]
    lines += [f"{address:#x}  {function[address].text}" for address in addresses]
    name = symbols.without_parameters(frame.function).partition("<")[0].rpartition("::")[2]
    described.source = session.sources.describe_text(f"{name}.sass", "\n".join(lines))
    described.line = session.sources.line_out(addresses.index(frame.pc) + 2)
    described.column = session.sources.first_column


def _describe(session: Session, frame: Frame, id: int) -> types.StackFrame:
    name = shorten(frame.function)
    if name == "??":
        name = f"{frame.pc:#x}" + (f" in {os.path.basename(frame.library)}" if frame.library else "")
    if frame.inlined:
        name += " [inlined]"
    if frame.note:
        name += f" ({frame.note})"
    if frame.file and frame.is_users and not isinstance(frame.place.thread, HostThread):
        session.sources.look_for(frame.file)
    source = session.sources.describe(frame.file) if frame.file else None
    if source and frame.file and session.sources.is_missing(frame.file):
        source.origin = "not on this machine"
        if session.debugger.debuggee.runs_python and not isinstance(frame.place.thread, GpuThread):
            source.presentation_hint = "deemphasize"  # It is the interpreter's, and the editor shouldn't open it.
    return types.StackFrame(
        id=id,
        name=name,
        source=source,
        line=session.sources.line_out(frame.line) if source else 0,
        column=session.sources.first_column if source else 0,
        instruction_pointer_reference=None if frame.pc_is_offset else f"{frame.pc:#x}",
        presentation_hint=None if frame.is_users or frame.place.level == 0 else "subtle",
    )


@request("scopes", reads_stop=True)
async def scopes(session: Session, args: ScopesArguments) -> ScopesBody:
    handles = session.handles
    return ScopesBody(
        scopes=[
            types.Scope(
                name=scope.name,
                variables_reference=handles.publish(scope.children),
                expensive=scope.expensive,
                presentation_hint=scope.hint,
            )
            for scope in scopes_of(handles.stop, handles.frame(args.frame_id))
        ]
    )


@request("variables", "supportsValueFormattingOptions", reads_stop=True)
async def variables(session: Session, args: VariablesArguments) -> VariablesBody:
    return await session.handles.children(args)


def _assigned(session: Session, node: Node) -> AssignedBody:
    session.values_changed()
    return AssignedBody.model_validate(session.handles.variable(node).wire())


@request("setVariable", "supportsSetVariable", holds_events=True, ordered=True)
async def set_variable(session: Session, args: SetVariableArguments) -> AssignedBody:
    container = session.handles.container(args.variables_reference)
    if args.name not in container.shown:
        listed = await container.children.fetch(Page(count=limits.CHILDREN_PER_PAGE))
        container.shown.update((node.name, node) for node in listed)
    if not (node := container.shown.get(args.name)):
        raise CudaDapError(f"There is no variable `{args.name}` here.")
    if not node.assign:
        why = "only a single value that an expression can name can be set"
        if not session.debugger.debuggee.can_write:
            why = "a core dump is read-only"
        raise CudaDapError(f"`{args.name}` can't be changed: {why}.")
    return _assigned(session, await node.assign(args.value, args.hex))


@request("setExpression", "supportsSetExpression", holds_events=True, ordered=True)
async def set_expression(session: Session, args: SetExpressionArguments) -> AssignedBody:
    handles = session.handles
    snapshot, place = handles.stop.snapshot, handles.place(args.frame_id)
    return _assigned(session, await assign_to_watch(snapshot, place, args.expression, args.value, args.hex))


@request("exceptionInfo", "supportsExceptionInfoRequest", reads_stop=True)
async def exception_info(session: Session, args: ThreadArguments) -> ExceptionInfoBody:
    stop = session.handles.stop
    if stop.reason is not StopReason.EXCEPTION or not (stop.description and stop.text):
        raise CudaDapError("The program did not stop for an exception.")
    return ExceptionInfoBody.of(stop.description, stop.text)
