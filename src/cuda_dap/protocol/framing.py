"""DAP's wire format: a header, an empty line and a JSON body."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError

Message = dict[str, Any]

_HEADER_START = b"content-"
_STRING = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*(?:"|\\?\Z)', re.DOTALL)
_BRACKET = re.compile(rb"[\[\]{}]")
# Brackets are taken a run at a time, because a message may have millions.
_STRING_OR_BRACKETS = re.compile(_STRING.pattern + rb"|(?P<opening>[\[{]+)|(?P<closing>[\]}]+)", re.DOTALL)


class FramingError(CudaDapError):
    """The stream is not DAP, so nothing after this point can be trusted."""


class BadMessage(CudaDapError):
    """One message's body can't be decoded. The stream is intact, so the next message may be fine."""

    def __init__(self, text: str, request: Message | None = None) -> None:
        super().__init__(text)
        self.request = request  # Its `seq` and `command`, if it is a request and those could be read.


def encode(message: Message) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode()


def frame(body: bytes) -> bytes:
    """Returns the body with its header in front."""
    return b"Content-Length: %d\r\n\r\n%s" % (len(body), body)


def decode(body: bytes) -> Message:
    if _too_deep(body):
        raise BadMessage(f"The message is nested more than {limits.JSON_DEPTH} levels deep.", _as_request(body))
    try:
        message = json.loads(body)
    except ValueError as error:
        raise BadMessage(f"The message is not valid JSON: {error}.") from None
    if not isinstance(message, dict):
        raise BadMessage("The message is not a JSON object.")
    return message


def _as_request(body: bytes) -> Message | None:
    """Decodes only the outermost level, so that even a request that is too deep can be refused."""
    kept, depth, start = [], 0, 0
    for token in _STRING_OR_BRACKETS.finditer(body):
        previous_depth = depth
        depth += len(token["opening"] or b"") - len(token["closing"] or b"")
        if previous_depth == 1 and depth > 1:  # A member's value begins.
            kept.append(body[start : token.start()])
        elif previous_depth > 1 and depth <= 1:  # It ends, and the run may go on to close the message itself.
            start = token.start() + previous_depth - 1
    try:
        message = json.loads(b"null".join([*kept, body[start:]]))
    except (ValueError, RecursionError):
        return None
    is_request = isinstance(message, dict) and message.get("type") == "request" and type(message.get("seq")) is int
    return {"seq": message["seq"], "command": str(message.get("command"))} if is_request else None


def _too_deep(body: bytes) -> bool:
    if body.count(b"{") + body.count(b"[") <= limits.JSON_DEPTH:
        return False
    depth = 0
    for bracket in _BRACKET.finditer(_STRING.sub(b"", body)):
        depth += 1 if bracket[0] in b"[{" else -1
        if depth > limits.JSON_DEPTH:
            return True
    return False


class Deframer:
    """Cuts a byte stream into message bodies."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._length: int | None = None

    def feed(self, data: bytes) -> Iterator[bytes]:
        self._buffer += data
        while True:
            if self._length is None:
                self._length = self._take_header()
            if self._length is None or len(self._buffer) < self._length:
                return
            body = bytes(self._buffer[: self._length])
            del self._buffer[: self._length]
            self._length = None
            yield body

    def _take_header(self) -> int | None:
        """Removes a header from the buffer and returns the body's length, or None if the header is incomplete."""
        # A web page can POST to a local port with a valid Content-Length. HTTP starts with another line, so it fails.
        if not _HEADER_START.startswith(bytes(self._buffer[: len(_HEADER_START)]).lower()):
            raise FramingError(f"Expected a DAP header (Content-Length), got {bytes(self._buffer[:40])!r}.")
        end = self._buffer.find(b"\r\n\r\n", 0, limits.HEADER_BYTES)
        if end < 0:
            if len(self._buffer) >= limits.HEADER_BYTES:
                raise FramingError(f"The header is longer than {limits.HEADER_BYTES} bytes.")
            return None
        match = re.search(rb"(?im)^content-length:[ \t]*(\d{1,20})[ \t]*\r?$", bytes(self._buffer[:end]))
        if not match:
            raise FramingError("The header has no valid Content-Length.")
        if int(match[1]) > limits.MESSAGE_BYTES:
            raise FramingError(f"A message of {int(match[1])} bytes is over the limit of {limits.MESSAGE_BYTES}.")
        del self._buffer[: end + 4]
        return int(match[1])
