"""PyTorch on the CPU: its tensors, the check of its operators, and the symbols that are left unread."""

import pytest
from support import pytorch
from support.programs import mark, python_program


@pytest.mark.parametrize("check", pytorch.CHECKS, ids=lambda check: check.__name__)
def test_on_the_cpu(connect, tmp_path, check):
    check(connect(), "cpu", tmp_path)


def test_a_native_stop_shows_the_shapes_of_tensors(client, build):
    library = build("plugin.c", "-g", "-shared", "-fPIC")
    config = python_program("torch_tensors.py", "torch")
    client.launch(mark("plugin.c", "triple"), args=["cpu", library], **config).stopped()
    python = client.stack(next(id for id, name in client.threads().items() if name == "Python MainThread"))
    values = {name: text.partition(" (")[0] for name, text in client.values("Locals", frame=python[0]).items()}
    assert {name: values[name] for name in ("grid", "turned", "small", "weight", "loss", "many_axes", "meta")} == {
        "grid": "float32[4, 6] on cpu",
        "turned": "float32[5, 4] on cpu",
        "small": "bfloat16[2] on cpu",
        "weight": "float32[3, 3] on cpu",
        "loss": "float32[] on cpu",
        "many_axes": "int64[1, 2, 1, 2, 1, 3] on cpu",
        "meta": "float32[2, 5] on meta",
    }
    assert "shape and values can be read only at a Python stop" in client.values("Locals", frame=python[0])["host"]
    assert "only at a Python stop" in client.values("Locals", frame=python[1])["(no variables)"]


def symbols_of(client, library):
    return next(each["symbolStatus"] for each in client.request("modules")["modules"] if each["name"] == library)


def test_pytorchs_symbols_are_read_only_when_they_are_needed(client):
    config, made = python_program("torch_tensors.py", "torch"), mark("torch_tensors.py", "made")
    client.launch(made, args=["cpu"], **config).stopped()
    assert "when a breakpoint or a stack needs them" in symbols_of(client, "libtorch_cpu.so")
    client.request("setFunctionBreakpoints", breakpoints=[{"name": "torch::autograd::Engine::evaluate_function"}])
    assert "when a breakpoint or a stack needs them" in symbols_of(client, "libshm.so")
    assert client.resume()["reason"] == "function breakpoint"
    names = [frame["name"] for frame in client.stack()]
    assert any("THPEngine_run_backward" in name for name in names)
    assert any("_PyEval_EvalFrame" in name for name in names)


def test_the_check_covers_a_child_only_with_sub_process(connect, family):
    config = {**python_program("torch_loader.py", "torch"), "args": ["nan"], "checks": ["nan"]}
    client = connect().launch(**config)
    assert (client.finish(), client.output("stdout")) == (0, "sum nan\n")
    _, next_child = family(**config)
    child = next_child()
    assert f"`aten.div` made a NaN at torch_loader.py:{mark('torch_loader.py', 'nan').line}" in child.stopped()["text"]
    assert child.value("index") == "0"
