"""Checks in kernels that come from libraries and from Python's frameworks."""

import subprocess
import sys

import pytest
from support.programs import mark, python_program

pytestmark = pytest.mark.gpu


def test_a_condition_in_a_library_that_is_loaded_late(client, build):
    library = build("late.cu", "-g", "-G", "-shared", "-Xcompiler=-fPIC")
    point = mark("late.cu", "kernel"), {"condition": "value == 7", "hitCondition": "1"}
    client.launch(point, program=build("host.cpp"), args=["plugin", library]).stopped()
    assert "Rewrote late.cu (1 kernel) to check for 1 breakpoint condition." in client.output()
    assert (client.frame["name"], client.finish()) == ("store", 0)


def test_a_hit_count_runs_on_through_two_modules(client, build):
    """Each module has the line, and 32 threads come to it in each."""
    program = build("two_modules.cu", "-g", "-G", mark("second_module.cu", "launch").path)
    client.launch((mark("two_modules.cuh", "store"), {"hitCondition": "%24"}), program=program).stopped()
    first = client.value("value")
    client.resume()
    assert (first, client.value("value"), client.finish()) == ("1", "2", 0)
    assert "-lineinfo only" not in client.output()
    assert "can't run in the kernel" not in client.output()


def test_triton(client):
    stop = client.launch(checks=["nan"], **python_program("triton_nan.py", "triton")).stopped()
    assert (client.line, client.thread_name[:8]) == (mark("triton_nan.py", "born").line, "(41,0,0)")
    assert "`-inf - -inf`" in stop["text"]
    assert (client.finish(), "NaNs: 128" in client.output("stdout")) == (0, True)


def test_tritons_last_bad_store_is_not_lost(client):
    stop = client.launch(**python_program("triton_overflow.py", "triton")).stopped()
    assert "Illegal Address at triton_overflow.py:11" in stop["text"]


@pytest.mark.parametrize(("mode", "framework"), [("numba", "numba"), ("cupy", "cupy"), ("compile", "torch")])
def test_other_frameworks(client, mode, framework):
    stop = client.launch(checks=["nan"], args=[mode], **python_program("frameworks_nan.py", framework)).stopped(120)
    assert "`0 / 0` in float" in stop["text"]
    if mode == "numba":
        assert (client.line, client.thread_name[:15]) == (mark("frameworks_nan.py", "numba").line, "(1,0,0) (6,0,0)")
    assert (client.finish(), "NaNs: 1" in client.output("stdout")) == (0, True)


def test_a_condition_in_a_numba_kernel(client):
    point = mark("numba_scale.py", "store"), {"condition": "i == 69"}
    client.launch(point, **python_program("numba_scale.py", "numba")).stopped()
    assert (client.thread_name[:15], client.value("value")) == ("(1,0,0) (5,0,0)", "207")
    assert "can't run in the kernel" not in client.output()


def test_a_condition_in_a_pytorch_extension(client, tmp_path):
    config = python_program("torch_extension.py", "torch")
    subprocess.run([sys.executable, config["program"], tmp_path], check=True)
    point = mark("torch_extension.cu", "store"), {"condition": "value == 50"}
    client.launch(point, args=[str(tmp_path)], checks=["nan"], **config).stopped()
    assert (client.value("threadIdx.x"), client.finish()) == ("40", 0)
    assert "Checked 1 kernel for NaNs, and found none. Not checked:" in client.output()
    assert "can't run in the kernel" not in client.output()


@pytest.mark.parametrize(
    ("loader", "form"),
    [("data", "-ptx"), ("data", "-cubin"), ("data", "-fatbin"), ("file", "-cubin"), ("library", "-fatbin")],
)
def test_every_loader_of_the_driver(client, build, tmp_path, loader, form):
    image = build("loaders.cu", "-lineinfo", "-arch=sm_90", form)
    args = [loader, str(tmp_path / "result"), image]
    client.launch(program=build("loaders.cu", "-g", "-G", "-lcuda"), args=args, checks=["nan"]).stopped()
    assert (client.line, client.finish()) == (mark("loaders.cu", "divide").line, 0)
    assert (tmp_path / "result").read_text() == "status 0, NaNs 1\n"


def test_relocatable_code_runs_and_is_named(client, build):
    program = build("two_modules.cu", "-g", "-G", "-rdc=true", mark("second_module.cu", "launch").path)
    client.launch((mark("two_modules.cuh", "store"), {"condition": "value == 2"}), program=program, checks=["nan"])
    client.stopped()
    assert (client.value("value"), client.finish()) == ("2", 0)
    assert "Build it without -rdc" in client.output()


@pytest.mark.alone
def test_an_assert_is_not_lost_while_the_next_module_loads(client, build):
    program = build("assert_at_load.cu", "-g", "-G", mark("second_module.cu", "launch").path)
    assert client.launch(program=program).stopped()["description"] == "Warp Assert"
    assert client.line == mark("assert_at_load.cu", "assert").line
