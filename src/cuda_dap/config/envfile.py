"""Reads `envFile`: NAME=value lines as people type them for a shell or a .env loader."""

import codecs
import re

from cuda_dap.system import limits
from cuda_dap.system.errors import SetupError

# Values are taken as typed, without `$NAME` expansion.
# We don't use python-dotenv, because it has no `unset` and skips lines that it can't read.
_BLANK = r"[^\S\n]*"
_END = rf"{_BLANK}(?:[#][^\n]*)?(?:\n|\Z)"
_NAME = r"[^\W\d][\w.-]*"
_STATEMENT = re.compile(
    rf"""{_BLANK}(?:
        unset(?P<unset>(?:[^\S\n]+{_NAME})+){_END}
      | (?:export[^\S\n]+)?(?P<name>{_NAME}){_BLANK}=(?:
            {_BLANK}"(?P<double>(?:[^"\\]|\\.)*)"{_END}
          | {_BLANK}'(?P<single>[^']*)'{_END}
          | (?!{_BLANK}["'])(?P<bare>[^\n]*)(?:\n|\Z))
      | {_END})""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", '"': '"', "\\": "\\", "$": "$"}


def read_env_file(path: str) -> dict[str, str | None]:
    """Returns the file's variables in order, with None for those that it unsets."""
    try:
        with open(path, "rb") as file:
            data = file.read(limits.ENV_FILE_BYTES + 1)
    except OSError as error:
        raise SetupError(f"Cannot read envFile {path}: {error.strerror}.") from None
    if len(data) > limits.ENV_FILE_BYTES:
        raise SetupError(f"envFile {path} is larger than {limits.ENV_FILE_BYTES} bytes.")
    text = re.sub(r"\r\n?", "\n", _decode(data))
    variables: dict[str, str | None] = {}
    position = 0
    while position < len(text):
        match = _STATEMENT.match(text, position)
        if not match or "\0" in match[0]:
            number, line = text.count("\n", 0, position) + 1, text[position:].partition("\n")[0]
            raise SetupError(f"envFile {path}, line {number}: expected NAME=value with closed quotes: {line[:80]!r}")
        if match["unset"]:
            variables |= dict.fromkeys(match["unset"].split())
        elif match["name"]:
            variables[match["name"]] = _value(match)
        position = match.end()
    return variables


def _decode(data: bytes) -> str:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace")
    return data.decode("utf-8-sig", errors="surrogateescape")  # Other bytes reach the program as they are.


def _value(match: re.Match[str]) -> str:
    if match["double"] is not None:
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[0]), match["double"])
    if match["single"] is not None:
        return match["single"]
    return re.split(r"\s#", match["bare"], maxsplit=1)[0].strip()
