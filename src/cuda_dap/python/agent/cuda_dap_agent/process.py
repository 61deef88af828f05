"""Follows one process through its life: its start, its forks, an exec, and the libraries that it loads."""

from __future__ import annotations

import os
import sys

from cuda_dap_agent import adapter, child, debugger, imports, pytorch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_modules_at_start: set[str] = set()
_libraries: list[str] = []  # The native libraries that Python code has loaded, other than PyTorch's own.


def start() -> None:
    answer = adapter.ask("start", forked=False, libraries=[])
    if not answer:
        return
    _modules_at_start.update(sys.modules)
    pytorch.watch_for_import(answer)
    imports.wrap("debugpy.common.log", debugger.skip_package_list)
    sys.addaudithook(_on_audit_event)
    os.register_at_fork(after_in_child=_after_fork)
    if answer["is_child"]:
        child.begin(answer, None)
    elif answer.get("session"):  # The program has replaced itself by another, with exec.
        debugger.connect(answer["session"])


def forget_hidden_modules(folder: str) -> None:
    """Lets the modules in the script's folder win over those of the same name that debugpy has imported."""
    for name in list(sys.modules):
        package = name.partition(".")[0]
        path = os.path.join(folder, package)
        is_new = package not in _modules_at_start and package not in (*sys.builtin_module_names, "debugpy")
        if is_new and (os.path.isfile(f"{path}.py") or os.path.isfile(os.path.join(path, "__init__.py"))):
            del sys.modules[name]


def _after_fork() -> None:
    debugger.leave_after_fork()
    child.forget_parent()
    forking = sys._getframe().f_back
    if forking and forking.f_code.co_name == "_execute_child":  # subprocess is about to exec.
        return
    answer = adapter.ask("start", forked=True, libraries=_libraries)
    pytorch.set_options(answer)
    if answer:
        child.begin(answer, forking)


def _on_audit_event(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "import":
        if arguments[1]:  # Only an extension module comes with a path.
            _note_library(arguments[1])
    elif event == "ctypes.dlopen":
        if isinstance(arguments[0], (str, os.PathLike)):
            _note_library(os.fspath(arguments[0]))
    elif event == "os.exec" and debugger.is_connected():
        _note_exec(*arguments)


def _note_library(path: str) -> None:
    # PyTorch loads CUDA's libraries also in processes that never use them. `pytorch.py` tells when one does.
    if not (pytorch.is_importing() or debugger.is_connecting()):
        _libraries.append(debugger.real_path(path) if os.sep in path else path)
        child.report("library", path=_libraries[-1])


def _note_exec(path: Any, argv: Any, environment: Any) -> None:
    """Says so if no agent will start in the next program. The functions that search PATH try missing files too."""
    if isinstance(path, int) or not os.path.isfile(path):
        return
    variables = {os.fsdecode(name): os.fsdecode(value) for name, value in (environment or os.environ).items()}
    has_agent = debugger.AGENT_FOLDER in variables.get("PYTHONPATH", "") and adapter.VARIABLE in variables
    ignores_it = any(os.fsdecode(option) in ("-I", "-E", "-S") for option in argv[1:3])
    is_python = os.path.basename(os.fsdecode(path)).startswith("python")
    if environment == {} or ignores_it or not (has_agent and is_python):
        adapter.ask("exec", path=os.fsdecode(path))
