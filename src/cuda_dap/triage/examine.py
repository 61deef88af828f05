"""Looks at one dump or process."""

import re
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import anyio

from cuda_dap.config.launch import Config
from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.debugger import open_debugger
from cuda_dap.debugger.diagnosis import register_values
from cuda_dap.debugger.diagnosis.exceptions import ASSERT
from cuda_dap.debugger.diagnosis.fault_model import Fault
from cuda_dap.debugger.diagnosis.groups import Group, same_in_each_block
from cuda_dap.debugger.diagnosis.verdict import verdict
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.state import disassembly
from cuda_dap.debugger.state.users_code import source_lines
from cuda_dap.debugger.stop import Stop
from cuda_dap.debugger.targets.plan import make_plan
from cuda_dap.system.errors import CudaDapError
from cuda_dap.system.trace import Trace
from cuda_dap.triage.report import FaultReport, FrameReport, GroupReport, ProcessReport, SourceLine, Suspect
from cuda_dap.views.tree import Page
from cuda_dap.views.values import FrameValues

_CONTEXT = 2
_ATTACH_SECONDS = 120


class _Waiter(Listener):
    """Waits for the first stop, or for the reason that there will be none."""

    def __init__(self, report: Callable[[str], None]) -> None:
        self.over = anyio.Event()
        self.failure = "The process ended before it could be looked at."
        self._report = report

    def stopped(self, stop: Stop) -> None:
        self.over.set()

    def exited(self, code: int | None) -> None:
        self.over.set()

    def died(self, cause: str) -> None:
        self.failure = cause
        self.over.set()

    @contextmanager
    def progress(self, title: str, cancel: Callable[[], None] | None = None) -> Iterator[Callable[[str], None]]:
        self._report(title)
        yield lambda message: self._report(f"{title}: {message}")


async def examine(config: Config, source: str, report: Callable[[str], None]) -> ProcessReport:
    """Returns the report, with any failure as its `error`. An attached process runs on afterwards."""
    result = ProcessReport(source=source, host=socket.gethostname(), fault=None, groups=[])
    waiter = _Waiter(report)
    try:
        async with open_debugger(config, make_plan(config), waiter, Trace()) as debugger:
            await debugger.load()
            await debugger.start()
            with anyio.move_on_after(_ATTACH_SECONDS) as waiting:
                await waiter.over.wait()
            if not (stop := debugger.execution.stop):
                raise CudaDapError(
                    f"It did not stop in {_ATTACH_SECONDS} s." if waiting.cancelled_caught else waiter.failure
                )
            await describe_stop(stop, result)
    except CudaDapError as error:
        result.error = str(error)
    return result


async def describe_stop(stop: Stop, into: ProcessReport) -> None:
    into.fault = await _fault(stop, stop.fault) if stop.fault else None
    into.groups = [_group(stop, group) for group in stop.groups]
    into.verdict = None if stop.fault else verdict(stop.groups)


def _lines(stop: Stop, file: str | None, line: int | None, context: int) -> list[SourceLine]:
    text = source_lines(stop.snapshot.debuggee, file) if file and line else []
    numbers = range(max((line or 0) - context, 1), min((line or 0) + context, len(text)) + 1)
    return [SourceLine(line=number, text=text[number - 1].rstrip()) for number in numbers]


def _group(stop: Stop, group: Group) -> GroupReport:
    return GroupReport(
        kernel=group.kernel.name,
        file=group.file,
        line=group.line,
        count=group.count,
        blocks=len(group.blocks),
        barrier=group.at_barrier,
        waiting=group.wait.kind.value if group.wait else None,
        inside=group.inside or None,
        members=same_in_each_block([group]),
        block=group.first.block,
        thread=group.first.thread,
        text=next((line.text.strip() for line in _lines(stop, group.file, group.line, 0)), None),
    )


async def _fault(stop: Stop, fault: Fault) -> FaultReport:
    snapshot, frame = stop.snapshot, fault.frame
    file, line = (frame.file, frame.line or None) if frame else (None, None)
    result = FaultReport(
        name=fault.name,
        kernel=fault.kernel,
        file=file,
        line=line,
        block=fault.focus.block if isinstance(fault.focus, GpuThread) else None,
        thread=fault.guilty[0].thread if fault.guilty else None,
        address=fault.address,
        size=(fault.access.size or None) if fault.access else None,
        instruction=fault.instruction.text if fault.instruction else None,
        suspects=[Suspect(thread=thread.thread, reason=reason) for thread, reason in fault.suspects.items()],
        details=fault.details,
        stack=[
            FrameReport(function=each.function, file=each.file, line=each.line or None, inlined=each.inlined)
            for each in await stop.stack(fault.focus)
        ],
        source=_lines(stop, file, line, _CONTEXT),
    )
    # A call that is inlined under -G has no variables once the warp has left it, but its caller has.
    stack = await stop.stack(fault.focus)
    frame = next((each for each in stack if frame and each.place == frame.place and not each.inlined), frame)
    if frame and frame.has_variables and fault.guilty:
        result.locals = {node.name: node.value for node in await FrameValues(snapshot, frame.place).locals(Page())}
    if not file and fault.warp and fault.name != ASSERT:  # The assert handler has overwritten the registers.
        result.sass, result.registers = await _code_around(stop, fault)
    return result


async def _code_around(stop: Stop, fault: Fault) -> tuple[list[str], dict[str, str]]:
    """Returns the instructions near a fault, and the registers that they use."""
    place = Place(fault.focus)
    function = await disassembly.sass(stop.snapshot, place, fault.pc)
    near = [instruction for address, instruction in function.items() if -96 <= address - fault.pc <= 32]
    lines = [f"{'=>' if each.address == fault.pc else '  '} {each.address:#x}  {each.text}" for each in near]
    names = dict.fromkeys(name for each in near for name in re.findall(r"\bU?[RP]\d+\b", each.text))
    values = await register_values.read(stop.snapshot, place, names)
    return lines, {name: hex(value) for name, value in values.items()}
