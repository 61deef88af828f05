"""MI output as Python values."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pygdbmi.gdbescapes import unescape
from pygdbmi.gdbmiparser import parse_response

from cuda_dap.system.errors import CudaDapError, RequestAborted

Fields = dict[str, Any]

_FIELD = re.compile(r'([\w-]+)="([^"\\]*(?:\\.[^"\\]*)*)"')
_TUPLE = re.compile(r'\{((?:,?[\w-]+="[^"\\]*(?:\\.[^"\\]*)*")+)\}')
_FLAT = re.compile(r'(?:,[\w-]+="[^"\\]*(?:\\.[^"\\]*)*")*')


class MiError(CudaDapError):
    """cuda-gdb refused a command."""


class DebuggerDied(RequestAborted):
    """cuda-gdb has ended, so no command can be answered."""


def text_of(escaped: str) -> str:
    """Returns the text of an MI string, with its escapes resolved."""
    if "\\" not in escaped:
        return escaped
    try:
        return str(unescape(escaped))
    except ValueError:
        return escaped


def parse_fields(text: str) -> Fields:
    """Parses the `,key=value,...` that follows a record's class."""
    if _FLAT.fullmatch(text):  # Most replies have no nesting, and pygdbmi reads slowly, a character at a time.
        return _flat_fields(text)
    try:
        return dict(parse_response("^done" + text)["payload"] or {})
    except Exception:  # The parser raises assorted types on text that it doesn't expect.
        raise MiError(f"cuda-gdb sent a reply that cannot be read: {text[:200]}") from None


def _flat_fields(text: str) -> dict[str, str]:
    return {key: text_of(value) for key, value in _FIELD.findall(text)}


def as_list(value: Any) -> list[Any]:
    """Returns a field's values as a list. pygdbmi gives a list only for a key that is repeated."""
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


@dataclass
class Reply:
    """A command's result, and the text that cuda-gdb printed on the way."""

    kind: str
    body: str
    output: str = ""

    @classmethod
    def refusal(cls, message: str) -> "Reply":
        reply = cls("error", "")
        reply.fields["msg"] = message
        return reply

    @property
    def ok(self) -> bool:
        return self.kind != "error"

    @cached_property
    def fields(self) -> Fields:
        return parse_fields(self.body)

    @property
    def error(self) -> str:
        return "" if self.ok else str(self.fields.get("msg", "cuda-gdb gave no reason.")).strip()

    @property
    def value(self) -> str:
        return str(self.checked().fields.get("value", ""))

    def checked(self) -> "Reply":
        """Returns this reply, or raises MiError if cuda-gdb refused the command."""
        if not self.ok:
            raise MiError(self.error)
        return self

    def rows(self) -> list[dict[str, str]]:
        """Returns the rows of a `-cuda-info-*` table. Tables reach megabytes, and pygdbmi would need seconds."""
        return [_flat_fields(row) for row in self.checked().body.split("Row={")[1:]]

    def records(self) -> list[dict[str, str]]:
        """Returns the innermost tuples of the reply, such as the entries of a list of variables or frames."""
        return [_flat_fields(match) for match in _TUPLE.findall(self.checked().body)]


@dataclass
class Notice:
    """An asynchronous record. `name` keeps its prefix, as in `*stopped` or `=thread-created`."""

    name: str
    body: str

    @cached_property
    def fields(self) -> Fields:
        return parse_fields(self.body)
