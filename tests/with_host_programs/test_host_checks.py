"""The maths functions of watches in a host frame, and what the checks say when they can't work."""

import pytest
from support.programs import mark

LOOP = mark("numbers.cpp", "loop")


def test_maths_functions(client, build):
    client.launch((LOOP, {"condition": "isnan(values[i])"}), program=build("numbers.cpp")).stopped()
    assert client.value("i") == "2"
    expected = {
        "values[0]": "false false true 2.5",
        "values[1]": "false true false inf",
        "values[3]": "false false true 0",
        "-i": "false false true 2",
        "halves[0]": "false false true 1.5",
        "halves[1]": "false false true 5.9605e-08",
        "halves[2]": "false true false inf",
        "bfloats[0]": "false false true 123.5",
        "bfloats[1]": "false true false inf",
    }
    functions = ("isnan", "std::isinf", "isfinite", "abs")
    found = {name: " ".join(client.value(f"{each}({name})", "hover") for each in functions) for name in expected}
    assert found == expected
    assert client.value("isnan(halves[3]) && isnan(bfloats[2]) && !isinf(bfloats[2])") == "true"
    assert client.console("print abs(i - 7)").endswith("= 5")


def test_the_programs_own_abs_is_called_only_in_a_watch(client, build, gdb):
    client.launch(LOOP, program=build("numbers.cpp")).stopped()
    if "12.9" in gdb:  # Later releases keep the name for a function of their own.
        assert client.value("abs(pair)") == "3"
    assert client.refusal("evaluate", expression="abs(pair)", frameId=client.frame["id"], context="hover")


def test_the_original_loads_if_rewriting_fails(client, build):
    assert client.launch(program=build("numbers.cpp"), checks=["nan"]).finish() == 0
    assert "loaded 26 bytes" in client.output("stdout")
    assert "No checks could be added to a module." in client.output("console")
    assert "Checked 0 kernels for NaNs, and found none. Not checked: the kernels of 3 other" in client.output("console")


def test_never_says_that_nothing_is_checked(client, build):
    assert client.launch(program=build("numbers.cpp"), checks=["nan"], instrument="never").finish() == 0
    assert 'No kernel is checked. `instrument` is "never".' in client.output()


@pytest.mark.parametrize(
    ("condition", "message"), [("i || @grid(2)", "must hold for all of it"), ("@grid(a)", "should have one number")]
)
def test_a_misplaced_grid_selector_is_refused(client, build, condition, message):
    (point,) = client.configure(program=build("numbers.cpp")).set_breakpoints(
        LOOP.path, {"line": LOOP.line, "condition": condition}
    )
    assert (point["verified"], message in point["message"]) == (False, True)
    assert client.go().finish() == 0
