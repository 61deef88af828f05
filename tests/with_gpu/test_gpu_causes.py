"""The true cause of each kind of crash and hang, live."""

import sys
import time

import pytest
from support.bugs import FAULTS, HANGS, OPTIMISED
from support.programs import PROGRAMS, mark, python_program, triage

pytestmark = pytest.mark.gpu


def explanation(client):
    return client.request("exceptionInfo", threadId=client.thread)["description"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_has_its_own_cause(client, build, name):
    bug = FAULTS[name]
    client.launch(program=build(bug.source, *bug.flags), args=bug.argument).stopped()
    bug.check_fault(client)


@pytest.mark.parametrize("name", HANGS)
def test_a_hang_says_what_each_group_waits_for(client, build, name):
    bug = HANGS[name]
    client.launch(program=build(bug.source, *bug.flags), args=bug.argument).wait_for_output("launched")
    time.sleep(1)  # The launch has returned, but the threads have yet to reach the places where they wait.
    client.request("pause", threadId=1)
    client.stopped()
    bug.check_hang(client.output("console"))


def test_an_mbarrier_is_named_wherever_in_its_loop_a_pause_lands(client, build):
    bug = HANGS["mbarrier_hang"]
    client.launch(program=build(bug.source, *bug.flags), args=bug.argument).wait_for_output("launched")
    time.sleep(1)
    for _ in range(12):
        told = len(client.output("console"))
        client.request("pause", threadId=1)
        client.stopped()
        bug.check_hang(client.output("console")[told:])
        client.request("continue", threadId=client.thread)
        time.sleep(0.1)


def test_too_little_dynamic_shared_memory(client, build):
    client.launch(program=build("reported.cu", *OPTIMISED), args=["dynamic"]).stopped()
    assert client.line == mark("reported.cu", "dynamic").line
    assert "the number of bytes that the launch asks for" in explanation(client)


def test_an_asserts_message_is_shown_although_pytest_captures_it(client):
    config = python_program("pytest_embedding.py", "torch")
    arguments = ["-q", "-p", "no:cacheprovider", "--noconftest", config["program"]]
    client.launch(module="pytest", python=sys.executable, args=arguments, cwd=str(PROGRAMS)).stopped(150)
    assert "the assertion `srcIndex < srcSelectDimSize` failed at Indexing.cu:" in explanation(client)


def test_an_assert_of_torch_compile(client):
    client.launch(**python_program("compiled_assert.py", "torch")).stopped(170)
    assert "index out of bounds" in explanation(client)
    with open(client.frame["source"]["path"]) as generated:
        assert "device_assert" in generated.read().splitlines()[client.line - 1]


def test_a_dump_that_the_driver_truncates_is_saved_without_memory(client, build, tmp_path):
    client.launch(mark("tail.cu", "device"), program=build("tail.cu")).stopped()
    assert "without memory" in client.console(f"save-dump {tmp_path}/tail.nvcudmp")
    assert triage(tmp_path / "tail.nvcudmp")["processes"][0]["groups"][0]["line"] == mark("tail.cu", "device").line
