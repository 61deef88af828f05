"""compute-sanitizer on programs that use no GPU."""

import os
import shutil

import anyio
import pytest
from support.client import eventually, is_alive

from cuda_dap.system.installer import install_sanitizer
from cuda_dap.system.toolchain import find_tool


@pytest.fixture
def sanitizer_in_path():
    """The folder of a real compute-sanitizer comes first in this PATH. Without a GPU it runs, but checks nothing."""
    sanitizer = find_tool("compute-sanitizer") or anyio.run(install_sanitizer)
    return {"PATH": f"{os.path.dirname(sanitizer)}:{os.environ['PATH']}"}


@pytest.mark.parametrize("arguments", [[], ["--no-such-option"]])
def test_a_run_that_checked_nothing_is_not_called_clean(connect, sanitizer_in_path, arguments):
    client = connect(env=sanitizer_in_path)
    client.launch(program=shutil.which("true"), checks=["race"], sanitizerArgs=arguments).finish()
    assert "compute-sanitizer: nothing was checked." in client.output("console")
    assert "can't see" not in client.output("console")


def test_a_run_under_the_sanitizer_ends_with_the_session(connect, tmp_path):
    """A script stands in for a long run, since the real tool may end a program at once where there is no driver."""
    (tmp_path / "compute-sanitizer").write_text("#!/bin/sh\nsleep 60 &\necho pid=$!\nwait\n")
    (tmp_path / "compute-sanitizer").chmod(0o755)
    (tmp_path / "cuda-gdb").write_text(f'#!/bin/sh\nexec {os.environ["CUDA_DAP_GDB"]} "$@"\n')
    (tmp_path / "cuda-gdb").chmod(0o755)
    client = connect(str(tmp_path / "cuda-gdb"))
    client.launch(program=shutil.which("true"), checks=["memory"]).wait_for_output("pid=")
    assert "can't be paused" in client.refusal("pause", threadId=1)
    client.request("disconnect")
    eventually(lambda: not is_alive(int(client.output("stdout").partition("pid=")[2])))


def test_sanitizer_arguments_that_cannot_work_say_so(connect, build):
    program = build("host.cpp")
    assert "`checks` picks the tool" in connect().refusal(
        "launch", program=program, memcheck=True, sanitizerArgs="--tool x"
    )
    client = connect().launch(program=shutil.which("true"), sanitizerArgs=["--padding", 32])
    assert "`sanitizerArgs` has no effect" in client.output("console")
