"""Rules of the source tree that import-linter can't check, and the module paths of earlier releases."""

import ast
import importlib
import re
import subprocess
import sys
from pathlib import Path

import cuda_dap
from cuda_dap import _moved

SOURCE = Path(cuda_dap.__file__).parent
MI_COMMAND = re.compile(r"-(break|catch|cuda|data|exec|file|gdb|inferior|interpreter|stack|symbol|target|thread|var)-")


def test_no_mi_is_written_outside_the_debugger():
    writers = {
        path.relative_to(SOURCE).parts[0]
        for path in SOURCE.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Constant) and isinstance(node.value, str) and MI_COMMAND.match(node.value)
    }
    assert writers == {"debugger", "mi"}


def test_every_released_module_path_imports():
    for path in (Path(__file__).parent / "released_modules.txt").read_text().split():
        module = importlib.import_module(f"cuda_dap.{path}")
        assert module.__name__ == f"cuda_dap.{_moved.MODULES.get(path, path)}"
        assert all(getattr(module, name) for name in _moved.NAMES.get(path, ()))


def test_released_functions_take_and_give_what_they_did():
    from cuda_dap.debugger import expressions, patterns

    assert expressions.analyse(" p[i]").objects == [(1, 2), (3, 4), (1, 5)]
    assert patterns.summarise([(0, "4"), (1, "5"), (2, "6")]) == "4..6"


def test_starting_loads_nothing_for_old_paths():
    script = "import sys, cuda_dap.adapter.dispatch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "cuda_dap.debugger.debugger" in loaded
    assert not {"cuda_dap._old_functions", *(f"cuda_dap.{path}" for path in _moved.MODULES)} & set(loaded)


def test_starting_loads_no_heavy_library():
    script = "import sys, cuda_dap.adapter.dispatch; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "ml_dtypes", "elftools", "tree_sitter"} & set(loaded)
