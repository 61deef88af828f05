"""Reads and writes a frame's registers."""

import re
import struct
from dataclasses import dataclass, replace

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core import reading
from cuda_dap.debugger.core.reading import Reading
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import lost_variables, misplaced_variables
from cuda_dap.debugger.values import syntax, variables
from cuda_dap.debugger.values.gdb_objects import FrameQueries
from cuda_dap.mi.quoting import evaluate

# cuda-gdb's list also has empty names, dummies, and aliases of general registers.
_DEVICE_GROUPS = {"General": r"R\d+", "Predicate": r"P\d+", "Uniform": r"U[RP]\d+", "Special": r"pc|errorpc|CC"}
_HOST_GROUPS = {
    "General": r"r[a-d]x|r[sd]i|r[sb]p|r\d+|rip|eflags|x\d+|sp|pc|cpsr",
    "Segment": r"[c-gs]s|[fg]s_base",
    "Vector": r"[xyz]mm\d+|v\d+|mxcsr",
}
_PSEUDO = ("laneid", "warpid", "smid", "nsmid", "nwarpid", "gridid")
_FLOAT = re.compile(r"([-+]?(?:\d+\.\d*|\.\d+|\d+(?=e))(?:e[-+]?\d+)?)f?|(-?inf|nan)")


@dataclass(frozen=True)
class Register:
    """One register of a frame."""

    name: str
    value: Reading
    bits: int | None  # None if it is a vector, a pseudo-register, or not saved in this frame.
    holds: tuple[str, ...] = ()  # The variables that are in it.

    @property
    def is_gpu_word(self) -> bool:
        return bool(re.fullmatch(r"U?R\d+", self.name))

    @property
    def is_predicate(self) -> bool:
        return bool(re.fullmatch(r"U?P\d", self.name))

    @property
    def is_writable(self) -> bool:
        return self.name not in (*_PSEUDO, "errorpc")


def as_signed(bits: int) -> int:
    return bits - (1 << 32) if bits >> 31 else bits


def as_float(bits: int) -> float:
    """Returns the number with the fewest digits that has these 32 bits."""
    (number,) = struct.unpack("<f", bits.to_bytes(4, "little"))
    rounded = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next((candidate for candidate in rounded if _bits_of(candidate) == bits), float("nan"))


def group_names(place: Place) -> list[str]:
    return list(_groups(place))


async def read_group(snapshot: Snapshot, place: Place, group: str) -> list[Register]:
    numbers = await _numbers(snapshot, place)
    names = {number: name for name, number in numbers.items() if re.fullmatch(_groups(place)[group], name)}
    if not names:
        return []
    reply = await snapshot.ask(place, f"-data-list-register-values --skip-unavailable x {' '.join(map(str, names))}")
    texts = {names[int(row["number"])]: row["value"] for row in reply.records()}
    if "pc" in texts and isinstance(place.thread, GpuThread):
        replies = await snapshot.read(place, *(evaluate(f"${name}") for name in _PSEUDO))
        texts |= {name: r.value for name, r in zip(_PSEUDO, replies, strict=True) if r.ok and r.value.isdigit()}
    held = await _variables_by_register(snapshot, place) if "R0" in texts else {}
    return [replace(_register(name, text), holds=tuple(held.get(name, ()))) for name, text in texts.items()]


async def write(snapshot: Snapshot, place: Place, register: Register, value: str) -> Register:
    """Returns the register as it is afterwards. A GPU register takes a float as its bits."""
    if register.is_gpu_word and (number := _FLOAT.fullmatch(value.strip())):
        value = str(_bits_of(float(number[1] or number[2])))
    frame, target = FrameQueries(snapshot, place, radix=16), syntax.name(f"${register.name}")
    await variables.assign(frame, target, value, target.text)
    written = await snapshot.ask(
        place, f"-data-list-register-values x {(await _numbers(snapshot, place))[register.name]}"
    )
    return replace(_register(register.name, written.records()[0]["value"]), holds=register.holds)


def _groups(place: Place) -> dict[str, str]:
    return _DEVICE_GROUPS if isinstance(place.thread, GpuThread) else _HOST_GROUPS


def _register(name: str, text: str) -> Register:
    bits = int(text, 16) if re.fullmatch(r"0x[0-9a-f]+", text) else None
    return Register(name, reading.from_text(text), bits)


@per_stop
async def _numbers(snapshot: Snapshot, place: Place) -> dict[str, int]:
    body = (await snapshot.ask(place, "-data-list-register-names")).body
    numbers: dict[str, int] = {}
    for number, name in enumerate(re.findall(r'"([^"]*)"', body)):
        numbers.setdefault(name, number)
    return numbers


async def _variables_by_register(snapshot: Snapshot, place: Place) -> dict[str, list[str]]:
    held: dict[str, list[str]] = {}
    lost = {*await lost_variables.lost_variables(snapshot, place), *await misplaced_variables.find(snapshot, place)}
    for name, register in (await lost_variables.registers_of_variables(snapshot, place)).items():
        if name not in lost:
            held.setdefault(register, []).append(name)
    return held


def _bits_of(number: float) -> int:
    try:
        return int.from_bytes(struct.pack("<f", number), "little")
    except OverflowError:
        return _bits_of(number * float("inf"))
