"""What must hold of a PyTorch program on any device. Each check takes a client, `cpu` or `cuda:0`, and a folder."""

import numpy as np

from support.programs import mark, python_program


def _launch_nan(client, device, mode, *points):
    return client.launch(*points, args=[device, mode], checks=["nan"], **python_program("torch_nan.py", "torch"))


def _stop_with_tensors(client, device, folder):
    config = python_program("torch_tensors.py", "torch")
    client.launch(mark("torch_tensors.py", "made"), args=[device], cwd=str(folder), **config).stopped()


def _ends_unchanged(client):
    assert (client.finish(), client.output("stdout")) == (0, "unchanged True\ngradient 18.0\n")


def tensors_show_their_shape_and_summary(client, device, folder):
    _stop_with_tensors(client, device, folder)
    values = client.values("Locals")
    summary = "1 NaN at [2][3], min 0, max 23, mean 11.34783"
    assert values["grid"] == f"float32[4, 6] on {device} {{0, 1, 2, 3, 4, 5, 6, 7, …}} ({summary})"
    assert values["turned"].startswith(f"float32[5, 4] on {device} {{1, 7, 13, 19, 2, 8, 14, 20, …}} (1 NaN at [2][2]")
    assert values["small"] == f"bfloat16[2] on {device} {{1.5, -2}}"
    assert values["loss"] == f"float32[] on {device} {{18}}"
    assert values["backwards"].startswith("float64[4, 3] on cpu {23, 21, 19, 17, 15, 13, 11, 9, …} (min 1, max 23")
    assert values["empty"] == "float32[0, 4] on cpu {}"
    assert values["sparse"] == "float32[3, 3] on cpu (no values: it is sparse, nested or quantized)"
    assert values["meta"] == "float32[2, 5] on meta (no values: it is on the device `meta`)"
    assert "its storage has been freed" in values["freed"]
    assert values["lazy"] == "<UninitializedParameter>"
    assert client.values("Locals", "column", "(summary)")["max"] == "1"
    assert values["words"].startswith("array(['a', 'b']")
    assert "open (summary)" in values["large"]
    assert client.values("Locals", "large", "(summary)")["(first inf)"] == "at [4444444]"
    assert client.value(client.node("Locals", "turned", "(first NaN)")["evaluateName"]).endswith("{nan}")
    assert client.values("Locals", "turned", "(elements)", "[1]") == {"[0]": "2", "[1]": "8", "[2]": "14", "[3]": "20"}
    assert "MulBackward0" in client.values("Locals", "hidden")["grad_fn"]
    assert client.value("grid", "hover") == values["grid"]
    _ends_unchanged(client)


def tensors_can_be_compared_saved_and_drawn(client, device, folder):
    _stop_with_tensors(client, device, folder)
    assert client.value("$diff(grid, host)").startswith(
        "1 of 24 elements differs; rows 2; columns 3; first [2][3]: nan"
    )
    assert client.console("save-array grid.T[1:] turned.npy").startswith("Saved 5 x 4 float32")
    assert np.load(folder / "turned.npy")[1].tolist() == [2, 8, 14, 20]
    assert client.value('$diff(turned, "turned.npy", 1e-6)') == "none of 20 elements differs by more than 1e-06"
    asked = {"frameId": client.frame["id"], "start": [1, 2], "count": [2, 2], "statistics": True}
    window = client.request("cuda/array", expression="grid", **asked)
    assert (window["shape"], window["values"][:3], window["statistics"]["firstNan"]) == ([4, 6], [8, 9, 14], [2, 3])
    refusals = {"$diff(grid)": "Write `$diff", "$diff(grid, 3)": "no array", "$diff(meta, grid)": "device `meta`"}
    for text, words in {**refusals, "$diff(grid, turned)": "different shapes", "$diff(grid, nope)": "nope"}.items():
        assert words in client.refusal("evaluate", expression=text, frameId=client.frame["id"], context="watch")
    _ends_unchanged(client)


def a_nan_in_the_forward_pass(client, device, folder):
    stop, softmax = _launch_nan(client, device, "forward").stopped(), mark("torch_nan.py", "softmax")
    assert (stop["reason"], client.line, client.value("step")) == ("exception", softmax.line, "30")
    assert stop["text"] == (
        f"`aten._softmax` made a NaN at torch_nan.py:{softmax.line}. Its result float32[16, 16] on {device} has "
        f"16 NaNs, first at [5][0]. Its inputs had none: float32[16, 16] on {device} with 76 inf. "
        "Continuing skips this site."
    )
    assert client.request("exceptionInfo", threadId=client.thread)["description"] == stop["text"]
    assert "76 inf" in client.value("scores")
    assert client.value("hidden[0, 11:13]", "clipboard").startswith("tensor([False,  True]")
    assert "16 NaN" in client.value("scores.log_softmax(-1)")
    assert (client.resume("next")["reason"], client.line) == ("step", mark("torch_nan.py", "loss").line)
    assert client.finish() == 0


def a_nan_in_the_backward_pass(client, device, folder):
    stop, backward = _launch_nan(client, device, "backward").stopped(), mark("torch_nan.py", "backward")
    assert (client.line, client.output("stdout")) == (backward.line, "")
    assert stop["text"].startswith(
        f"`SqrtBackward0`, the gradient of torch_nan.py:{mark('torch_nan.py', 'sqrt').line}, made a NaN in the "
        f"backward pass at torch_nan.py:{backward.line}. Its gradient float32[2, 2] on {device} has a NaN at [1][0]."
    )
    assert client.finish() == 0


def a_nan_made_in_place_by_another_thread(client, device, folder):
    stop = _launch_nan(client, device, "thread").stopped()
    assert (client.line, stop["text"][:22]) == (mark("torch_nan.py", "log").line, "`aten.log_` made a NaN")
    assert (client.thread_name != "Python MainThread", client.finish()) == (True, 0)


def nans_in_sums_of_gradients_hooks_statistics_and_pools(client, device, folder):
    _launch_nan(client, device, "elsewhere")
    texts = [client.stopped()["text"], *(client.resume()["text"] for _ in range(4))]
    expected = ["adding up the gradients", "`SqrtBackward0`", "in a hook", "batch_norm` made", "`aten.acos` made"]
    assert [text for words, text in zip(expected, texts, strict=True) if words not in text] == []
    assert client.finish() == 0
    assert "PyTorch's own operators made NaNs at 5 places." in client.output("console")


def masks_and_unwritten_memory_make_no_stop(client, device, folder):
    assert _launch_nan(client, device, "healthy").finish() == 0
    assert (client.events("stopped"), "healthy" in client.output("stdout")) == ([], True)


CHECKS = [
    tensors_show_their_shape_and_summary,
    tensors_can_be_compared_saved_and_drawn,
    a_nan_in_the_forward_pass,
    a_nan_in_the_backward_pass,
    a_nan_made_in_place_by_another_thread,
    nans_in_sums_of_gradients_hooks_statistics_and_pools,
    masks_and_unwritten_memory_make_no_stop,
]
