"""An expression's calls and assignments run exactly once, whether or not its syntax shows them."""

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
