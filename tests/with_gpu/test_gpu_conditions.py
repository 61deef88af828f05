"""Conditions and hit counts that run inside the kernel."""

import pytest
from support.client import eventually
from support.conditions import generated_conditions
from support.programs import BUILDS, mark

pytestmark = pytest.mark.gpu

BODY, READY, BORN = mark("wide.cu", "body"), mark("filters.cu", "ready"), mark("silent.cu", "born")
DEBUG_BUILDS = {name: flags for name, flags in BUILDS.items() if "-G" in flags}
SLOW = "can't run in the kernel"


@pytest.mark.parametrize("flags", DEBUG_BUILDS.values(), ids=DEBUG_BUILDS)
def test_one_thread_in_a_million(client, build, flags):
    stop = client.launch((BODY, {"condition": "i == 1024077"}), program=build("wide.cu", *flags)).stopped()
    assert (stop["reason"], stop["hitBreakpointIds"], client.line) == ("breakpoint", [1], BODY.line)
    assert (client.thread_name, client.value("x")) == ("(4000,0,0) (77,0,0) wide", "1024077")
    assert client.breakpoint(1)["verified"]
    client.resume("next")
    assert (client.line, client.value("i"), client.value("x")) == (BODY.line + 1, "1024077", "2048154")
    assert client.finish() == 0
    assert SLOW not in client.output()


@pytest.mark.parametrize(
    ("condition", "step"), [("isinf(top)", "500"), ("@grid(903) @block(3001)", "300"), ("isinf(x[i]) && t == 0", "500")]
)
def test_a_late_launch(client, build, condition, step):
    client.launch((BORN, {"condition": condition}), program=build("silent.cu"), args=["nan"]).stopped()
    assert (client.value("blockIdx.x"), client.value("step")) == ("3001", step)
    assert SLOW not in client.output()


def test_coordinates_and_hit_counts_need_no_variables(client, build):
    store = mark("silent.cu", "stray"), {"condition": "@block(7) @thread(9)", "hitCondition": "%250"}
    client.launch(store, program=build("silent.cu", *BUILDS["lineinfo"])).stopped()
    assert client.thread_name.startswith("(7,0,0) (9,0,0) accumulate")
    client.resume()
    assert client.finish() == 0
    assert len(client.events("stopped")) == 2


def logged(client, conditions, **config):
    """Returns the threads of the first launch in which each condition holds."""
    points = [
        (READY, {"condition": f"launch == 0 && ({text})", "logMessage": str(n)}) for n, text in enumerate(conditions)
    ]
    assert client.launch(*points, **config).finish() == 0
    return {
        text: sorted(entry[:2] for entry in client.gpu_log() if entry[2] == str(n)) for n, text in enumerate(conditions)
    }


@pytest.mark.alone
@pytest.mark.parametrize("seed", range(3))
def test_generated_conditions_agree_with_cuda_gdb(connect, gdb, build, seed):
    conditions, in_kernel = generated_conditions(seed, 30), connect(gdb)
    found = logged(in_kernel, conditions, program=build("filters.cu"))
    assert SLOW not in in_kernel.output()
    assert found == logged(connect(gdb), conditions, program=build("filters.cu"), instrument="never")


def test_members_references_and_a_register_that_the_compiler_misnames(connect, gdb, build):
    method = mark("filters.cu", "method"), {"condition": "point.weights[1] * factor == 37 && this->factor == 2"}
    client = connect(gdb).launch(method, program=build("filters.cu"))
    client.stopped()
    assert (client.thread_name, SLOW in client.output()) == ("(1,0,0) (5,0,0) mix", False)
    client = connect(gdb).launch((mark("stale.cu", "store"), {"condition": "i == 7"}), program=build("stale.cu"))
    client.stopped()
    assert client.thread_name == "(0,0,0) (7,0,0) pick"


@pytest.mark.parametrize(
    "condition", ["in[i * 100000000000L] == 1234", "sometimes[i] == 1234", "100 / (i - 50) == 1234"]
)
def test_a_condition_that_fails_harms_nothing(client, build, condition):
    """`sometimes` is freed between the launches."""
    stop = client.launch((READY, {"condition": condition}), program=build("filters.cu")).stopped()
    assert (stop["reason"], "failed in" in stop["text"]) == ("breakpoint", True)
    assert client.value("launch") == ("1" if "sometimes" in condition else "0")
    client.set_breakpoints(READY.path)
    assert client.finish() == 0


