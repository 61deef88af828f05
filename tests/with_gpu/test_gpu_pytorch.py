"""PyTorch programs and their workers, with live kernels."""

import sys

import pytest
from support import pytorch
from support.programs import mark, python_program

pytestmark = pytest.mark.gpu

STORE = mark("worker_kernel.cu", "store")


@pytest.fixture
def worker(build):
    library = build("worker_kernel.cu", "-g", "-G", "-shared", "-Xcompiler=-fPIC")
    return lambda mode: {"program": mark("workers.py", "work").path, "python": sys.executable, "args": [mode, library]}


@pytest.mark.parametrize("check", pytorch.CHECKS, ids=lambda check: check.__name__)
def test_on_the_gpu(client, tmp_path, check):
    check(client, "cuda:0", tmp_path)


@pytest.mark.parametrize("mode", ["fork", "spawn"])
def test_a_workers_kernel_breakpoint_and_fault(family, worker, mode):
    _, next_child = family(STORE, **worker(mode))
    child = next_child()
    child.stopped()
    assert (child.frame["name"], child.line, child.value("number")) == ("fill", STORE.line, "2")
    child.set_breakpoints(STORE.path)
    assert f"Illegal Address at worker_kernel.cu:{STORE.line}" in child.resume()["text"]
    assert child.thread_name.startswith("(0,0,0) (5,0,0)")


def test_a_workers_fault_without_child_sessions(client, worker):
    stop = client.launch(subProcess=True, **worker("spawn")).stopped()
    assert f"Illegal Address at worker_kernel.cu:{STORE.line}" in stop["text"]


@pytest.mark.parametrize("args", [[], ["ask"]])
def test_a_worker_gets_a_session_when_pytorch_starts_cuda(family, args):
    parent, next_child = family(args=args, **python_program("torch_worker.py", "torch"))
    assert next_child().stopped()["description"] == "Warp Assert"
    assert len([message for message in parent.messages if message["type"] == "request"]) == 1


def test_a_data_loaders_worker_after_cuda_has_started(family):
    item = mark("torch_loader.py", "item")
    _, next_child = family(item, args=["cuda"], **python_program("torch_loader.py", "torch"))
    child = next_child()
    child.stopped()
    assert (child.line, "only its Python code is debugged" in child.output("console")) == (item.line, True)


@pytest.mark.parametrize("blocking", [False, True])
def test_a_fault_names_its_launching_line_or_the_setting_that_will(client, blocking):
    environment = {"CUDA_LAUNCH_BLOCKING": "1" if blocking else None}
    client.launch(env=environment, **python_program("torch_bad_label.py", "torch")).stopped()
    text = client.request("exceptionInfo", threadId=client.thread)["description"]
    named = f"launched from torch_bad_label.py:{mark('torch_bad_label.py', 'loss').line}."
    assert (named in text, "CUDA_LAUNCH_BLOCKING" in text) == (blocking, not blocking)
    python = client.stack(next(id for id, name in client.threads().items() if name == "Python MainThread"))
    train = next(frame for frame in python if frame["name"] == "train")
    assert client.values("Locals", frame=train)["labels"].startswith("int64[256] on cuda:0 (")


def test_the_launching_line_under_pytest(client):
    config, lookup = python_program("pytest_embedding.py", "torch"), mark("pytest_embedding.py", "lookup")
    arguments = ["-q", "--noconftest", "-p", "no:cacheprovider", config.pop("program")]
    client.launch(module="pytest", args=arguments, env={"CUDA_LAUNCH_BLOCKING": "1"}, **config).stopped()
    client.wait_for_output(f"launched from pytest_embedding.py:{lookup.line}.")


def test_a_cupy_array(client):
    client.launch(mark("cupy_raw.py", "launch"), **python_program("cupy_raw.py", "cupy")).stopped()
    shown = client.value("__import__('cupy').arange(12, dtype='float32').reshape(3, 4)[::-1]")
    assert shown == "float32[3, 4] on cuda:0 {8, 9, 10, 11, 4, 5, 6, 7, …} (min 0, max 11, mean 5.5)"
