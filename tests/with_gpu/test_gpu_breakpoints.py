"""Live kernels: binding, conditions, logpoints, and the reasons for a miss."""

import time

import anyio
import pytest
from support.programs import mark

from cuda_dap.doctor.tools import debugger_version

pytestmark = pytest.mark.gpu

ROUND, BODY, CALL = mark("causes.cu", "round"), mark("wide.cu", "body"), mark("tour.cu", "call")


def test_a_logpoint_reports_every_thread_once_for_each_pass(client, build):
    points = (
        (ROUND, {"logMessage": "round {round}"}),
        (mark("causes.cu", "even"), {"logMessage": "even {threadIdx.x % 2}"}),
    )
    assert client.launch(*points, program=build("causes.cu")).finish() == 0
    threads = [(f"({block},0,0)", f"({thread},0,0)") for block in range(2) for thread in range(48)]
    expected = [(*thread, f"round {n}") for thread in threads for n in range(3)]
    assert sorted(client.gpu_log()) == sorted(expected + [(*thread, "even 0") for thread in threads[::2]])


def test_a_logpoint_with_a_condition_and_one_at_its_cap(client, build, connect, gdb):
    client.launch((CALL, {"logMessage": "{i}", "condition": "i % 50 == 0"}), program=build("tour.cu")).finish()
    assert sorted(int(text) for *_, text in client.gpu_log()) == [0, 50, 100, 150, 200, 250]
    rich = connect(gdb)
    rich.launch((CALL, {"logMessage": "{in,2} {i,x}", "condition": "i == 100"}), program=build("tour.cu")).finish()
    assert [text for *_, text in rich.gpu_log()] == ["{0, 1} 0x64"]
    capped = connect(gdb).launch((BODY, {"logMessage": "{i}"}), program=build("wide.cu"))
    assert (capped.finish(), len(capped.gpu_log())) == (0, 1000)
    assert "its cap" in capped.output("console")


@pytest.mark.alone
def test_every_thread_of_a_large_grid_is_counted(client, build):
    client.launch((BODY, {"hitCondition": str(4096 * 256)}), program=build("wide.cu")).stopped()
    assert client.finish() == 0
    assert len(client.events("stopped")) == 1


@pytest.mark.alone
@pytest.mark.parametrize("condition", ["@block(4000) @thread(77)", "blockIdx.x == 4000 && i % 256 == 77"])
def test_going_to_one_thread(connect, gdb, build, condition):
    client = connect(gdb, supportsProgressReporting=True)
    client.launch((BODY, {"condition": condition}), program=build("wide.cu"), instrument="never").stopped()
    assert (client.thread_name, client.value("i")) == ("(4000,0,0) (77,0,0) wide", "1024077")
    assert client.events("progressStart")


def test_conditions_and_hit_counts_in_a_loop(client, build):
    client.launch(
        (ROUND, {"condition": "@blockIdx(1,0,0) @threadIdx(40,0,0)", "hitCondition": "3"}), program=build("causes.cu")
    )
    client.stopped()
    assert (client.thread_name, client.value("round")) == ("(1,0,0) (40,0,0) loop", "2")
    client.set_breakpoints(ROUND.path, {"line": mark("causes.cu", "store").line, "condition": "wasted == 7 * 33"})
    client.resume()
    assert client.value("threadIdx.x") == "33"


@pytest.mark.parametrize("condition", ["@block(1,1) @thread(5,2)", "i == 229"])
def test_a_thread_that_stands_at_the_breakpoint_already_is_not_missed(client, build, condition):
    client.launch(CALL, program=build("tour.cu")).stopped()
    client.set_breakpoints(CALL.path, {"line": CALL.line, "condition": condition})
    assert client.resume()["reason"] == "breakpoint"
    assert client.value("i") == "229"
    assert client.finish() == 0


@pytest.mark.parametrize("condition", ["j == 3", "@thread(3) j == 3"])
def test_a_mistyped_condition_is_reported(client, build, condition):
    client.launch((CALL, {"condition": condition}), program=build("tour.cu")).wait_for_output('No symbol "j"')


