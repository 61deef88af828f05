"""All that the agent asks of debugpy. Much of it is only in the API of pydevd, the debugger inside debugpy."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from types import FrameType
    from typing import Any

AGENT_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))

_PR_SET_PTRACER = 0x59616D61
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_EVALUATING = ("do_wait_suspend", "handle_breakpoint_condition", "handle_breakpoint_expression")
_is_connecting = False
_callbacks: list[object] = []  # C code has their addresses, so they must stay alive.


def is_connected() -> bool:
    get = getattr(sys.modules.get("pydevd"), "get_global_debugger", None)
    return bool(get and get())


def is_connecting() -> bool:
    return _is_connecting


def connect(session: dict[str, Any]) -> None:
    """Starts debugpy, and returns when the session's adapter has set its breakpoints."""
    global _is_connecting
    _is_connecting = True
    try:
        import ctypes

        debugpy = sys.modules.get("debugpy") or _import_debugpy(session["debugpy_folder"])
        # Under Yama, cuda-gdb may attach only if the process allows it.
        ctypes.CDLL(None).prctl(_PR_SET_PTRACER, ctypes.c_ulong(session["adapter_pid"]), 0, 0, 0)
        debugpy.configure(subProcess=False)
        debugpy.connect(("127.0.0.1", session["port"]))
        debugpy.wait_for_client()
    except Exception as error:  # The program must run on in any case.
        print(f"cuda-dap: debugpy did not start in process {os.getpid()}: {error!r}", file=sys.stderr)
    finally:
        _is_connecting = False


