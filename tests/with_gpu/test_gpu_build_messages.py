"""What is said of a build is true of it."""

import subprocess
from pathlib import Path

import pytest
from support.programs import PROGRAMS, mark

from cuda_dap.system.toolchain import find_tool

pytestmark = pytest.mark.gpu


def all_said(client):
    return client.output("console", "important") + str(client.events("breakpoint"))


def test_a_kernel_in_a_header_is_known_to_have_variables(client, build):
    client.launch(mark("header_kernel.cuh", "store"), program=build("header_kernel.cu")).stopped()
    assert client.value("next") == "3"
    client.resume()
    assert client.value("next") == "7"
    assert client.finish() == 0
    assert "lineinfo" not in all_said(client)


def test_unnamed_nvrtc_programs_each_keep_their_source(client, tmp_path):
    program = tmp_path / "jit"
    subprocess.run([find_tool("nvcc"), "-g", PROGRAMS / "jit.cpp", "-lnvrtc", "-o", program], check=True)
    client.configure(program=str(program))
    client.request("setFunctionBreakpoints", breakpoints=[{"name": "fill"}])
    client.go().stopped()
    first = client.frame["source"]["path"]
    assert "void fill" in Path(first).read_text()
    client.set_breakpoints(first, 4)
    assert (client.resume()["reason"], client.line) == ("breakpoint", 4)
    client.set_breakpoints(first)
    assert client.resume()["reason"] == "exception"
    assert Path(client.frame["source"]["path"]).read_text().splitlines()[client.line - 1].strip() == "*where = t;"
    assert client.thread_name.startswith("(0,0,0) (13,0,0) poke")
    assert [words for words in ("no debug information", "Rebuild", "lineinfo") if words in all_said(client)] == []


def test_a_failed_launch_is_not_put_down_to_a_fork(client, build):
    assert client.launch(mark("registers.cu", "store"), program=build("registers.cu")).finish() == 0
    assert "-G needs more registers" in all_said(client)
    assert "forked" not in all_said(client)


def test_the_drivers_helper_is_no_fork_of_the_program(client, build):
    assert client.launch(mark("hazards.cu", "uninit"), program=build("hazards.cu")).finish() == 0
    assert "was never hit" in all_said(client)
    assert "forked" not in all_said(client)