def test_pause_reaches_a_debugger_that_is_testing_a_condition(client, build):
    client.launch((BODY, {"condition": "i == -1"}), program=build("wide.cu"), instrument="never")
    client.wait_for_output("Looking for a matching GPU thread")
    start = time.monotonic()
    client.request("pause", threadId=1)
    assert client.stopped()["reason"] == "pause"
    print(f"paused after {time.monotonic() - start:.2f} s")
    client.request("continue", threadId=client.thread)
    start = time.monotonic()
    client.request("disconnect")
    assert time.monotonic() - start < 2


def test_templates_in_headers_device_functions_and_function_breakpoints(client, build, connect, gdb):
    client.launch(mark("causes.cuh", "template"), program=build("causes.cu")).stopped()
    assert (client.frame["name"], client.value("value")) == ("fill<int>", "5")
    client.resume()
    assert (client.frame["name"], client.value("value")) == ("fill<float>", "2.5")
    other = connect(gdb).configure(program=build("tour.cu"))
    other.request("setFunctionBreakpoints", breakpoints=[{"name": "tour"}])
    other.set_breakpoints(CALL.path, mark("tour.cu", "callee").line, 20, 40)
    assert other.go().stopped()["reason"] == "function breakpoint"
    other.request("setFunctionBreakpoints", breakpoints=[])
    other.resume()
    assert (other.frame["name"], other.line) == ("weigh", 18)
    assert [other.breakpoint(id)["verified"] for id in (2, 3, 4)] == [True, False, False]


def test_a_kernel_in_a_library(client, build):
    library = build("late.cu", "-g", "-G", "-shared", "-Xcompiler=-fPIC")
    point = mark("late.cu", "kernel"), {"condition": "value == 7"}
    client.launch(point, program=build("host.cpp"), args=["plugin", library]).stopped()
    assert (client.frame["name"], client.breakpoint(1)["verified"]) == ("store", True)


def test_a_lineinfo_build_stops_and_says_what_it_lacks(client, build):
    client.launch(CALL, program=build("tour.cu", "-g", "-lineinfo")).stopped()
    assert [(frame["name"], frame["line"]) for frame in client.stack()] == [("weigh [inlined]", 16), ("tour", 30)]
    assert "variables don't" in client.breakpoint(1)["message"]


@pytest.mark.parametrize(
    ("flags", "args", "label", "reason"),
    [
        ((), [], "unused", "never launched"),
        (("-g",), [], "round", "built without -G"),
        (("-g", "-lineinfo"), [], "wasted", "optimized away"),
        (("-g", "-G", "-arch=sm_120"), [], "round", "can't run. Add -arch=sm_"),
    ],
)
def test_a_miss_names_its_cause(client, build, flags, args, label, reason):
    client.launch(mark("causes.cu", label), program=build("causes.cu", *flags), args=args).finish()
    assert not client.events("stopped")
    assert reason in client.output("console").partition("The breakpoint at")[2]


def test_a_miss_names_the_error_of_a_failed_launch(client, build, gdb):
    client.launch(mark("causes.cu", "hungry"), program=build("causes.cu"), args=["hungry"]).finish()
    assert not client.events("stopped")
    explanation = client.output("console").partition("The breakpoint at")[2]
    # From 13.2 the error comes from the driver's log, which has its own name for it.
    uses_drivers_log = anyio.run(debugger_version, gdb) >= (13, 2)
    error = "CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES" if uses_drivers_log else "cudaErrorLaunchOutOfResources"
    assert error in explanation
    assert "-G needs more registers" in explanation


def test_a_miss_names_a_launch_whose_block_is_too_large(client, build):
    client.launch(mark("faults.cu", "assert"), program=build("faults.cu"), args=["api"]).finish()
    explanation = client.output("console").partition("The breakpoint at")[2]
    assert "A kernel launch failed" in explanation
    assert "invalid" in explanation.lower()


@pytest.mark.parametrize("choice", ["ignore", "hide"])
def test_an_api_error_is_told_unless_it_is_hidden(client, build, choice):
    client.launch(program=build("faults.cu"), args=["api"], onAPIError=choice).finish()
    assert ("error" in client.output("console")) == (choice == "ignore")


def test_an_api_error_stops_in_the_callers_frame(client, build):
    stop = client.launch(program=build("faults.cu"), args=["api"], onAPIError="stop").stopped()
    assert "cudaErrorInvalid" in stop["text"]
    assert (client.frame["name"], client.line) == ("main", mark("faults.cu", "api").line)
