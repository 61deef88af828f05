"""Live kernels launched from Python. Each test needs its framework."""

import os
import re
import subprocess
import sys

import pytest
from support.programs import PROGRAMS, cli, mark, python_program

pytestmark = pytest.mark.gpu


def stop_in_kernel(client):
    """A launch returns at once, so Python may reach its next line first."""
    while client.resume() and client.thread_name.startswith("Python"):
        pass


def python_stack(client):
    return client.stack(next(id for id, name in client.threads().items() if name == "Python MainThread"))


def test_numba(client):
    launch, store = mark("numba_scale.py", "launch"), mark("numba_scale.py", "store")
    done = mark("numba_scale.py", "done")
    client.launch(launch, store, done, **python_program("numba_scale.py", "numba")).stopped()
    assert (client.thread_name, client.value("data.shape")) == ("Python MainThread", "(128,)")
    stop_in_kernel(client)
    assert (client.frame["name"], client.line, client.breakpoint(2)["verified"]) == ("scale", store.line, True)
    assert python_stack(client)[-1]["source"]["path"] == launch.path
    client.focus("cuda block 1 thread 5")
    assert client.thread_name.startswith("(1,0,0) (5,0,0) scale")
    values = client.values("Locals")
    assert (values["i"], values["value"]) == ("69", "207")
    assert values["factor"] == "3"  # cuda-gdb says 0.
    assert values["data"] == "float32[128] {0, 1, 2, 3, 4, 5, 6, 7, …}"
    assert client.values("Locals", "data", "[100..127]")["[100]"] == client.value("data[100]") == "100"
    client.set_breakpoints(store.path, done.line)
    client.resume()
    assert client.thread_name == "Python MainThread"
    assert client.finish() == 0
    assert "data[5] = 15.0" in client.output("stdout")
    assert "error detected" not in client.output("console")


def test_triton(client):
    launch, store = mark("triton_add.py", "launch"), mark("triton_add.py", "store")
    client.launch(launch, (store, {"condition": "@block(2)"}), **python_program("triton_add.py", "triton")).stopped()
    stop_in_kernel(client)
    assert (client.frame["name"], client.line) == ("add", store.line)
    assert client.thread_name.startswith("(2,0,0)")
    assert "Triton emits no variables" in client.values("Locals")["(no variables)"]
    assert client.value("x_ptr[300]").startswith("300 (")
    assert re.fullmatch(r"0x[0-9a-f]{8} \(.+\)", client.values("Registers", "General")["R0"])
    client.set_breakpoints(store.path)
    assert client.finish() == 0
    assert "error detected" not in client.output("console")


def test_cupy(client):
    client.configure(**python_program("cupy_raw.py", "cupy"))
    client.set_breakpoints(PROGRAMS / "cupy_raw.py", mark("cupy_raw.py", "launch").line)
    client.request("setFunctionBreakpoints", breakpoints=[{"name": "twice", "condition": "threadIdx.x + 1 == 6"}])
    client.go().stopped()
    stop_in_kernel(client)
    with open(client.frame["source"]["path"]) as source:
        assert "int i = blockIdx.x" in source.read().splitlines()[client.line - 1]
    client.request("setFunctionBreakpoints", breakpoints=[])
    assert client.set_breakpoints(client.frame["source"]["path"], client.line + 2)[0]["verified"]
    client.resume()
    assert client.value("value == 2 * i") == "true"


def test_a_pytorch_extension(client, tmp_path):
    host, store = mark("torch_extension.cu", "host"), mark("torch_extension.cu", "store")
    config = python_program("torch_extension.py", "torch")
    subprocess.run([sys.executable, config["program"], tmp_path], check=True)
    client.launch(mark("torch_extension.py", "launch"), host, store, args=[str(tmp_path)], **config).stopped()
    client.resume()
    assert (client.line, client.value("data[5]")) == (host.line, "5")
    stop_in_kernel(client)
    first = int(client.value("threadIdx.x")) // 32 * 32  # Either warp may arrive first.
    assert (client.line, client.value("$lanes(value)")) == (store.line, f"{first + 10}..{first + 41}")


def test_a_pytorch_assert_lands_on_its_kernel(client, tmp_path):
    config = python_program("torch_index.py", "torch")
    stop = client.launch(**config).stopped()
    assert stop["description"] == "Warp Assert"
    assert "vectorized_gather_kernel" in stop["text"]
    assert python_stack(client)[-1]["line"] == mark("torch_index.py", "index").line
    dumping = {"CUDA_ENABLE_COREDUMP_ON_EXCEPTION": "1", "CUDA_COREDUMP_FILE": str(tmp_path / "dump")}
    subprocess.run([sys.executable, config["program"]], env={**os.environ, **dumping}, capture_output=True)
    report = cli("triage", tmp_path / "dump").stdout
    print(stop["text"], client.stack(), report)
    assert "Warp Assert" in report


def test_pausing_a_hung_program_shows_the_gpu(client):
    client.launch(**python_program("cupy_hang.py", "cupy")).wait_for_output("launched")
    client.request("pause", threadId=next(iter(client.threads())))
    client.stopped()
    assert " spin" in client.thread_name
    assert python_stack(client)[-1]["line"] == mark("cupy_hang.py", "wait").line
