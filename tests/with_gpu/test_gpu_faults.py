"""Live faults."""

import pytest
from support.programs import mark

pytestmark = pytest.mark.gpu

OPTIMISED = ("-O3", "-lineinfo")


@pytest.mark.parametrize(
    ("name", "flags", "label", "thread"),
    [
        ("faults.cu", (), "address", "(2,0,0) (37,0,0)"),
        ("faults.cu", (), "misaligned", "(0,0,0) (9,0,0)"),
        ("faults.cu", (), "shared", "(0,0,0) (40,0,0)"),
        ("faults.cu", (), "assert", "(1,0,0) (6,0,0)"),
        ("faults.cu", OPTIMISED, "shared", "(0,0,0) (40,0,0)"),
        ("faults.cu", OPTIMISED, "assert", "(1,0,0) (6,0,0)"),
        ("tour.cu", (), "trap", "(0,1,0) (5,0,0)"),
        ("crashes.cu", OPTIMISED, "load", "(1,0,0) (11,0,0)"),
        ("crashes.cu", OPTIMISED, "chase", None),
    ],
)
def test_a_fault_stops_on_its_line_in_its_thread(client, build, name, flags, label, thread):
    stop = client.launch(program=build(name, *flags), args=[label]).stopped()
    explanation = client.request("exceptionInfo", threadId=client.thread)["description"]
    assert (stop["reason"], client.line) == ("exception", mark(name, label).line), explanation
    assert ("Only the warp is known" in explanation) == (thread is None), explanation
    assert client.thread_name.startswith(thread or "(0,0,0) (0,0,0) chase")  # A known warp shows its first lane.


def test_the_whole_inlined_chain_at_a_fault(client, build):
    client.launch(program=build("crashes.cu", *OPTIMISED), args=["inlined"]).stopped()
    assert [frame["line"] for frame in client.stack()] == [
        mark("crashes.cu", m).line for m in ("put", "scatter", "inlined")
    ]
    assert client.stack()[0]["name"] == "put [inlined]"


def test_memcheck_opens_the_exact_thread(client, build):
    client.launch(program=build("crashes.cu"), args=["chase"], memcheck=True).stopped()
    assert (client.thread_name, client.line) == ("(0,0,0) (11,0,0) chase", mark("crashes.cu", "chase").line)
    assert "out of bounds" in client.request("exceptionInfo", threadId=client.thread)["description"]


def test_memcheck_lets_a_correct_program_end(client, build):
    assert client.launch(program=build("tour.cu"), memcheck=True).finish() == 0
    assert "out[5]=15" in client.output("stdout")


@pytest.mark.parametrize("kind", ["address", "assert"])
def test_without_debugging_a_fault_is_told_and_the_program_goes_on(client, build, kind):
    client.launch(program=build("faults.cu"), args=[kind], noDebug=True).event("terminated")
    assert (client.events("stopped"), client.output("stderr").count(" in kernel ")) == ([], 1)
