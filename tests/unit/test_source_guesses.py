"""What we conclude from names and source text, where no debugger can tell us."""

from types import SimpleNamespace

import pytest

from cuda_dap.binary.device_code import Unit
from cuda_dap.debugger.breakpoints import explanations
from cuda_dap.python import stacks


@pytest.mark.parametrize(("name", "defined"), [("ns::scale<int>(int*)", True), ("other", False), ("(scale)", False)])
def test_a_function_is_found_by_its_plain_name(name, defined):
    assert Unit.defines(SimpleNamespace(functions=["_ZN2ns5scaleIiEEvPi"]), name) == defined


@pytest.mark.parametrize(("line", "on_device"), [(2, True), (3, True), (5, False), (6, False)])
def test_a_closing_brace_belongs_to_its_own_function(monkeypatch, line, on_device):
    source = ["__global__ void kernel() {", "  work();", "}", "int main() {", "  launch();", "}"]
    monkeypatch.setattr(explanations, "source_lines", lambda debuggee, path: source)
    breakpoint = SimpleNamespace(spec=SimpleNamespace(line=line), binding=SimpleNamespace(built_path="a.cu"))
    assert explanations._is_in_device_function(None, breakpoint) == on_device


@pytest.mark.parametrize("ids", [(7, 8), (None, None)])
def test_an_unnamed_worker_is_not_taken_for_the_main_thread(ids):
    def thread(function, id):
        return {"os_thread_id": id, "frames": [{"name": function, "filename": "a.py", "line": 1, "locals": None}]}

    main, worker = thread("main", ids[0]), thread("worker", ids[1])
    by_name = stacks._stacks_by_name([main, worker] if ids[0] else [worker, main], pid=7)
    assert {name: frames[0].function for name, frames in by_name.items()} == {"MainThread": "main"}
