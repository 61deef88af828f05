"""One value as cuda-gdb gives it, or the cause that it can't. Its number is taken from its text here."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto

from cuda_dap.debugger.core.debuggee import DumpFacts
from cuda_dap.mi.records import Reply
from cuda_dap.system.errors import CudaDapError

_ERROR = re.compile(r"<error(?: reading variable)?:? ?(.*)>", re.DOTALL)
_NOTE = re.compile(r"<(?!incomplete sequence)(.*)>", re.DOTALL)
_GUESS = re.compile(r"\((cached|possibly)\) (.*)", re.DOTALL)
_NAN_WITH_PAYLOAD = re.compile(r"(?<![\w\"'])-?nan\(0x[0-9a-f]+\)")
_DECIMAL = re.compile(r"-?(\d+(\.\d*)?(e[-+]?\d+)?|inf|nan)")


class Cause(Enum):
    """Why a value can't be had."""

    OPTIMIZED_OUT = auto()
    DUMP_WITHOUT_MEMORY = auto()
    LEFT_OUT_OF_DUMP = auto()
    HOST_MEMORY_IN_DUMP = auto()
    NO_DEVICE_MEMORY = auto()
    BAD_DEBUG_INFORMATION = auto()
    DEBUGGER_TOO_OLD = auto()
    CALL_ON_DEVICE = auto()
    CALLS_SWITCHED_OFF = auto()
    NO_PROCESS = auto()
    OTHER = auto()


_CAUSES = {
    r"optimized out": Cause.OPTIMIZED_OUT,
    r"CUDBG_ERROR_MISSING_DATA": Cause.LEFT_OUT_OF_DUMP,
    r"CUDBG_ERROR_INVALID_(MEMORY_ACCESS|MEMORY_SEGMENT)": Cause.NO_DEVICE_MEMORY,
    r"CUDBG_ERROR_INVALID_ADDRESS": Cause.BAD_DEBUG_INFORMATION,
    r"CUDBG_ERROR_INVALID_WARP": Cause.DEBUGGER_TOO_OLD,
    r"does not support function calls": Cause.CALL_ON_DEVICE,
    r"may-call-functions is off": Cause.CALLS_SWITCHED_OFF,
    r"without a process to debug": Cause.NO_PROCESS,
}


@dataclass(frozen=True)
class Printed:
    """A value that cuda-gdb has read. Two are equal if they print alike, so a NaN equals a NaN."""

    text: str
    number: Decimal | None = field(default=None, compare=False)  # For integers, floats, booleans and pointers.
    guess: str | None = None  # How cuda-gdb has guessed it, if no register holds it any more.

    @classmethod
    def of_address(cls, address: int) -> "Printed":
        return cls(hex(address), Decimal(address))

    @property
    def is_aggregate(self) -> bool:
        return self.text.startswith("{")

    @property
    def finite(self) -> Decimal | None:
        return self.number if self.number is not None and self.number.is_finite() else None


@dataclass(frozen=True)
class Missing:
    """A value that can't be had. `detail` is the error, in the words of whoever raised it."""

    cause: Cause
    detail: str = ""


Reading = Printed | Missing


class Unreadable(CudaDapError):
    """An expression has no value."""

    def __init__(self, missing: Missing) -> None:
        super().__init__(missing.detail)
        self.missing = missing


def from_error(error: str, dump: DumpFacts | None = None) -> Missing:
    if dump and not dump.has_memory and re.search(r"CUDBG_ERROR|Cannot access memory", error):
        return Missing(Cause.DUMP_WITHOUT_MEMORY, error)
    for pattern, cause in _CAUSES.items():
        if re.search(pattern, error):
            return Missing(cause, error)
    is_outside_dump = dump and error.startswith("Cannot access memory")
    return Missing(Cause.HOST_MEMORY_IN_DUMP if is_outside_dump else Cause.OTHER, error)


def unreadable_address(error: str) -> int | None:
    """Returns the address that a failed read names. Each memory space and version of cuda-gdb has its own words."""
    found = re.search(r"(?:address|from|memory at) (0x[0-9a-f]+)", error)
    return int(found[1], 16) if found else None


def from_text(text: str, dump: DumpFacts | None = None) -> Reading:
    if text in ("<optimized out>", "<unavailable>"):
        return Missing(Cause.OPTIMIZED_OUT, text)
    if error := _ERROR.fullmatch(text):
        return from_error(error[1], dump)
    if note := _NOTE.fullmatch(text):
        return Missing(Cause.OTHER, note[1])
    guess = _GUESS.fullmatch(text)
    text = _NAN_WITH_PAYLOAD.sub("nan", guess[2] if guess else text)
    return Printed(text, _number(text), guess[1] if guess else None)


def from_reply(reply: Reply, dump: DumpFacts | None = None) -> Reading:
    return from_text(reply.value, dump) if reply.ok else from_error(reply.error, dump)


def _number(text: str) -> Decimal | None:
    word = text.partition(" ")[0]  # A char is followed by its glyph, and a pointer by its string.
    if word in ("true", "false"):
        return Decimal(word == "true")
    if re.fullmatch(r"0x[0-9a-f]+", word):
        return Decimal(int(word, 16))
    return Decimal(word) if _DECIMAL.fullmatch(word) else None
