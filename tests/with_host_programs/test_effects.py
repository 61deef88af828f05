"""An expression's calls and assignments run exactly once, whether or not its syntax shows them."""

import re
import time

import pytest
from support.programs import mark


@pytest.fixture(params=["HOST_ONLY", "WITH_DEVICE_CODE"])
def ready(request, client, build):
    program = build("effects.cpp", "-g", f"-D{request.param}", "-fno-zero-initialized-in-bss")
    client.launch(mark("effects.cpp", "ready"), program=program)
    client.stopped()
    return client


def calls_since_last_asked(client):
    count = int(client.value("calls"))
    client.console("set var calls = 0")
    return count


def test_a_watch_runs_each_call_once_even_when_it_is_opened(ready):
    made = ready.watch("make<int>()")
    assert ready.values(made) == {"x": "1", "y": "7", "flag": "0"}
    assert calls_since_last_asked(ready) == 1
    assert ready.values(ready.watch("table[1]")) == {"x": "10", "y": "11", "flag": "2"}
    assert calls_since_last_asked(ready) == 1
    for text, value, calls in [
        ("(*fp)(3)", "9", 1),
        ("(fp)(3)", "9", 1),
        ("table + 100", "101", 1),
        ("table->y", "21", 1),
        ("table->flag", "3", 1),
        ("table[3].flag", "4", 1),
        ("numbers()[i++] + 1", "6", 1),
        ("numbers()@3", "{5, 6, 7}", 1),
        ("table[triple(1)].x + table[0].y", "31", 3),
        ("none && table[*none].x", "false", 0),
        ("!none || table[*none].x", "true", 0),
        ("(none ? table[0] : table[1]).y", "11", 1),
        ("i = 0, numbers()[i++], numbers()[i]", "6", 2),
        ("triple(table[1].x)", "30", 2),
        ("row().cells", "{1, 2, 3}", 1),
        ("row().cells[triple(0) + 1]", "2", 2),
        ("row().cells[1] + triple(0)", "2", 2),
        ("in_a_thread()", "3", 1),
        ("(address)&table.rows[4] - (address)&table", "48", 0),
        ("(address)&table.rows[4] > 0", "true", 0),
    ]:
        assert (text, ready.value(text), calls_since_last_asked(ready)) == (text, value, calls)


def test_what_a_call_returns_by_reference_can_be_changed(ready):
    assert ready.assign(ready.watch("table[1]"), "y", "99") == "99"
    assert ready.value("table.rows[1].y") == "99"
    assert ready.value("std::get<0ul, int, float>(t)") == "4"


def test_a_hover_runs_no_call(ready):
    for text in ("make<int>()", "std::get<0>(t)", "(*fp)(3)", "(fp)(3)", "table[1]", "table->x", "table + 1"):
        assert "hover calls no functions" in ready.refusal("evaluate", expression=text, context="hover")
    assert ready.value("calls") == "0"


def test_the_console_runs_a_hidden_call_once(ready):
    assert ready.console("print table[2].y").endswith("= 21")
    assert calls_since_last_asked(ready) == 1
    ready.console("set var table[2].y = 5")
    assert (ready.value("table.rows[2].y"), calls_since_last_asked(ready)) == ("5", 1)


def test_the_user_can_still_forbid_calls(ready):
    assert ready.console("show may-call-functions").endswith(" on.")
    ready.console("set may-call-functions off")
    assert "may-call-functions is off" in ready.refusal("evaluate", expression="triple(1)", context="watch")
    assert ready.console("show may-call-functions").endswith(" off.")
    assert ready.value("calls") == "0"


def test_a_hidden_call_in_a_condition_runs_once_for_each_hit(ready):
    loop = mark("effects.cpp", "loop")
    ready.set_breakpoints(loop.path, {"line": loop.line, "condition": "!table"})
    ready.resume()
    assert (ready.value("round"), ready.value("calls")) == ("2", "3")


def test_a_call_that_crashes_is_abandoned(ready):
    assert "was abandoned" in ready.refusal("evaluate", expression="crash()", context="watch")
    assert ready.value("triple(2)") == "6"


def test_a_pause_lets_a_logpoints_call_finish(ready):
    loop = mark("effects.cpp", "loop")
    ready.set_breakpoints(loop.path, {"line": loop.line, "logMessage": "call {slowly()}"})
    ready.request("continue", threadId=ready.thread)
    ready.wait_for_output("call 1")
    time.sleep(0.3)
    assert ready.resume("pause")["reason"] == "pause"
    logged = [line for line in ready.output("console").splitlines() if line.startswith("call ")]
    assert logged == [f"call {n + 1}" for n in range(int(ready.value("calls")))]


@pytest.mark.parametrize("target", ["{int}cell", "*(int*)cell", "*cell", "(cell)[0]", "*(int*)(cell + i)"])
def test_an_assignment_through_a_pointer_leaves_the_pointer_alone(ready, target):
    ready.console(f"set var {target} = 3")
    assert ready.value(f"{target} += 2") == "5"
    assert (ready.value("table.rows[1].x"), ready.value("cell == &table.rows[1].x")) == ("5", "true")


def test_the_console_tells_its_command_from_the_expression(ready):
    for text, printed in [
        ("print -*cell", "-10"),
        ("print - table[1].x", "-10"),
        ("p(table + 0)", "2"),
        ("output/x *cell", "0xa"),
        ("print -elements 2 -- cell@3", "{10, 11...}"),
    ]:
        assert (text, ready.console(text).rpartition("= ")[2]) == (text, printed)
    assert "needs a location" in ready.refusal("evaluate", expression="advance", context="repl")


def test_no_elements_are_shown_where_none_were_asked_for(ready):
    for text in ("cell,0", "cell@(i - 1)"):
        assert "Invalid number" in ready.value(text)


def test_comparisons_need_no_spaces(ready):
    loop = mark("effects.cpp", "loop")
    assert ready.value("i<3&&sum>1") == "true"
    ready.set_breakpoints(loop.path, {"line": loop.line, "condition": "round<3&&round>1"})
    ready.resume()
    assert ready.value("round") == "2"


@pytest.mark.parametrize("condition", ["table[round + 100000000].x == 9", "triple(*none)"])
def test_a_condition_with_a_call_that_fails_is_not_taken_for_true(ready, condition):
    loop = mark("effects.cpp", "loop")
    ready.set_breakpoints(loop.path, {"line": loop.line, "condition": condition})
    assert f"The condition `{condition}` failed in host thread 1" in ready.resume()["text"]


def test_a_data_breakpoint_is_named_as_the_user_sees_its_variable(ready):
    row = ready.watch("table[1]")
    ready.children(row)
    info = ready.request("dataBreakpointInfo", variablesReference=row["variablesReference"], name="y")
    assert info["description"].startswith("table[1].y (4 bytes at ")


def test_calls_are_never_left_switched_off(client, build, tmp_path):
    """cuda-gdb needs them to detach from a CUDA program, even if the adapter has been killed."""
    log = tmp_path / "log"
    client.launch(mark("effects.cpp", "ready"), program=build("effects.cpp"), logFile=str(log)).stopped()
    assert client.value("sum > 0") == "true"
    client.request("disconnect")
    client.close()
    settings = re.findall(r"-gdb-set may-call-functions (\w+)", log.read_text())
    assert settings == ["off", "on"] * max(len(settings) // 2, 1)
