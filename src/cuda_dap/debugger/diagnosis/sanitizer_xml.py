"""Reads the records that compute-sanitizer writes with `--xml --save`."""

from collections.abc import Iterator
from contextlib import suppress
from xml.etree.ElementTree import Element, ParseError, iterparse

from cuda_dap.debugger.coords import Dim3
from cuda_dap.debugger.diagnosis.findings import Call, Finding, FindingKind, Participant

_KINDS = {
    "Precise": FindingKind.BAD_ACCESS,
    "Hazard": FindingKind.RACE,
    "Analysis": FindingKind.RACE,
    "Initcheck": FindingKind.UNINITIALISED,
    "InitcheckApiError": FindingKind.UNINITIALISED,
    "Synccheck": FindingKind.SYNC,
    "StackOverflow": FindingKind.STACK_OVERFLOW,
    "Leak": FindingKind.LEAK,
    "Api": FindingKind.API_ERROR,
}
_HOST_ACTIONS = {"kernel launch time": "launch", "allocation time": "allocation"}


def read_records(path: str) -> Iterator[Finding]:
    """Yields a finding for each record. The file ends early if the program was killed, and we keep what is whole."""
    with suppress(ParseError):
        for _, element in iterparse(path):
            if element.tag == "record":
                yield from _findings(element)
                element.clear()


def _findings(record: Element) -> Iterator[Finding]:
    name = record.findtext("kind", "")
    if name == "Analysis":  # It sums up the races of one access with any number of others.
        for other in record.iterfind("what/destination"):
            accesses = [*record.iterfind("what/source"), other]
            yield Finding(FindingKind.RACE, "Race condition", tuple(_participant(each, None) for each in accesses))
        return
    if name == "Hazard":
        block = _coordinates(record.find("what/common/blockIdx"))
        threads = [*record.iterfind("what/thread0"), *record.iterfind("what/thread1")]
        participants = tuple(_participant(each, block) for each in threads)
    else:
        block, thread = (_coordinates(record.find(f"who/{tag}")) for tag in ("blockIdx", "threadIdx"))
        stack = _device_stack(record)
        participants = (Participant(stack, block, thread),) if stack else ()
    address = record.findtext("what/address") or record.findtext("what/common/address")
    yield Finding(
        kind=_KINDS.get(name, FindingKind.OTHER),
        text=_text(record) or name,
        participants=participants,
        host_stack=tuple(map(_call, record.iterfind("hostStack/frame"))),
        host_action=_HOST_ACTIONS.get(record.findtext("hostStack/saveLocation", ""), "call"),
        address=int(address, 0) if address else None,
        size=int(record.findtext("what/size") or 0),
        is_warning=record.findtext("level", "Error") != "Error",
    )


def _text(record: Element) -> str:
    text = record.findtext("what/text") or record.findtext("what/exception", "")
    detail = record.findtext("what/type") if record.findtext("kind") == "Synccheck" else None
    return f"{text}: {detail.lower()}" if detail else text.rstrip(".")


def _participant(access: Element, block: Dim3 | None) -> Participant:
    verb = access.findtext("access") or access.findtext("direction", "")
    return Participant(_device_stack(access), block, _coordinates(access.find("threadIdx")), verb.lower())


def _device_stack(parent: Element) -> tuple[Call, ...]:
    return tuple(map(_call, [*parent.iterfind("where"), *parent.iterfind("deviceStack/frame")]))


def _call(frame: Element) -> Call:
    line, pc = int(frame.findtext("line") or 0), int(frame.findtext("pc") or "0", 0)
    return Call(frame.findtext("func") or "??", frame.findtext("path") or None, line, pc, frame.findtext("module"))


def _coordinates(index: Element | None) -> Dim3 | None:
    return None if index is None else Dim3(*(int(index.findtext(axis) or 0) for axis in "xyz"))
