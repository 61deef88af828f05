"""Host values and data breakpoints at their edges: unmapped pages, odd bytes, bit-fields and frames that end."""

import base64
import re

import pytest
from support.programs import mark

READY, LEAF, LENDER = (mark("edges.cpp", label) for label in ("ready", "leaf", "lender"))


@pytest.fixture
def stopped(client, build):
    client.launch(READY, program=build("edges.cpp")).stopped()
    return client


def written_at(label):
    """The second line of a stop's text, which it has when the write was the last thing on its source line."""
    return f"\nThis stop is just after the write. The code before it is at edges.cpp:{mark('edges.cpp', label).line}."


def watch_data(client, expression):
    info = client.request("dataBreakpointInfo", name=expression, frameId=client.frame["id"])
    return client.request("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"]}])["breakpoints"][0]["id"]


def test_reading_stops_where_memory_ends(stopped):
    edge = stopped.watch("edge")["memoryReference"]
    for before, count in ((8, 16), (1, 2), (4096, 9000), (1, 1)):
        body = stopped.request("readMemory", memoryReference=edge, offset=-before, count=count)
        assert (base64.b64decode(body["data"]), body.get("unreadableBytes", 0)) == (b"\1" * before, count - before)
    elements = list(stopped.values(stopped.watch("last,4")).values())
    assert elements[:2] == [str(0x01010101)] * 2
    assert all("Cannot access memory" in value for value in elements[2:])


def test_no_byte_goes_missing(stopped):
    shown = stopped.values("Locals")
    assert shown["holed"] == r'"ab\000cd"'
    assert (shown["pixels"], shown["padded"]) == ("size 4 {10, 20, 30, 200}", "size 2 {5, 0}")
    assert (stopped.value("record.raw"), stopped.value("record.raw,x")) == ("{1, 200}", "{0x1, 0xc8}")
    assert (shown["ragged"], shown["name"][:6]) == ('"a"…', '"hello')
    # Inside a struct, only libstdc++'s pretty printer reads a string past a NUL.
    has_printer = "_M_" not in stopped.console("output record")
    assert shown["record"] == (r'{name = "ab\000cd", raw = …}' if has_printer else '{name = "ab"…, raw = …}')
    assert "_M_" not in shown["lengthy"]


def test_the_clipboard_gets_the_whole_value(stopped):
    wanted = {
        "counts": "{7" + ", 0" * 299 + "}",
        "lengthy": f'"{"x" * 1000}"',
        "ragged": r'"ab\310"',
        "buffer": '"héllo, world"',
        "record": r'{name = "ab\000cd", raw = {1, 200}}',
    }
    assert {text: stopped.value(text, "clipboard") for text in wanted} == wanted
    assert stopped.value("text", "clipboard").endswith(f' "{"x" * 1000}"')
    assert re.findall(r"\{([\d., ]+)\}", stopped.value("grid", "clipboard")) == ["1.5", "2, 3"]


def test_special_floats_can_be_set(stopped):
    scope = stopped.scopes()["Locals"]
    assert [stopped.assign(scope, "ratio", text) for text in ("nan", "inf", "-inf")] == ["nan", "inf", "-inf"]
    assert "only a floating-point" in stopped.refusal("setExpression", expression="counts[0]", value="inf")
    assert (stopped.console("set var ratio = 4"), stopped.value("ratio")) == ("", "4")


def test_checking_an_index_calls_no_operator(stopped):
    assert [stopped.value(text) for text in ("counts[*counter]", "counter.n")] == ["7", "1"]
    assert stopped.value("padded,9", "clipboard").endswith("} (index 8 is outside `padded`, whose size is 2)")


@pytest.mark.parametrize(
    ("expression", "place"),
    [("flags.low", written_at("low")), ("(&flags)->low", written_at("low")), ("local.y", ""), ("nested.x", "")],
    ids=["flags.low", "(&flags)->low", "local.y", "nested.x"],
)
def test_a_bit_field_is_watched_without_its_neighbours(stopped, expression, place):
    watch_data(stopped, expression)
    assert stopped.resume()["text"] == "The watched value changed from 0 to 3." + place


def test_a_signed_bit_field_across_two_words(stopped):
    watch_data(stopped, "packed.across")
    # g++ stores it byte by byte, and the three bits in the first byte make 5.
    assert stopped.resume()["text"] == "The watched value changed from 0 to 5."
    assert stopped.resume()["text"] == "The watched value changed from 5 to -3." + written_at("across")


def test_a_watched_local_ends_with_its_call(client, build):
    client.launch(LEAF, program=build("edges.cpp")).stopped()
    id = watch_data(client, "own")
    assert client.resume()["text"] == "The watched value changed from 1 to 2." + written_at("leaf")
    assert (client.resume()["reason"], client.line) == ("breakpoint", LEAF.line)
    assert not client.breakpoint(id)["verified"]
    assert "`own` is gone" in client.output("console")
    watch_data(client, "own")
    assert client.resume()["text"] == "The watched value changed from 1 to 2." + written_at("leaf")


def test_a_watched_local_lives_on_while_a_coroutine_runs(client, build):
    client.launch(LENDER, program=build("edges.cpp")).stopped()
    watch_data(client, "own")
    assert client.resume()["text"] == "The watched value changed from 1 to 42."
