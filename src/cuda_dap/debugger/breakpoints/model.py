"""One breakpoint: what the user asked for, and what is known of it."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from cuda_dap.debugger.breakpoints.conditions import Condition, LogMessage
from cuda_dap.debugger.coords import Dim3
from cuda_dap.mi.records import Fields, as_list


@dataclass(frozen=True)
class Spec:
    kind: Literal["source", "function", "instruction", "data", "console"]
    where: str
    line: int = 0
    condition: str | None = None
    hit_condition: str | None = None
    log_message: str | None = None
    access: str | None = None


@dataclass(frozen=True)
class Status:
    state: Literal["bound", "pending", "failed"]
    message: str | None = None
    file: str | None = None
    line: int | None = None


@dataclass(frozen=True)
class Location:
    number: str
    address: int
    flag: str  # y, n, or N where the condition makes no sense.
    function: str
    file: str | None
    line: int


@dataclass(frozen=True)
class Judgement:
    kind: Literal["real", "stub", "slid", "unrelocated"]
    on_device: bool = False
    module: str | None = None


@dataclass(eq=False)
class Breakpoint:
    id: int
    spec: Spec
    status: Status = Status("pending", "The debugger has not started yet.")
    number: str | None = None
    built_path: str = ""
    file_is_known: bool = False
    namesake: str | None = None  # A file of the same name in another folder, which the program was built from.
    was_on_device: bool = False
    locations: list[Location] = field(default_factory=list)
    judgements: dict[int, Judgement] = field(default_factory=dict)
    condition: Condition = field(default_factory=Condition)
    hit_test: Callable[[int], bool] | None = None
    log: LogMessage | None = None
    delegated: bool = False  # cuda-gdb tests the condition.
    refusal: str | None = None
    disabled: bool = False
    reached: bool = False
    fired: bool = False
    hits: int = 0
    logged: int = 0
    spent: bool = False
    # Warps that stand at the breakpoint and are dealt with, and whether others may stand there that are not.
    seen: set[tuple[int, Dim3, int]] = field(default_factory=set)
    owes_screening: bool = False
    complaints: set[str] = field(default_factory=set)

    @property
    def label(self) -> str:
        spec = self.spec
        return f"{os.path.basename(spec.where)}:{spec.line}" if spec.kind == "source" else spec.where

    @property
    def is_filtered(self) -> bool:
        return bool(self.condition or self.hit_test or self.log)

    @property
    def counts_every_thread(self) -> bool:
        return bool(self.hit_test or self.log)

    def real_locations(self) -> list[Location]:
        judged = ((location, self.judgements.get(location.address)) for location in self.locations)
        return [location for location, verdict in judged if verdict and verdict.kind == "real"]

    def device_addresses(self) -> set[int]:
        live = [location for location in self.real_locations() if location.flag == "y" and not self.spent]
        return {location.address for location in live if self.judgements[location.address].on_device}


def locations_of(record: Fields) -> list[Location]:
    """The locations that have an address."""
    return [
        Location(
            number=row["number"] if "." in row["number"] else row["number"] + ".1",
            address=int(row["addr"], 16),
            flag=row["enabled"][0],
            function=row.get("func", ""),
            file=row.get("fullname") or row.get("file"),
            line=int(row.get("line", 0)),
        )
        for row in as_list(record.get("locations")) or [record]
        if row.get("addr", "").startswith("0x")
    ]
