"""C++ objects in host frames, and the ways of showing them."""

import pytest
from support.programs import mark

CALL, END, TWICE, CHILD = (mark("classes.cpp", label) for label in ("call", "end", "twice", "child"))


@pytest.fixture
def stopped(client, build):
    client.launch(CALL, program=build("classes.cpp")).stopped()
    return client


def leaves(client, node, path=()):
    for name, child in client.children(node).items():
        if child["variablesReference"]:
            yield from leaves(client, child, (*path, name))
        else:
            yield ".".join((*path, name)), child


@pytest.mark.parametrize("name", ["derived", "pointer", "reference"])
def test_an_object_opens_as_its_real_class(stopped, name):
    found = dict(leaves(stopped, stopped.node("Locals", name)))
    wanted = {"Base.id": "1", "Other.w": "1.5", "Other.k": "7", "id": "9", "extra": "4"}
    assert {path: leaf["value"] for path, leaf in found.items()} == wanted
    assert {path: stopped.value(leaf["evaluateName"]) for path, leaf in found.items()} == wanted
    stopped.assign(stopped.node("Locals", name, "Base"), "id", "100")
    stopped.assign(stopped.node("Locals", name), "id", "200")
    assert [stopped.value(text) for text in ("pointer->id", "reference.id", "derived.id")] == ["100", "100", "200"]


def test_virtual_bases(stopped):
    found = {path: leaf["value"] for path, leaf in leaves(stopped, stopped.node("Locals", "diamond"))}
    assert found == {"Left.Root.v": "5", "Left.l": "6", "Right.Root.v": "5", "Right.r": "7", "d": "8"}
    assert "VTT" not in stopped.value("diamond")


def test_summaries(stopped):
    shown = stopped.values("Locals")
    assert (shown["plain"], shown["words"]) == ("{x = 1}", 'size 2 {"one", "two"}')
    assert "_M_impl" not in shown["rows"]
    assert stopped.values("Locals", "rows", "[1]") == {"[0]": "2", "[1]": "3"}
    assert stopped.value("numbers,2") == "{4, 5}"
    assert "no pointer" in stopped.refusal("evaluate", expression="n,2")
    assert stopped.console("p first@2").endswith("{1, 2}")
    assert "no frame 99" in stopped.refusal("evaluate", expression="@frame(99) $pc")


def test_pretty_printers(stopped):
    if "info pretty-printer" not in stopped.console("help info"):
        pytest.skip("this cuda-gdb has no Python")
    assert stopped.values("Locals", "flags") == {"[0]": "true", "[1]": "false"}
    assert stopped.value("table").startswith("std::map with 1 element")
    printer_works = "[1] = 2" in stopped.console("output table")
    assert next(iter(stopped.values("Locals", "table"))) == ("[1]" if printer_works else "_M_t")


def test_a_failing_printer_leaves_disabled_ones_disabled(stopped, tmp_path):
    if "info pretty-printer" not in stopped.console("help info"):
        pytest.skip("this cuda-gdb has no Python")
    (tmp_path / "broken.py").write_text(
        "class Broken:\n"
        "    def to_string(self): return 'point'\n"
        "    def children(self): raise RuntimeError('broken')\n"
        "gdb.pretty_printers.append(lambda value: Broken() if str(value.type) == 'Point3' else None)\n"
    )
    stopped.console(f"source {tmp_path}/broken.py")
    stopped.console("disable pretty-printer global builtin")
    assert stopped.values(stopped.watch("point"))["z"] == "2"
    listed = stopped.console("info pretty-printer").splitlines()
    assert [line.strip() for line in listed if "[disabled]" in line] == ["builtin [disabled]"]


def test_an_index_out_of_bounds_is_pointed_out(stopped):
    for text, warning in {
        "array[n + 2]": "index 3 is outside `array`, whose size is 3",
        "1 + numbers[-1]": "index -1 is outside `numbers`, whose size is 3",
        "rows[0][array[0]]": "index 1 is outside `rows[0]`, whose size is 1",
    }.items():
        assert stopped.value(text).endswith(f" ({warning})")
        assert stopped.value(text, "hover").endswith(f" ({warning})")
    sound = {"array[2]": "3", "rows[1][1]": "3", "n > 5 && array[7]": "false", "&array[3] - first": "3"}
    assert {text: stopped.value(text) for text in sound} == sound
    assert "outside" not in stopped.value("first[3]")
    assert "no GPU register" in stopped.refusal("evaluate", expression="$R4")


def test_references_and_inherited_members_can_be_watched(stopped):
    for path, name, target in ((("point", "Point"), "x", "point.x"), ((), "alias", "n")):
        stopped.children(parent := stopped.node("Locals", *path))
        info = stopped.request("dataBreakpointInfo", variablesReference=parent["variablesReference"], name=name)
        assert info["dataId"] == f"*(int*){stopped.value(f'&{target}')}"


def test_a_logpoint_shows_what_a_watch_shows(client, build):
    message = "{first,2} {first@2} {alias} {numbers[2],x} {numbers} {nope}"
    assert client.launch((CALL, {"logMessage": message}), program=build("classes.cpp")).finish() == 0
    assert '{1, 2} {1, 2} 1 0x6 size 3 {4, 5, 6} <No symbol "nope"' in client.output()


@pytest.mark.parametrize("options", [{"logMessage": "passing"}, {"hitCondition": "5"}])
def test_stepping_over_a_breakpoint_that_does_not_stop(client, build, options):
    client.launch(CALL, (TWICE, options), program=build("classes.cpp")).stopped()
    assert (client.resume("next")["reason"], client.line) == ("step", END.line)


def test_a_temporary_breakpoint_stops(stopped):
    stopped.console("tbreak twice")
    assert (stopped.resume()["reason"], stopped.line) == ("breakpoint", TWICE.line)


def test_a_forked_child_is_named_as_a_cause(client, build):
    assert client.launch(CHILD, program=build("classes.cpp"), args=["fork"]).finish() == 0
    assert "child processes run without breakpoints" in client.output()


def test_the_programs_own_interrupt_can_be_delivered(client, build):
    client.launch(program=build("classes.cpp"), args=["interrupt"]).stopped()
    assert "`signal SIGINT`" in client.output()
    client.console("signal SIGINT")
    assert client.event("exited")["exitCode"] == 21


def test_a_crash_ends_a_run_without_debugging(client, build):
    assert client.launch(program=build("classes.cpp"), args=["crash"], noDebug=True).finish() == 139
