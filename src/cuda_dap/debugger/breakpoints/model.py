"""One breakpoint: what the user asked for, where it bound, and its hits."""

import os
from dataclasses import astuple, dataclass, field
from enum import Enum
from functools import lru_cache
from typing import Any, Literal

from cuda_dap.debugger.breakpoints.conditions import (
    Condition,
    HitCount,
    LogMessage,
    parse_condition,
    parse_hit_condition,
    parse_log_message,
)
from cuda_dap.debugger.breakpoints.device_watches import ID_PREFIX, DeviceWatch, label_in
from cuda_dap.debugger.state.grid import WarpKey
from cuda_dap.mi.records import Fields, Notice, as_list, parse_fields

Change = Literal["new", "changed", "removed"]


class Kind(str, Enum):
    """What a breakpoint is set on."""

    SOURCE = "source"
    FUNCTION = "function"
    INSTRUCTION = "instruction"
    DATA = "data"
    CONSOLE = "console"  # The user made it with a cuda-gdb command, and cuda-gdb runs it as typed.


@dataclass(frozen=True)
class Spec:
    """What the user asked for, as it was typed."""

    kind: Kind
    where: str  # A file, a function, an address or a watched expression.
    line: int = 0
    condition: str | None = None
    hit_condition: str | None = None
    log_message: str | None = None
    access: str | None = None


@dataclass(frozen=True)
class Filter:
    """A spec's condition, hit count and log message, parsed. They decide which hits stop the program."""

    condition: Condition = field(default_factory=Condition)
    meets_hit_count: HitCount | None = None
    log: LogMessage | None = None

    @classmethod
    def parse(cls, spec: Spec) -> "Filter":
        condition, meets_hit_count = parse_condition(spec.condition), parse_hit_condition(spec.hit_condition)
        return cls(condition, meets_hit_count, parse_log_message(spec.log_message) if spec.log_message else None)

    def __bool__(self) -> bool:
        return bool(self.condition) or self.counts_every_thread

    @property
    def picks_threads(self) -> bool:
        """Whether some threads pass it by, so that it pays to test it in the kernel."""
        return bool(self.condition or self.meets_hit_count)

    @property
    def counts_every_thread(self) -> bool:
        """Whether one matching GPU thread is not enough, because each has to be counted or logged."""
        return bool(self.meets_hit_count or self.log)


@dataclass(frozen=True)
class Status:
    """What the user is told about a breakpoint."""

    state: Literal["bound", "pending", "failed"]
    message: str | None = None
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Location:
    """One address where cuda-gdb has put a breakpoint."""

    number: str
    address: int
    enabled: bool
    rejects_condition: bool  # cuda-gdb has disabled it, because the condition makes no sense there.
    function: str
    file: str | None
    line: int


@dataclass(frozen=True)
class Placement:
    """Whether a location is the code that the user meant. `locations.py` explains the other kinds."""

    kind: Literal["real", "host stub", "other code", "unrelocated"]
    on_device: bool = False
    module: str | None = None


@dataclass
class Binding:
    """How a breakpoint stands in cuda-gdb. Only the table of breakpoints and its helpers change this."""

    number: str | None = None
    built_path: str = ""  # The source file, by the name that the build knows.
    file_is_known: bool = False
    namesake: str | None = None  # A file of the same name in another folder, which the program was built from.
    library_in_child: str | None = None  # A library with its code that a child process has loaded.
    locations: list[Location] = field(default_factory=list)
    placements: dict[int, Placement] = field(default_factory=dict)  # By address, for every location so far.
    condition_in_gdb: bool = False  # Whether cuda-gdb tests the condition, and halts only where it holds.
    refusal: str | None = None  # Why cuda-gdb could not set it in a module that loaded later.
    disabled: bool = False  # By the user.
    is_suspended: bool = False  # We have disabled or deleted it in cuda-gdb, for now.
    in_kernel: bool = False  # Rewritten kernels test its filter, so it is suspended.
    slow_reason: str = ""  # Why they don't.
    # Where warps may wait that were tested for an earlier condition on this line. They are past its first instruction.
    trap_addresses: set[int] = field(default_factory=set)
    device_watch: DeviceWatch | None = None

    @property
    def was_on_device(self) -> bool:
        return any(placement.on_device and placement.kind == "real" for placement in self.placements.values())

    def locations_of_kind(self, kind: str) -> list[Location]:
        placed = [location for location in self.locations if location.address in self.placements]
        return [location for location in placed if self.placements[location.address].kind == kind]

    def real_locations(self) -> list[Location]:
        return self.locations_of_kind("real")

    def is_enabled_at(self, address: int) -> bool:
        is_enabled = not (self.disabled or self.is_suspended)
        return is_enabled and any(at.address == address and at.enabled for at in self.locations)


