"""What the adapter calls, through debugpy's `evaluate`. Each result is JSON."""

from __future__ import annotations

import json

from cuda_dap_agent import arrays, debugger, process, pytorch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import FrameType
    from typing import Any


def call(name: str, *arguments: object) -> str:
    functions: dict[str, Any] = {
        "set_up": set_up,
        "show_prints_once": debugger.show_prints_once,
        "set_checks_nan": pytorch.set_checks_nan,
        "read_array": arrays.read,
        "forget_arrays": arrays.forget,
    }
    return json.dumps(functions[name](*arguments))


def set_up(script_folder: str | None) -> int:
    """Runs once debugpy has connected. Returns the pending call that ends a step out of native code."""
    debugger.hide_agent()
    arrays.register_with_debugger()
    pytorch.send_layout()
    address = debugger.pending_call(_end_step)
    if script_folder:
        process.forget_hidden_modules(script_folder)
    return address


def _end_step(frame: FrameType | None) -> None:
    if frame and debugger.is_connected():
        debugger.stop_in(debugger.users_frame(), {"reason": "step"})
