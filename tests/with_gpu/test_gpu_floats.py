"""Stops where a NaN or an infinity is made."""

import pytest
from support.programs import BUILDS, mark

pytestmark = pytest.mark.gpu

each_build = pytest.mark.parametrize("flags", BUILDS.values(), ids=BUILDS)
BORN = mark("silent.cu", "born")


@each_build
def test_the_first_nan_of_a_long_run(client, build, flags):
    stop = client.launch(program=build("silent.cu", *flags), args=["nan"], checks=["nan"]).stopped()
    assert (stop["reason"], stop["description"], client.line) == ("exception", "NaN", BORN.line)
    assert client.thread_name.startswith("(3001,0,0)")
    assert "`-inf - -inf` in float" in stop["text"]
    if "-G" in flags:
        assert (client.value("step"), client.value("top")) == ("500", "-inf")
    assert client.finish() == 0
    assert len(client.events("stopped")) == 1
    assert "total=nan" in client.output("stdout")


@each_build
def test_maths_functions_never_stop(client, build, flags):
    assert client.launch(program=build("healthy.cu", *flags), args=["math"], checks=["nan"]).finish() == 0
    assert "NaNs: 0" in client.output("stdout")
    assert "Checked 2 kernels for NaNs, and found none. None was left unchecked." in client.output("console")
    assert "passed on" not in client.output("console")


def stops_until_exit(client):
    """Returns the line, the thread and the text of each stop."""
    found = []
    while client.wait(
        lambda: client.events("stopped")[len(found) :] or client.events("exited") or None, "stop or exit"
    ):
        if len(client.events("stopped")) == len(found):
            return found
        text = client.stopped()["text"]
        found.append((client.line, client.thread_name.split()[1], text))
        client.request("continue", threadId=client.thread)


def assert_stops(found, expected):
    assert [line for line, *_ in found] == [mark("floats.cu", label).line for label in expected], found
    for (_, thread, text), (label, operation) in zip(found, expected.items(), strict=True):
        assert operation in text
        assert thread == "(5,0,0)" or label == "tensor"


@pytest.mark.alone
@each_build
def test_nans_of_every_format(client, build, flags):
    expected = {
        "double": "`0 / 0` in double",
        "half": "`inf * 0` in half",
        "pair": "`inf * 0` in half",
        "bfloat": "in bfloat16",
        "root": "(-4)`",
        "logarithm": "in float",
        "tensor": "`A * B + C` in float",
    }
    modes = [*expected, "guarded", *([] if "-G" in flags else ["unused"])]
    client.launch(program=build("floats.cu", *flags), args=[",".join(modes)], checks=["nan"])
    assert_stops(stops_until_exit(client), expected)


@each_build
def test_infinities_in_a_graph_by_the_editors_checkbox(client, build, flags):
    expected = {
        "overflow": "`1.2676506e+30 * 1.2676506e+30`",
        "quotient": "`3 / 0`",
        "conversion": "`(half)1.2676506e+30`",
    }
    client.configure(program=build("floats.cu", *flags), args=[",".join([*expected, "half"]), "graph"])
    client.request("setExceptionBreakpoints", filters=["inf"])
    assert_stops(stops_until_exit(client.go()), expected)


@each_build
def test_a_nan_from_memory_is_told_apart(client, build, flags):
    assert client.launch(program=build("floats.cu", *flags), args=["passed"], checks=["nan"]).finish() == 0
    assert f"A NaN was passed on at floats.cu:{mark('floats.cu', 'passed').line}" in client.output("console")


@pytest.mark.alone
@pytest.mark.parametrize("lane", [0, 5])
def test_a_step_stops_for_an_overflow_and_goes_on(client, build, lane):
    product = mark("floats.cu", "overflow")
    client.launch(product, program=build("floats.cu"), args=["overflow"], checks=["inf"]).stopped()
    if lane:
        client.focus(f"cuda thread {lane}")
    assert client.resume("next")["description"] == "Infinity"
    assert (client.resume("next")["reason"], client.line) == ("step", product.line + 1)
    assert client.value("isinf(square)") == "true"
    assert client.finish() == 0


def test_a_check_that_comes_too_late_says_so(client, build):
    client.launch(mark("floats.cu", "double"), program=build("floats.cu"), args=["double"]).stopped()
    client.request("setExceptionBreakpoints", filters=["nan"])
    assert client.finish() == 0
    assert "too late for 13 kernels" in client.output()
    assert "Checked 0 kernels for NaNs" in client.output()


@pytest.mark.parametrize(
    ("flags", "config", "message"),
    [
        (["-O3"], {}, "Not checked: 13 kernels without line information"),
        (["-g", "-G"], {"instrument": "never"}, 'No kernel is checked. `instrument` is "never".'),
    ],
)
def test_unchecked_kernels_run_and_are_named(client, build, flags, config, message):
    assert client.launch(program=build("floats.cu", *flags), args=["double"], checks=["nan"], **config).finish() == 0
    assert message in client.output()


@each_build
@pytest.mark.parametrize(("source", "args"), [("silent.cu", ["clean"]), ("filters.cu", []), ("tour.cu", [])])
def test_rewritten_programs_print_the_same(connect, gdb, build, flags, source, args):
    outputs = []
    for config in ({"instrument": "never"}, {"instrument": "always", "checks": ["nan", "writes"]}):
        client = connect(gdb).launch(program=build(source, *flags), args=args, **config)
        stops_until_exit(client)
        outputs.append(client.output("stdout").partition("steps took")[0])
    assert outputs[0] == outputs[1] != ""
    assert "Rewrote" in client.output("console")