@dataclass
class Hits:
    """What has happened at a breakpoint so far. Only the hit filter changes this."""

    reached: bool = False  # Whether any thread has come here.
    fired: bool = False  # Whether any has passed the filter too.
    count: int = 0
    logged: int = 0
    log_limit_reached: bool = False
    checked_warps: set[WarpKey] = field(default_factory=set)  # They stand here, and have been through the filter.
    condition_failed_in_gdb: bool = False  # At the latest halt.
    has_unchecked_warps: bool = False  # Whether others may stand here that have not.
    complaints: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Breakpoint:
    """A breakpoint of the user's."""

    id: int
    spec: Spec
    status: Status = Status("pending", "The debugger has not started yet.")
    filter: Filter = field(default_factory=Filter)
    binding: Binding = field(default_factory=Binding)
    hits: Hits = field(default_factory=Hits)

    @property
    def label(self) -> str:
        spec = self.spec
        if spec.kind is Kind.DATA and spec.where.startswith(ID_PREFIX):
            return label_in(spec.where)
        return f"{os.path.basename(spec.where)}:{spec.line}" if spec.kind is Kind.SOURCE else spec.where

    @property
    def is_plain(self) -> bool:
        """Whether we know it to stop every thread that gets to it."""
        spec = self.spec
        return spec.kind not in (Kind.DATA, Kind.CONSOLE) and not (
            spec.condition or spec.hit_condition or spec.log_message
        )

    def device_addresses(self) -> set[int]:
        """Returns the addresses in kernels where it can halt the program now."""
        if self.hits.log_limit_reached or self.binding.in_kernel:
            return set()
        enabled = [location.address for location in self.binding.real_locations() if location.enabled]
        return {address for address in enabled if self.binding.placements[address].on_device}


def locations_of(record: Fields) -> list[Location]:
    """Returns the locations in cuda-gdb's record of a breakpoint that have an address."""
    return [
        Location(
            number=row["number"] if "." in row["number"] else row["number"] + ".1",
            address=int(row["addr"], 16),
            enabled=row["enabled"].startswith("y"),
            rejects_condition=row["enabled"].startswith("N"),
            function=row.get("func", ""),
            file=row.get("fullname") or row.get("file"),
            line=int(row.get("line", 0)),
        )
        for row in as_list(record.get("locations")) or [record]
        if row.get("addr", "").startswith("0x")
    ]


def read_change(notice: Notice) -> tuple[Fields, list[Location]]:
    """Returns a breakpoint's record without its locations, and those.

    cuda-gdb repeats all locations at each library that adds one. So each is parsed only the first time.
    """
    head, has_list, listed = notice.body.partition(',locations=[{number="')
    if not has_list:
        record = notice.fields.get("bkpt", {})
        return record, locations_of(record)
    rows = [row.partition('"') for row in listed.rpartition("}]")[0].split('},{number="')]
    locations = [Location(number, *rest) for number, _, text in rows for rest in _without_number(text)]
    return parse_fields(head + "}")["bkpt"], locations


@lru_cache(maxsize=1 << 15)
def _without_number(text: str) -> list[tuple[Any, ...]]:
    """Parses the rest of a location's record. Its number can't be kept, since those follow the order of addresses."""
    return [astuple(location)[1:] for location in locations_of(parse_fields(f',number="1"{text}'))]
