"""Breakpoints tell the truth. Kernels are built but never run here; test_gpu_breakpoints.py runs them."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support.programs import PROGRAMS, mark

LOOP, SQUARE, PRINT = (mark("host.cpp", label) for label in ("loop", "square", "print"))


@pytest.fixture
def host(build):
    return build("host.cpp")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"condition": "i == 7"}, ["7"]),
        ({"hitCondition": "3"}, ["2"]),
        ({"hitCondition": ">= 9"}, ["8", "9"]),
        ({"hitCondition": "%2", "condition": "i > 4"}, ["6", "8"]),
    ],
)
def test_conditions_and_hit_counts(client, host, options, expected):
    client.launch((LOOP, options), PRINT, program=host).stopped()
    seen = []
    while client.line == LOOP.line:
        seen.append(client.value("i"))
        client.resume()
    assert seen == expected


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"condition": "j == 7"}, 'No symbol "j"'),
        ({"condition": "i =="}, "syntax error"),
        ({"condition": "i = 7"}, "write =="),
        ({"condition": "@blok(3)"}, "unknown selector"),
        ({"condition": "@block(a)"}, "whole numbers"),
        ({"hitCondition": "often"}, "hit count"),
        ({"logMessage": "i is {i"}, "not closed"),
    ],
)
def test_a_mistyped_breakpoint_is_reported(client, host, options, complaint):
    client.launch((LOOP, options), program=host)
    assert client.finish() == 10
    assert not client.breakpoint(1)["verified"]
    assert complaint in client.breakpoint(1)["message"]
    assert complaint in client.output("console")


def test_a_condition_that_fails_when_tried_stops_and_says_so(client, host):
    stop = client.launch((LOOP, {"condition": "*(int*)(long)i == 1"}), program=host).stopped()
    assert "Cannot access memory" in stop["text"]


def test_logpoints_do_not_disturb_steps(client, host):
    client.launch((SQUARE, {"logMessage": "{{n}}={n} {nope}"}), (LOOP, {"condition": "i == 2"}), program=host).stopped()
    assert client.resume("next")["reason"] == "step"
    assert (client.frame["name"], client.value("total")) == ("tour", "5")
    client.resume("stepOut")
    assert client.frame["name"] == "main"
    assert client.output("console").splitlines() == [
        f'{{n}}={n} <No symbol "nope" in current context.>' for n in range(10)
    ]


def test_a_breakpoint_moves_only_inside_its_function(client, host):
    comment, between = mark("host.cpp", "comment"), mark("host.cpp", "between")
    client.configure(program=host, args=["spin"])
    inside, outside = client.set_breakpoints(LOOP.path, comment.line, between.line)
    assert (inside["verified"], inside["line"]) == (True, LOOP.line)
    assert (outside["verified"], outside["line"]) == (False, between.line)
    client.go().wait_for_output("spinning")
    client.set_breakpoints(LOOP.path, between.line, {"line": mark("host.cpp", "work").line, "condition": "round > 5"})
    assert outside["id"] not in client.stopped()["hitBreakpointIds"]


def test_a_breakpoint_in_a_library_binds_when_it_loads(client, host, build):
    triple = mark("plugin.c", "triple")
    client.configure(program=host, args=["plugin", build("plugin.c", "-g", "-shared", "-fPIC")])
    (point,) = client.set_breakpoints(triple.path, {"line": triple.line, "condition": "n == 4"})
    assert (point["verified"], point["reason"]) == (False, "pending")
    client.go().stopped()
    assert client.value("result") == "12"
    assert client.breakpoint(point["id"])["verified"]


def test_sources_behind_a_symlink_or_a_map(connect, host, tmp_path):
    (tmp_path / "link").symlink_to(PROGRAMS)
    (tmp_path / "moved").mkdir()
    shutil.copy2(LOOP.path, tmp_path / "moved")
    for folder, config in (("link", {}), ("moved", {"sourceFileMap": {str(PROGRAMS): str(tmp_path / "moved")}})):
        path = str(tmp_path / folder / "host.cpp")
        client = connect().configure(program=host, **config)
        assert client.set_breakpoints(path, LOOP.line)[0]["verified"]
        client.go().stopped()
        assert client.frame["source"]["path"] == path
    (point,) = connect().configure(program=host).set_breakpoints(path, LOOP.line)
    assert not point["verified"]
    assert f'"sourceFileMap": {{"{PROGRAMS}": "{tmp_path / "moved"}"}}' in point["message"]


def test_a_source_newer_than_its_binary(connect, tmp_path):
    source = tmp_path / "a b'\"c.c"
    source.write_text("int main() {\n    return 3;\n}\n")
    subprocess.run(["gcc", "-g", source, "-o", tmp_path / "old one"], check=True)
    os.utime(tmp_path / "old one", (1e9, 1e9))
    client = connect().configure(program=str(tmp_path / "old one"))
    assert "is newer than old one" in client.set_breakpoints(source, 2)[0]["message"]
    client.go().stopped()
    assert client.frame["source"]["path"] == str(source)


def test_a_program_without_debug_information(connect, build):
    (point,) = connect().configure(program=build("host.cpp", "-O1")).set_breakpoints(LOOP.path, LOOP.line)
    assert "Rebuild with -g" in point["message"]


def test_data_breakpoints_and_throws(client, host, connect, gdb):
    client.launch(LOOP, program=host).stopped()
    client.set_breakpoints(LOOP.path)
    scope = client.scopes()["Locals"]
    client.children(scope)
    info = client.request("dataBreakpointInfo", variablesReference=scope["variablesReference"], name="total")
    assert client.request("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"]}])["breakpoints"][0]["verified"]
    assert client.resume()["text"] == (
        "The watched value changed from 0 to 1.\n"
        f"This stop is just after the write. The code before it is at host.cpp:{LOOP.line}."
    )
    thrower = connect(gdb).configure(program=host, args=["throw"])
    thrower.request("setExceptionBreakpoints", filters=["throw"])
    assert thrower.go().stopped()["reason"] == "exception"
    assert thrower.line == mark("host.cpp", "throw").line


def test_cuda_settings(client, host):
    settings = {
        "coalescing": False,
        "kernel_events": "application",
        "memcheck": True,
        "gpu_busy_check": False,
        "notify": "nobody",
    }
    client.launch(program=host, stopAtEntry=True, cuda=settings, miDebuggerArgs="--cuda-use-lockfile=0").stopped()
    assert "off" in client.console("show cuda coalescing")
    for warning in ('"memcheck": true', "no setting `cuda gpu_busy_check`", "`cuda.notify` was not set", "lock file"):
        assert warning in client.output("console")


def settled(client, point, text):
    """Reading the device code may outlast the response; an event follows then."""
    client.wait(lambda: text in client.breakpoint(point["id"]).get("message", "") or None, f"reason {text!r}")
    return client.breakpoint(point["id"])


@pytest.mark.parametrize(
    ("name", "flags", "label", "state", "reason"),
    [
        ("tour.cu", ("-g", "-G"), "call", "pending", "when the kernel is loaded"),
        ("tour.cu", ("-g", "-G"), "callee", "pending", "when the kernel is loaded"),
        ("tour.cu", ("-g",), "call", "failed", "built without -G"),
        ("tour.cu", ("-g",), "callee", "failed", "built without -G"),
        ("tour.cu", ("-O2",), "call", "failed", "built without -G"),
        ("tour.cu", ("-g", "-lineinfo"), "even", "pending", "stops work, variables don't"),
        ("causes.cu", ("-g", "-lineinfo"), "wasted", "failed", "optimized away"),
        ("causes.cuh", ("-g", "-G"), "template", "pending", "when the kernel is loaded"),
    ],
)
def test_a_kernel_breakpoint_stays_on_its_line_with_a_reason(client, build, name, flags, label, state, reason):
    where = mark(name, label)
    client.configure(program=build(name.removesuffix("h"), *flags))
    point = settled(client, client.set_breakpoints(where.path, where.line)[0], reason)
    assert (point["verified"], point["reason"], point["line"]) == (False, state, where.line)


def test_a_device_variables_placeholder_is_never_its_value(client, build):
    client.launch(program=build("tour.cu"), stopAtEntry=True).stopped()
    for text in ("kScale", "kScale[1] + 1", "visits"):
        assert "placeholder" in client.refusal("evaluate", expression=text, frameId=client.frame["id"])


def test_a_condition_with_a_call_is_tested_beside_a_logpoint(client, host):
    client.launch((PRINT, {"logMessage": "here"}), (PRINT, {"condition": "square(2) == 99"}), program=host)
    assert (client.finish(), client.output("console").splitlines()[0]) == (10, "here")


def test_a_path_with_a_nul_is_refused_while_running(connect, host):
    client = connect().launch(program=host, args=["spin"])
    (point,) = client.set_breakpoints("a\0b", 1)
    assert not point["verified"]
    assert "NUL character" in point["message"]
    assert list(client.threads()) == [1]


def test_a_breakpoint_in_many_libraries_stays_cheap(connect, build, tmp_path):
    """cuda-gdb repeats all locations at every load, and parsing them each time would take twice this limit."""
    copies = [str(shutil.copy(build("plugin.c", "-g", "-shared", "-fPIC"), tmp_path / f"{n}.so")) for n in range(250)]
    client = connect().configure(program=build("many_libraries.c"), args=copies)
    client.request("setFunctionBreakpoints", breakpoints=[{"name": "triple"}])

    def seconds():
        fields = Path(f"/proc/{client.process.pid}/stat").read_text().split()
        return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")

    before = seconds()
    assert client.go().finish() == 0
    assert (client.breakpoint(1)["verified"], seconds() - before < 2.5) == (True, True)
