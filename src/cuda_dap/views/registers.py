"""The Registers scope."""

import re
import struct

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import lost_variables, memory
from cuda_dap.mi.quoting import evaluate
from cuda_dap.views.tree import Children, Node, Page, fixed
from cuda_dap.views.values import Reader

# The list also has empty names, dummies, and aliases of general registers.
_DEVICE_GROUPS = {"General": r"R\d+", "Predicate": r"P\d+", "Uniform": r"U[RP]\d+", "Special": r"pc|errorpc|CC"}
_HOST_GROUPS = {
    "General": r"r[a-d]x|r[sd]i|r[sb]p|r\d+|rip|eflags|x\d+|sp|pc|cpsr",
    "Segment": r"[c-gs]s|[fg]s_base",
    "Vector": r"[xyz]mm\d+|v\d+|mxcsr",
}
_PSEUDO = ("laneid", "warpid", "smid", "nsmid", "nwarpid", "gridid")


async def register_groups(snapshot: Snapshot, place: Place) -> list[Node]:
    groups = _DEVICE_GROUPS if isinstance(place.thread, GpuThread) else _HOST_GROUPS
    return [Node(name, "", children=_group(snapshot, place, pattern)) for name, pattern in groups.items()]


@per_stop
async def _numbers(snapshot: Snapshot, place: Place) -> dict[str, int]:
    body = (await snapshot.ask(place, "-data-list-register-names")).body
    numbers: dict[str, int] = {}
    for number, name in enumerate(re.findall(r'"([^"]*)"', body)):
        numbers.setdefault(name, number)
    return numbers


def _group(snapshot: Snapshot, place: Place, pattern: str) -> Children:
    async def fetch(page: Page) -> list[Node]:
        wanted = {n: name for name, n in (await _numbers(snapshot, place)).items() if re.fullmatch(pattern, name)}
        numbers = " ".join(map(str, wanted))
        reply = (
            await snapshot.ask(place, f"-data-list-register-values --skip-unavailable x {numbers}") if wanted else None
        )
        values = {wanted[int(row["number"])]: row["value"] for row in reply.records()} if reply else {}
        if "pc" in values and isinstance(place.thread, GpuThread):
            replies = await snapshot.read(place, *(evaluate(f"${name}") for name in _PSEUDO))
            values |= {n: r.value for n, r in zip(_PSEUDO, replies, strict=True) if r.ok and r.value.isdigit()}
        held = await _variables_in_registers(snapshot, place) if "R0" in values else {}
        return [_register(snapshot, place, name, text, held.get(name)) for name, text in values.items()]

    return Children(fetch)


async def _variables_in_registers(snapshot: Snapshot, place: Place) -> dict[str, str]:
    held: dict[str, str] = {}
    lost = await lost_variables.lost_variables(snapshot, place)
    for name, register in (await lost_variables.registers_of_variables(snapshot, place)).items():
        if name not in lost:
            held[register] = ", ".join(filter(None, (held.get(register), name)))
    return held


def _register(snapshot: Snapshot, place: Place, name: str, text: str, holds: str | None = None) -> Node:
    node = Node(name, text, expression=f"${name}")

    async def assign(value: str, hex: bool) -> Node:
        if is_word and re.fullmatch(r"[-+]?(\d+\.\d*|\.\d+|\d+(?=e))(e[-+]?\d+)?f?|-?inf|nan", value.strip()):
            value = str(_bits(float(re.sub(r"(?<=[\d.])f$", "", value.strip()))))
        written = await Reader(snapshot, place).assign(f"${name}", value.partition(" (")[0], hex=True)
        return _register(snapshot, place, name, written.value, holds)

    is_word = bool(re.fullmatch(r"U?R\d+", name)) and text.startswith("0x")
    if snapshot.debuggee.can_write and name not in _PSEUDO and name != "errorpc":
        node.assign = assign
    if re.fullmatch(r"U?P\d", name) and text.startswith("0x"):
        node.value = str(int(text, 16))
    elif is_word:
        bits = int(text, 16)
        signed, real = bits - (bits >> 31 << 32), _shortest(bits)
        # A small integer reads as a denormal, and a float as a huge integer: show the one that is likely meant.
        likely = real if 1e-12 < abs(float(real)) < 1e12 else signed
        node.value = f"{bits:#010x} ({likely})" + (f" holds {holds}" if holds else "")
        views = {"hex": f"{bits:#010x}", "int": str(signed), "unsigned": str(bits), "float": real}
        casts = {"hex": f"${name},x", "int": f"(int)${name}", "unsigned": f"${name}"}
        node.children = fixed(*(Node(view, value, expression=casts.get(view)) for view, value in views.items()))
    elif re.fullmatch(r"0x[0-9a-f]+", text):
        node.address = memory.Address(int(text, 16))
    elif text.startswith("<"):
        node.value = "<not saved in this frame>"
    return node


def _bits(number: float) -> int:
    try:
        return int.from_bytes(struct.pack("<f", number), "little")
    except OverflowError:
        return _bits(number * float("inf"))


def _shortest(bits: int) -> str:
    (number,) = struct.unpack("<f", bits.to_bytes(4, "little"))
    exact = (text for digits in range(1, 10) if _bits(float(text := f"{number:.{digits}g}")) == bits)
    return repr(float(next(exact, "nan")))
