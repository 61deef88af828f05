"""Removes the note that cuda-gdb 12.9 puts after values once it has read managed memory.

The note follows every value until the next read of other memory, registers and members included. So it says nothing
about the value, and it keeps numbers from being parsed. The same words in the user's strings and source lines stay.
"""

import re

from cuda_dap.mi.quoting import quote
from cuda_dap.mi.records import text_of

_NOTE = " // Resident on GPU"
_MI_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"')
_SOURCE_LINE, _STRING, _CHARACTER = r"^\d+\t.*", r'"(?:[^"\\]|\\.)*"', r"'(?:[^'\\]|\\.)+?'"
_USERS_TEXT_OR_NOTE = re.compile(f"({_SOURCE_LINE}|{_STRING}|{_CHARACTER})|{_NOTE}", re.MULTILINE)


def clean_text(text: str) -> str:
    """Returns printed text without the note."""
    if _NOTE not in text:
        return text
    return _USERS_TEXT_OR_NOTE.sub(r"\1", text)


def clean_fields(body: str) -> str:
    """Returns the `,key="value",...` of a record without the note."""
    if _NOTE not in body:
        return body
    return _MI_STRING.sub(_clean_field, body)


def _clean_field(field: re.Match[str]) -> str:
    return quote(clean_text(text_of(field[1]))) if _NOTE in field[1] else field[0]
