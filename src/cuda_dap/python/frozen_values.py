"""Corrects the values that py-spy prints, where Python would read them as other values."""

import re

from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import memory

_TYPE_FIELD = 8  # Where a Python object has its class.
_NAME_FIELD = 24  # Where a class has its name.
_FLOAT_TYPES = (b"float\0", b"numpy.float")
_NUMBER = re.compile(r"-?[\d.]+|NaN")
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[+-]bigint|\.\.\.|.', re.DOTALL)
_LARGE_INTEGER = "<an integer too large to read here>"


async def corrected(snapshot: Snapshot, text: str, address: int) -> str:
    """`text` is what py-spy has printed for the object at the address."""
    if _NUMBER.fullmatch(text):  # py-spy prints 1.0 as 1.
        return repr(float(text)) if await _is_float(snapshot, address) else text
    if text.startswith('"'):
        return f'"{_with_apostrophes(text[1:-1])}"'
    return _corrected_tokens(text)


async def class_of(snapshot: Snapshot, address: int) -> int:
    return await read_word(snapshot, address + _TYPE_FIELD)


async def read_word(snapshot: Snapshot, address: int) -> int:
    return int.from_bytes(await memory.read_host(snapshot, address, 8), "little")


async def _is_float(snapshot: Snapshot, address: int) -> bool:
    name = await read_word(snapshot, await class_of(snapshot, address) + _NAME_FIELD)
    return (await memory.read_host(snapshot, name, max(map(len, _FLOAT_TYPES)))).startswith(_FLOAT_TYPES)


def _with_apostrophes(text: str) -> str:
    """py-spy prints an apostrophe as an escaped double quote."""
    return text.replace('\\"', "'")


def _corrected_tokens(text: str) -> str:
    """Corrects the strings and large integers in a value, and gives a tuple of one item its comma."""
    parts: list[str] = []
    has_comma: list[bool] = []  # One entry for each bracket that is open.
    for token in _TOKEN.findall(text):
        if token in ("(", "[", "{"):
            has_comma.append(False)
        elif token == "," and has_comma:
            has_comma[-1] = True
        elif token in (")", "]", "}") and has_comma:
            is_one_item = not has_comma.pop() and parts[-1] not in ("(", "...")
            if token == ")" and is_one_item:
                parts.append(",")
        elif token.startswith('"'):
            token = _with_apostrophes(token)
        elif token.endswith("bigint"):  # py-spy gives a negative one a plus sign too.
            token = _LARGE_INTEGER
        parts.append(token)
    return "".join(parts)
