"""Waits for the program to import PyTorch, and then sets up what depends on it."""

from __future__ import annotations

import sys

from cuda_dap_agent import child, debugger, imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_options: dict[str, Any] = {}
_is_importing = False


def watch_for_import(options: dict[str, Any]) -> None:
    set_options(options)
    imports.wrap("torch", _import)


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


def _import(torch: Any, run: Callable[[], None]) -> None:
    global _is_importing
    _is_importing = True
    try:
        if _options.get("just_my_code") and not debugger.is_users(torch.__file__):
            debugger.without_tracing(run)
        else:
            run()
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
