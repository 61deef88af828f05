"""A value as cuda-gdb lists it, before it becomes a node."""

import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Item:
    name: str
    type: str
    value: str | None  # None or "{...}" for an aggregate, "[N]" for an array.
    path: str | None  # What the user would type.
    source: str | None  # What cuda-gdb evaluates; it has no effects.
    object: str | None = None  # Its variable object, if it has one.
    printer: str | None = None  # The display hint, if a pretty printer shows it.
    is_base: bool = False

    @classmethod
    def of(cls, row: dict[str, str], name: str, path: str | None, source: str | None) -> "Item":
        printer = row.get("displayhint", "") if row.get("dynamic") == "1" else None
        return cls(name, row.get("type", ""), row.get("value"), path, source, row["name"], printer)

    @property
    def length(self) -> int | None:
        match = re.fullmatch(r"\[(\d+)\]", self.value or "") or (
            None if self.value else re.search(r"^[^(]*?\[(\d*)\](?:\[\d+\])*$", self.type)
        )
        return int(match[1] or 0) if match else None

    @property
    def is_aggregate(self) -> bool:
        return self.value in (None, "{...}") or self.length is not None or self.printer is not None
