"""Finds a bit-field's bits. cuda-gdb gives it the address and size of a whole word, with its neighbours in it."""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.mi.quoting import evaluate

_MEMBER = re.compile(r"(?:/\*\s*(?:(\d+)(?::\s*(\d+))?\s*\|)?\s*\d+ \*/).*?(\w+)(?: : (\d+))?(?:\[\d*\])*;")
_WORDS = {1: "char", 2: "short", 4: "int", 8: "long"}

Bits = tuple[int, int]  # The offset in the class, and the width.


async def by_address(snapshot: Snapshot, place: Place, source: Expression, word: int, size: int) -> str | None:
    """Returns an expression for the value that holds in any frame, or None if `source` is no bit-field."""
    member = source.ungrouped
    if member.kind is not Kind.MEMBER:
        return None
    owner = syntax.dereference(member.operands[0]) if member.is_arrow else syntax.group(member.operands[0])
    if not (bits := await _find(snapshot, place, owner.text, member.member_name)):
        return None
    offset, width = bits
    inside = offset % (8 * size)
    if inside + width > 8 * size:  # In a packed struct the field can cross a word, and then its own byte is given.
        inside = offset % 8
    skipped, shift = divmod(inside, 8)
    kind = next((name for length, name in _WORDS.items() if 8 * length >= shift + width), "__int128")
    value = f"(unsigned long)(*(unsigned {kind}*){word + skipped:#x} >> {shift} & {(1 << width) - 1:#x})"
    (signed,) = await snapshot.read(place, evaluate(f"(long)((__typeof__({source}))-1 < 0)"))
    sign = 1 << (width - 1)
    return f"(long)(({value} ^ {sign:#x}) - {sign:#x})" if signed.ok and signed.value == "1" else value


async def _find(snapshot: Snapshot, place: Place, owner: str, name: str) -> Bits | None:
    classes = [owner]
    for each in classes:
        head, _, body = (await snapshot.text(place, f"ptype/o {each}")).partition("{")
        if name in (members := _members(body)):
            return members[name]
        classes += [base.strip(", ") for base in re.split(r"\b(?:public|protected|private) (?:virtual )?", head)[1:]]
    return None


def _members(layout: str) -> dict[str, Bits | None]:
    """Returns the bits of each member that is a bit-field, with those of anonymous structs and unions."""
    scopes: list[dict[str, Bits | None]] = [{}]
    starts = [0]  # A union's members have no offsets of their own.
    for line in layout.splitlines():
        if line.endswith("{"):
            scopes.append({})
            starts.append(int(at[1]) if (at := re.match(r"/\*\s*(\d+)\s*\|", line)) else starts[-1])
        elif len(scopes) > 1 and (end := re.fullmatch(r"\s*\} ?\**(\w*).*;", line)):
            inner, _ = scopes.pop(), starts.pop()
            scopes[-1] |= {end[1]: None} if end[1] else inner
        elif member := _MEMBER.fullmatch(line):
            byte, bit, name, width = member.groups()
            scopes[-1][name] = (8 * int(byte or starts[-1]) + int(bit or 0), int(width)) if width else None
    return scopes[0]
