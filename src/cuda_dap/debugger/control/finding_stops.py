"""Builds the stop for a finding of compute-sanitizer. The program has ended, so its threads are recorded ones."""

from collections.abc import Sequence
from dataclasses import replace

from cuda_dap.debugger.coords import Place, RecordedThread
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis.exceptions import OVERFLOWED_STACK, Cause
from cuda_dap.debugger.diagnosis.fault_model import SANITIZER
from cuda_dap.debugger.diagnosis.findings import Call, Finding, FindingKind, Participant
from cuda_dap.debugger.state.frame_model import Corrections, Frame, at_line_of
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.system.plurals import counted

_WHY = "compute-sanitizer recorded only this stack, without variables. To see them, set a breakpoint on this line."
_HOST_VERBS = {"launch": "Launched", "allocation": "Allocated", "call": "Called"}
_ADVICE = {
    FindingKind.RACE: "Put a __syncthreads() between the two, or a __syncwarp() within one warp, or make both atomic.",
    FindingKind.UNINITIALISED: "Check that the copy, memset or kernel that should fill this memory covers all of it.",
    FindingKind.STACK_OVERFLOW: OVERFLOWED_STACK.advice,
    FindingKind.LEAK: "Free it before the program ends.",
}


def from_record(snapshot: Snapshot, finding: Finding, notes: list[str]) -> Stop:
    """Returns a stop that has a thread for each access, and one for the host."""
    stacks = dict(_device_thread(each, finding) for each in finding.participants)
    device_stacks = list(stacks.values())
    stacks |= _host_thread(finding)
    if not stacks:
        stacks = {RecordedThread("compute-sanitizer", _WHY): []}
    thread = next(iter(stacks))
    lines = [_headline(finding, stacks[thread]), f"Cause: {_cause(finding, device_stacks)}.", *notes]
    lines += _facts(finding)
    if advice := _advice(finding):
        lines.append(f"Next: {advice}")
    stop = Stop(snapshot, thread, StopReason.EXCEPTION, finding.kind.value, "\n".join(lines))
    stop.corrections = Corrections(recorded=stacks)
    stop.hidden_frames = next((index for index, frame in enumerate(stacks[thread]) if frame.is_users), 0)
    return stop


def add_to_dump(stop: Stop, finding: Finding, notes: list[str]) -> None:
    """Adds to the stop of a finding's dump what only the record says: why the tool stopped, and the host's stack."""
    stop.corrections = replace(stop.corrections, recorded=stop.corrections.recorded | _host_thread(finding))
    if not (fault := stop.fault):
        return
    if fault.name == SANITIZER:
        advice = _advice(finding) or (fault.cause.advice if fault.cause else "")
        name = SANITIZER if finding.kind is FindingKind.OTHER else finding.kind.value
        fault = replace(fault, name=name, cause=Cause(finding.text, advice))
    stop.fault = replace(fault, notes=(*(notes or fault.notes), *_facts(replace(finding, records=1))))
    stop.description, stop.text = stop.fault.name, stop.fault.explanation


def _headline(finding: Finding, stack: list[Frame]) -> str:
    text = f"{finding.kind.value}{at_line_of(_users_frame(stack))}"
    if not (finding.participants and stack):
        return f"{text}."
    first = finding.participants[0]
    return f"{text} in {stack[-1].function}{'' if finding.kind is FindingKind.RACE else _coordinates(first, ', ')}."


def _cause(finding: Finding, stacks: list[list[Frame]]) -> str:
    if finding.kind is FindingKind.LEAK:
        return f"{counted(finding.size, 'byte')} in {counted(finding.records, 'allocation')} were never freed"
    if finding.kind is not FindingKind.RACE:
        return finding.text if finding.address is None else f"{finding.text}, at address {finding.address:#x}"
    accesses = [
        f"a {each.access}{at_line_of(_users_frame(stack))}{_coordinates(each, ' by ')}"
        for each, stack in zip(finding.participants, stacks, strict=False)
    ]
    where = "" if finding.address is None else f" at {finding.address:#x}"
    return f"{' and '.join(accesses)} touch the same shared memory{where}, and nothing orders them"


def _advice(finding: Finding) -> str | None:
    if finding.kind is FindingKind.RACE and len({each.stack for each in finding.participants}) == 1:
        return "Several threads make this access to one address. Let only one make it, or make it atomic."
    return _ADVICE.get(finding.kind)


def _facts(finding: Finding) -> list[str]:
    lines = []
    if finding.is_warning:
        lines.append("compute-sanitizer rates this only as a warning.")
    if finding.records > 1 and finding.kind is not FindingKind.LEAK:
        lines.append(f"compute-sanitizer has {finding.records:,} records of this site; the first is shown.")
    for stack in _host_thread(finding).values():
        if finding.participants and (place := at_line_of(_users_frame(stack))):
            lines.append(f"{_HOST_VERBS[finding.host_action]}{place}.")
    return lines


def _coordinates(participant: Participant, prefix: str) -> str:
    return f"{prefix}block {participant.block} thread {participant.thread}" if participant.thread else ""


def _device_thread(participant: Participant, finding: Finding) -> tuple[RecordedThread, list[Frame]]:
    function = symbols.tidy_name(participant.stack[-1].function) if participant.stack else "??"
    name = f"{participant.block} {participant.thread} {function}" if participant.thread else function
    if participant.access:
        order = "first" if participant is finding.participants[0] else "second"
        name += f": {participant.access} ({order} access)"
    thread = RecordedThread(name, _WHY)
    return thread, _frames(thread, participant.stack)


def _host_thread(finding: Finding) -> dict[RecordedThread, list[Frame]]:
    """Returns the host's thread with its stack from the user's own code on, or nothing if there is no stack."""
    thread = RecordedThread(f"Host: {finding.host_action}", _WHY)
    stack = _frames(thread, finding.host_stack)
    # nvcc gives each kernel a host function of the same name, in the user's file, which calls a stub.
    stubs = [index for index, frame in enumerate(stack) if "__device_stub_" in frame.function]
    start = stubs[-1] + 1 if stubs else 0
    if stubs and start + 1 < len(stack) and _short_name(stack[start].function) in stack[start - 1].function:
        start += 1
    first = _users_frame(stack[start:])
    return {thread: stack[stack.index(first) :] if first else stack} if stack else {}


def _short_name(function: str) -> str:
    """Returns a function's own name as it appears inside a mangled one."""
    name = function.partition("<")[0].rpartition("::")[2].rpartition(" ")[2]
    return f"{len(name)}{name}"


def _users_frame(stack: list[Frame]) -> Frame | None:
    """A Python stack starts with the frames of the framework, which are not the user's either."""
    return next((frame for frame in stack if frame.is_users and "-packages/" not in (frame.file or "")), None)


def _frames(thread: RecordedThread, calls: Sequence[Call]) -> list[Frame]:
    return [_frame(Place(thread, level), call) for level, call in enumerate(calls)]


def _frame(place: Place, call: Call) -> Frame:
    return Frame(place, symbols.tidy_name(call.function), call.pc, call.file, call.line, call.module, pc_is_offset=True)
