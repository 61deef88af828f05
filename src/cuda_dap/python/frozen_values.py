"""Reads Python's objects from outside, to correct what py-spy prints of them."""

import re

from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory

_CLASS_FIELD = 8  # Where an object has its class.
_LENGTH_FIELD = 16  # Where a tuple or a string has its length.
_NAME_FIELD = 24  # Where a class has its name.
_BASIC_SIZE_FIELD = 32  # Where a class has the size of its objects.
_STATE_FIELD = 32  # Where a string has the bits that say how its characters are stored.
_IS_ASCII = 1 << 6  # One of those bits.
# Where the characters of an ASCII string and of any other begin, by the basic size of `str`, which shrank in 3.12.
_CHARACTER_OFFSETS = {80: (48, 72), 64: (40, 56)}
_MOST_CHARACTERS = 128

_FLOAT_CLASSES = (b"float\0", b"numpy.float")
_NUMBER = re.compile(r"-?[\d.]+|NaN")
_LARGE_INTEGER = re.compile(r"[+-]bigint")


async def corrected(snapshot: Snapshot, text: str, address: int) -> str:
    """`text` is what py-spy has printed for the object at the address."""
    if _NUMBER.fullmatch(text):  # py-spy prints 1.0 as 1.
        return repr(float(text)) if await _is_of(snapshot, address, _FLOAT_CLASSES) else text
    if text.startswith('"'):  # py-spy escapes neither quotes nor backslashes, and prints an apostrophe as \".
        is_ambiguous = "\\" in text or text.count('"') > 2
        return (is_ambiguous and await _read_string(snapshot, address)) or text
    if text.startswith("(") and await read_word(snapshot, address + _LENGTH_FIELD) == 1:
        text = f"{text[:-1]},)"
    # py-spy gives a large integer a plus sign even if it is negative.
    text = _LARGE_INTEGER.sub("<an integer too large to read here>", text)
    return f'{text} (\\" may stand for an apostrophe)' if '\\"' in text else text


async def class_of(snapshot: Snapshot, address: int) -> int:
    return await read_word(snapshot, address + _CLASS_FIELD)


async def read_word(snapshot: Snapshot, address: int) -> int:
    return int.from_bytes(await memory.read_host(snapshot, address, 8), "little")


async def _is_of(snapshot: Snapshot, address: int, class_names: tuple[bytes, ...]) -> bool:
    name = await read_word(snapshot, await class_of(snapshot, address) + _NAME_FIELD)
    return (await memory.read_host(snapshot, name, max(map(len, class_names)))).startswith(class_names)


async def _read_string(snapshot: Snapshot, address: int) -> str | None:
    """Returns None for an object of a subclass, which keeps its characters elsewhere."""
    offsets = _CHARACTER_OFFSETS.get(await read_word(snapshot, await class_of(snapshot, address) + _BASIC_SIZE_FIELD))
    if not (offsets and await _is_of(snapshot, address, (b"str\0",))):
        return None
    length, state = [await read_word(snapshot, address + field) for field in (_LENGTH_FIELD, _STATE_FIELD)]
    width = state >> 2 & 0b111  # The bytes of each character.
    start = address + (offsets[0] if state & _IS_ASCII else offsets[1])
    data = await memory.read_host(snapshot, start, width * min(length, _MOST_CHARACTERS))
    string = "".join(chr(int.from_bytes(data[at : at + width], "little")) for at in range(0, len(data), width))
    return repr(string) + ("..." if len(string) < length else "")