def _import_debugpy(folder: str) -> Any:
    """Imports it by its path, so that nothing else of the adapter's environment comes onto `sys.path`."""
    import importlib.util

    spec: Any = importlib.util.spec_from_file_location("debugpy", os.path.join(folder, "__init__.py"))
    module = sys.modules["debugpy"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def skip_package_list(log: Any, run: Callable[[], None]) -> None:
    """debugpy lists every installed package twice at its start, even when it keeps no log. That takes a second."""
    run()
    if not getattr(log, "log_dir", None):
        log.describe_environment = lambda header: None


def hide_agent() -> None:
    """Keeps debugpy from stepping into the agent's files, and from listing their frames."""
    import pydevd

    pydevd_debugger = pydevd.get_global_debugger()
    is_hidden = pydevd_debugger.dont_trace_external_files
    pydevd_debugger.dont_trace_external_files = lambda path: path.startswith(AGENT_FOLDER) or is_hidden(path)
    pydevd_debugger.clear_dont_trace_start_end_patterns_caches()


def show_prints_once() -> None:
    """debugpy sends a copy of what a console command prints. We need it only while the program captures its output."""
    from contextlib import contextmanager, suppress

    from _pydevd_bundle import pydevd_io

    sending_a_copy = pydevd_io.redirect_stream_to_pydb_io_messages_context

    @contextmanager
    def around_command() -> Iterator[None]:
        if _is_output_captured():
            with sending_a_copy():
                yield
            return
        try:
            yield
        finally:
            with suppress(OSError, ValueError):  # The program may have closed them.
                sys.stdout.flush()
                sys.stderr.flush()

    pydevd_io.redirect_stream_to_pydb_io_messages_context = around_command


def _is_output_captured() -> bool:
    has_own_streams = sys.stdout is sys.__stdout__ and sys.stderr is sys.__stderr__
    return not (has_own_streams and os.isatty(1) and os.isatty(2))


def leave_after_fork() -> None:
    """Takes debugpy out of a forked child. Its threads are gone there, so a breakpoint would wait for ever."""
    if not is_connected():
        return
    import threading

    import pydevd
    from _pydev_bundle import pydev_monkey

    pydev_monkey._on_forked_process(setup_tracing=False)
    pydev_monkey.undo_patch_thread_modules()
    if getattr(pydevd, "PYDEVD_USE_SYS_MONITORING", False):
        pydevd.pydevd_sys_monitoring.stop_monitoring(all_threads=True)
        pydevd.pydevd_sys_monitoring.reset_thread_local_info()
    sys.settrace(None)
    threading.settrace(None)
    frame: FrameType | None = sys._getframe()
    while frame:
        frame.f_trace, frame = None, frame.f_back


def without_tracing(work: Callable[[], None]) -> None:
    """Before Python 3.12, debugpy's trace function doubles the time of a large import."""
    tracer = sys.gettrace()
    if not (tracer and is_connected()):
        return work()
    from pydevd_tracing import SetTrace

    SetTrace(None)
    try:
        work()
    finally:
        SetTrace(tracer)


def send_event(name: str, body: dict[str, Any]) -> None:
    import pydevd

    pydevd.send_json_message({"type": "event", "event": name, "body": body})


def stop_in(frame: FrameType, reason: dict[str, str]) -> None:
    """Stops on the line that a frame is in the middle of, and returns when the user goes on."""
    import threading

    import pydevd
    from _pydevd_bundle.pydevd_comm_constants import CMD_SET_BREAK

    def wait() -> None:
        send_event("cudaDapStop", reason)
        pydevd_debugger.set_suspend(thread, CMD_SET_BREAK)
        pydevd_debugger.do_wait_suspend(thread, frame, "line", None)

    pydevd_debugger, thread = pydevd.get_global_debugger(), threading.current_thread()
    # With `justMyCode`, a thread that has no frame of the user's would show no stack at all.
    would_hide_all = pydevd_debugger.get_use_libraries_filter() and not is_users(frame.f_code.co_filename)
    if would_hide_all:
        pydevd_debugger.set_use_libraries_filter(False)
    without_tracing(wait)
    if would_hide_all:
        pydevd_debugger.set_use_libraries_filter(True)


def callers() -> list[FrameType]:
    """Returns this thread's frames, the innermost first, without the agent's own."""
    frames, frame = [], sys._getframe().f_back
    while frame:
        if not frame.f_code.co_filename.startswith(AGENT_FOLDER):
            frames.append(frame)
        frame = frame.f_back
    return frames


def is_evaluating() -> bool:
    """Whether this thread runs a watch, a condition or the like, in the middle of which it can't stop."""
    return any(frame.f_code.co_name in _EVALUATING for frame in callers())


def real_path(path: str) -> str:
    try:
        return os.path.realpath(path)
    except (OSError, ValueError):  # The working folder may have been removed.
        return path


def is_users(path: str) -> bool:
    # debugpy comes from the adapter's environment, which may be any folder.
    is_installed = "/site-packages/" in path or "/dist-packages/" in path or "/debugpy/_vendored/" in path
    return not (is_installed or path.startswith(("<", _STANDARD_LIBRARY, AGENT_FOLDER)))


def users_frame() -> FrameType:
    """Returns the innermost frame of the user's code, or else the innermost that is not PyTorch's."""
    frames = callers() or [sys._getframe()]
    users = (frame for frame in frames if is_users(frame.f_code.co_filename))
    others = (frame for frame in frames if "/torch/" not in frame.f_code.co_filename)
    return next(users, None) or next(others, frames[0])


def pending_call(work: Callable[[FrameType | None], None]) -> int:
    """Returns the address of a C function for `Py_AddPendingCall`. `work` gets the frame that it interrupts."""
    import ctypes

    def run(argument: object) -> int:
        work(sys._getframe().f_back)
        return 0

    _callbacks.append(function := ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p)(run))
    return ctypes.cast(function, ctypes.c_void_p).value or 0


def in_main_thread(work: Callable[[FrameType | None], None]) -> None:
    """Has the main thread do some work as soon as it runs Python code."""
    import ctypes

    ctypes.pythonapi.Py_AddPendingCall(ctypes.c_void_p(pending_call(work)), None)
