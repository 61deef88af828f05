"""Waits for the program to import PyTorch, and then sets up what depends on it."""

from __future__ import annotations

import sys

from cuda_dap_agent import child, debugger

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_options: dict[str, Any] = {}
_is_importing = False


class _Finder:
    """Lets the other finders find `torch`, and wraps the running of its code."""

    def find_spec(self, name: str, path: Any, target: ModuleType | None = None) -> ModuleSpec | None:
        if name != "torch":
            return None
        others = [finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        loader: Any = spec and spec.loader
        if hasattr(loader, "path"):  # Other kinds of loader serve more modules than this one.
            run = loader.exec_module
            loader.exec_module = lambda module: _import(loader, run, module)
        return spec


def watch_for_import(options: dict[str, Any]) -> None:
    set_options(options)
    sys.meta_path.insert(0, _Finder())


def set_options(options: dict[str, Any]) -> None:
    _options.clear()
    _options.update(options)


def checks_nan() -> bool:
    return bool(_options.get("checks_nan"))


def set_checks_nan(is_wanted: bool) -> bool:
    """Returns False if it is too late to switch the check on."""
    _options["checks_nan"] = is_wanted
    return not is_wanted or "torch" not in sys.modules or "cuda_dap_agent.nan_check" in sys.modules


def is_importing() -> bool:
    return _is_importing


def send_layout() -> None:
    if hasattr(sys.modules.get("torch"), "Tensor") and debugger.is_connected():
        from cuda_dap_agent import tensor_layout

        try:
            debugger.send_event("cudaDapTensorLayout", tensor_layout.measure())
        except AttributeError:  # This PyTorch is too old or too new, and tensors then say that they have no shape.
            return


def _import(loader: Any, run: Any, torch: ModuleType) -> None:
    global _is_importing
    del loader.exec_module
    _is_importing = True
    try:
        if _options.get("just_my_code") and not debugger.is_users(loader.path):
            debugger.without_tracing(lambda: run(torch))
        else:
            run(torch)
    finally:
        _is_importing = False
    if not hasattr(torch, "_C"):  # It is some other package of that name.
        return
    _report_start_of_cuda(torch._C)
    send_layout()
    if checks_nan():
        _start_nan_check()


def _start_nan_check() -> None:
    try:
        from cuda_dap_agent import nan_check

        nan_check.switch_on()
    except (ImportError, AttributeError) as error:
        print(f"cuda-dap: this version of PyTorch's operators can't be checked for NaNs: {error}", file=sys.stderr)


def _report_start_of_cuda(extension: Any) -> None:
    if start := getattr(extension, "_cuda_init", None):

        def report_and_start() -> Any:
            child.report("cuda")
            return start()

        extension._cuda_init = report_and_start
