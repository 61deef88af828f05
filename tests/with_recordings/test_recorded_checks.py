"""Each kind of stop that a rewritten kernel causes. The rewriting and ptxas run for real in a replay too."""

import pytest
from support.debuggers import ptxas
from support.programs import mark
from support.watches import watch

OPTIMISED = ("-O3", "-lineinfo", "-arch=native")


@pytest.fixture(autouse=True)
def with_ptxas():
    ptxas()


def test_a_nan_in_a_debug_build(recorded):
    with recorded("floats.cu") as client:
        stop = client.launch(args=["half,passed"], checks=["nan"], instrument="auto").stopped()
        assert (stop["description"], client.line) == ("NaN", mark("floats.cu", "half").line)
        assert "Operation: `inf * 0` in half." in stop["text"]
        assert (client.thread_name, client.value("isinf(big)")) == ("(0,0,0) (5,0,0) in_half", "true")
        assert client.finish() == 0
        assert "Checked 13 kernels for NaNs, and stopped at 1 place." in client.output()


def test_an_infinity_in_an_optimised_build(recorded):
    with recorded("floats.cu", flags=OPTIMISED) as client:
        stop = client.launch(args=["quotient,passed"], checks=["nan", "inf"], instrument="auto").stopped()
        assert (stop["description"], client.line) == ("Infinity", mark("floats.cu", "quotient").line)
        assert "Operation: `3 / 0` in float." in stop["text"]
        assert client.finish() == 0
        assert f"A NaN was passed on at floats.cu:{mark('floats.cu', 'passed').line}" in client.output()


def test_a_compiled_condition_with_a_hit_count(recorded):
    point = mark("filters.cu", "ready"), {"condition": "p.id == 40 && isinf(f)", "hitCondition": "2"}
    with recorded("filters.cu") as client:
        stop = client.launch(point, instrument="auto").stopped()
        assert (stop["hitBreakpointIds"], client.value("i"), client.value("launch")) == ([1], "40", "1")
        assert client.finish() == 0
        assert "can't run in the kernel" not in client.output()


def test_a_write_to_watched_device_memory(recorded):
    with recorded("writers.cu") as client:
        client.launch(mark("writers.cu", "start"), checks=["writes"], instrument="auto").stopped()
        watch(client, "victim[5]")
        client.set_breakpoints(mark("writers.cu", "start").path)
        stop = client.resume()
        assert (stop["reason"], client.line) == ("data breakpoint", mark("writers.cu", "vector").line)
        assert "`victim[5]` changed from 0 to 5." in stop["text"]
        assert client.finish() == 0


def test_a_last_bad_store_behind_a_fence(recorded):
    with recorded("last_store.cu", flags=OPTIMISED) as client:
        client.launch(args=["1"], instrument="always").stopped()
        assert (client.thread_name, client.line) == ("(0,0,0) (70,0,0) scatter", mark("last_store.cu", "store").line)
