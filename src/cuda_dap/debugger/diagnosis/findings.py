"""What compute-sanitizer has found, as typed data. It writes a record for each thread and byte, and we keep one bug."""

import re
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from enum import Enum

from cuda_dap.debugger.coords import Dim3


class FindingKind(Enum):
    """The kinds of finding. The values name them in an editor."""

    BAD_ACCESS = "Invalid Memory Access"
    RACE = "Race"
    UNINITIALISED = "Uninitialized Read"
    SYNC = "Synchronization Error"
    STACK_OVERFLOW = "Stack Overflow"
    LEAK = "Memory Leak"
    API_ERROR = "CUDA API error"
    OTHER = "compute-sanitizer finding"


@dataclass(frozen=True)
class Call:
    """One frame of a recorded stack."""

    function: str
    file: str | None
    line: int
    pc: int  # It counts from the start of its function, or of its module on the host.
    module: str | None = None

    @property
    def site(self) -> Hashable:
        return (self.file, self.line) if self.file else (self.function, self.pc)


@dataclass(frozen=True)
class Participant:
    """A GPU thread that had a part in a finding. A summary of a race names none, and has only the stack."""

    stack: tuple[Call, ...]
    block: Dim3 | None = None
    thread: Dim3 | None = None
    access: str = ""  # In a race, "read" or "write".


@dataclass
class Finding:
    """One bug, with the details of its first record."""

    kind: FindingKind
    text: str  # What the tool says.
    participants: tuple[Participant, ...] = ()
    host_stack: tuple[Call, ...] = ()
    host_action: str = "call"  # What the host was doing there: "launch", "allocation" or "call".
    address: int | None = None
    size: int = 0  # For a leak, the bytes of all its records.
    is_warning: bool = False
    records: int = 1

    @property
    def site(self) -> Hashable:
        """What the records of one bug have in common. A race is the same whichever of its accesses came first."""
        if self.kind is FindingKind.RACE:
            return self.kind, frozenset(each.stack[0].site for each in self.participants if each.stack)
        stack = self.participants[0].stack if self.participants else self.host_stack
        words = re.sub(r"\d+", "", self.text)  # They tell a read from a write on the same line.
        return self.kind, words, tuple(call.site for call in stack)


def merge(records: Iterable[Finding]) -> list[Finding]:
    """Returns one finding for each site, in the order of their first records."""
    by_site: dict[Hashable, Finding] = {}
    for record in records:
        first = by_site.setdefault(record.site, record)
        if first is not record:
            first.records += record.records
            first.size += record.size if record.kind is FindingKind.LEAK else 0
    return list(by_site.values())
