"""The result of one check."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["ok", "warning", "blocker"]


@dataclass(frozen=True)
class Check:
    """What one check found, and how to fix it. A `blocker` keeps kernels from being debugged live."""

    name: str
    status: Status
    detail: str
    fix: str | None = None


def ok(name: str, detail: str) -> Check:
    return Check(name, "ok", detail)