def test_a_condition_that_cannot_be_compiled_says_why(client, build):
    client.launch((READY, {"condition": "sizeof(p) == 20 && i == 40"}), program=build("filters.cu")).stopped()
    assert client.value("i") == "40"
    client.wait_for_output("because only cuda-gdb can evaluate `sizeof(p)`. Expect about 8 minutes")


def test_a_condition_that_is_changed_at_its_stop_misses_no_thread(client, build):
    client.launch((READY, {"condition": "i == 3"}), program=build("filters.cu")).stopped()
    (point,) = client.set_breakpoints(READY.path, {"line": READY.line, "condition": "i == 20"})
    assert "a restart makes it fast" in point["message"]
    client.resume()
    assert (client.value("i"), client.value("launch")) == ("20", "0")
    client.resume()
    assert (client.value("i"), client.value("launch")) == ("20", "1")


def test_a_condition_that_is_switched_off_and_on_stays_in_the_kernel(client, build):
    point = {"condition": "i == 7 && step % 100 == 0"}
    client.launch((BORN, point), program=build("silent.cu")).stopped()
    client.set_breakpoints(BORN.path)
    client.set_breakpoints(BORN.path, {"line": BORN.line, **point})
    client.resume()
    assert (client.value("step"), SLOW in client.output(), "-lineinfo" in client.output()) == ("100", False, False)


def test_a_plain_breakpoint_beside_a_compiled_one(client, build):
    client.launch(
        (READY, {"condition": "i == 3", "logMessage": "three"}),
        mark("filters.cu", "method"),
        program=build("filters.cu"),
    )
    client.stopped()
    assert client.frame["name"] == "Scaler::apply"


def test_the_program_runs_on_after_a_detach(client, build, tmp_path):
    point, result = (mark("loaders.cu", "divide"), {"condition": "threadIdx.x == 1"}), tmp_path / "result"
    client.launch(
        point,
        program=build("loaders.cu", "-g", "-G", "-lcuda"),
        args=["runtime", str(result)],
        checks=["nan", "writes"],
    )
    client.stopped()
    client.request("disconnect", terminateDebuggee=False)
    eventually(lambda: result.exists() and result.read_text() == "status 0, NaNs 1\n")


@pytest.mark.alone
def test_a_step_over_a_line_whose_condition_holds(client, build):
    before = mark("filters.cu", "before")
    client.launch(before, (READY, {"condition": "in[i] < 1000"}), program=build("filters.cu")).stopped()
    client.set_breakpoints(READY.path, {"line": READY.line, "condition": "in[i] < 1000"})
    client.resume("next")
    assert (client.resume("next")["reason"], client.line) == ("breakpoint", READY.line)
    client.set_breakpoints(READY.path)
    assert (client.resume("next")["reason"], client.line) == ("step", READY.line + 1)


def test_the_consoles_disable_and_enable(client, build):
    client.launch((BORN, {"condition": "i == 7 && step % 100 == 0"}), program=build("silent.cu")).stopped()
    client.console("disable 1")
    client.console(f"tbreak silent.cu:{mark('silent.cu', 'done').line}")
    client.console("enable 1")
    client.resume()
    assert client.value("step") == "100"
    client.console("disable 1")
    client.resume()
    assert (client.frame["name"], client.finish()) == ("main", 0)


def test_a_variable_that_only_another_branch_assigns(client, build):
    conditions = {"else": "x == 3", "returned": "y == 4", "loop": "z == 5 && j == 1"}
    points = [
        (mark("branches.cu", label), {"condition": text, "logMessage": label}) for label, text in conditions.items()
    ]
    assert client.launch(*points, program=build("branches.cu")).finish() == 0
    found = {text: thread for _, thread, text in client.gpu_log()}
    assert (found, SLOW in client.output()) == ({"else": "(3,0,0)", "returned": "(4,0,0)", "loop": "(5,0,0)"}, False)
