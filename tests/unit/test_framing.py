"""DAP's framing of messages, on any split of the stream and on junk."""

from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.strategies import TEXT, soup

from cuda_dap.protocol.framing import Deframer, decode, encode, frame
from cuda_dap.system.errors import CudaDapError


@given(st.lists(st.dictionaries(TEXT, TEXT), max_size=3), st.data())
def test_framing_survives_any_split(messages, data):
    stream = b"".join(frame(encode(message)) for message in messages)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)))))
    deframer = Deframer()
    pieces = (stream[start:end] for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True))
    assert [decode(body) for piece in pieces for body in deframer.feed(piece)] == messages


@given(soup("Content-Length:", "content-", " ", "\r\n", "\r\n\r\n", "2", "-", "{}", "[", '"', "\xff"))
def test_framing_refuses_junk_in_words(text):
    with suppress(CudaDapError):
        assert all(isinstance(decode(body), dict) for body in Deframer().feed(text.encode("latin-1")))


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (b"POST / HTTP/1.1\r\n", "Expected a DAP header"),
        (b"Content-Type: text\r\n\r\n", "no valid Content-Length"),
        (frame(b"{"), "not valid JSON"),
        (frame(b'"\xff"'), "not valid JSON"),
        (frame(b"[]"), "not a JSON object"),
    ],
)
def test_each_kind_of_junk_is_named(data, complaint):
    with pytest.raises(CudaDapError, match=complaint):
        [decode(body) for body in Deframer().feed(data)]
