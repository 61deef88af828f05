"""cuda-gdb's settings: ours, and the user's."""

import os
import re

import anyio

from cuda_dap.config.launch import Config, SetupCommand
from cuda_dap.debugger.control.command_line import as_mi
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.users_settings import UsersSettings
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import console
from cuda_dap.system.errors import SetupError

BASE = [
    "-gdb-set mi-async on",
    "-gdb-set breakpoint pending on",
    # Every focus switch prints a frame, and reading its arguments is most of the cost.
    "-gdb-set print frame-arguments none",
    "-gdb-set print thread-events off",
    "-gdb-set unwindonsignal on",
    "-gdb-set debuginfod enabled off",
    # The cache answers with the last value that cuda-gdb happened to see, which the thread may have changed since.
    "-gdb-set cuda ptx_cache off",
    "-gdb-set cuda printf_flushing on",  # Otherwise a kernel's output waits for the next synchronisation.
    "-enable-pretty-printing",
    # Distributions keep libstdc++'s pretty printers in this folder. Their own gdb trusts it too.
    console("add-auto-load-scripts-directory /usr/share/gdb/auto-load"),
    console("add-auto-load-safe-path /usr/share/gdb/auto-load"),
    console("handle SIGSTOP nopass"),
]

_ADVICE_ON_REMOVED_SETTINGS = {
    "memcheck": 'Use the launch key `"memcheck": true`, which runs compute-sanitizer.',
    "software_preemption": "Nothing replaces it: GPUs since Pascal preempt in hardware.",
    "hide_internal_frame": "Nothing replaces it: the runtime's frames are listed, and dimmed.",
    "gpu_busy_check": "`cuda-dap doctor` warns when a GPU also drives the desktop.",
    "defer_kernel_launch_notifications": "Use `kernel_events`, which is `none` unless set.",
}
_START_SECONDS = 60.0
_LOCKFILE = "--cuda-use-lockfile"
_STOPPING_SIGNALS = "SIGSEGV SIGABRT SIGBUS SIGFPE SIGILL SIGPIPE SIGTERM SIGHUP SIGQUIT SIGUSR1 SIGUSR2 SIGSYS"


def debugger_arguments(config: Config, output: Output) -> list[str]:
    arguments = list(config.mi_debugger_args)
    if any(argument.startswith(_LOCKFILE) for argument in arguments):
        output.output(f"{_LOCKFILE} was left out: cuda-gdb no longer uses a lock file.\n")
    return [argument for argument in arguments if not argument.startswith(_LOCKFILE)]


async def set_cuda(gdb: Gdb, name: str, value: bool | int | str) -> str | None:
    """Runs `set cuda NAME VALUE`, and returns a warning if that had no effect."""
    text = ("on" if value else "off") if isinstance(value, bool) else str(value)
    if name in ("break_on_launch", "kernel_events") and isinstance(value, bool):
        text = "application" if value else "none"
    if not re.fullmatch(r"\w+", name) or not re.fullmatch(r"[\w .,-]+", text):
        return f"`cuda.{name}` was not set: {text!r} is not a setting's value."
    shown, reply = await gdb.pipeline([console(f"show cuda {name}"), console(f"set cuda {name} {text}")])
    # An unknown name gives an error or a help text, depending on the version.
    # cuda-gdb 12.9 accepts `memcheck`, and does nothing.
    if not shown.ok or shown.output.count("\n") > 3 or name == "memcheck":
        advice = _ADVICE_ON_REMOVED_SETTINGS.get(name, "`help set cuda` in the console lists those it has.")
        return f"This cuda-gdb has no setting `cuda {name}`. {advice}"
    return None if reply.ok else f"`cuda.{name}` was not set to {text}: {reply.error}"


async def apply_base(gdb: Gdb, users: UsersSettings) -> None:
    """Applies our own settings, and makes sure that the debugger answers and is cuda-gdb."""
    with anyio.move_on_after(_START_SECONDS) as waiting:
        await users.take_over()
        replies = await gdb.pipeline([*BASE, "-info-gdb-mi-command cuda-focus-query"])
    if waiting.cancelled_caught:
        raise SetupError(f"The debugger {gdb.path} did not answer in {_START_SECONDS:.0f} s. Is it cuda-gdb?")
    if 'exists="true"' not in replies[-1].body:
        raise SetupError(f"The debugger {gdb.path} is not cuda-gdb, and can't debug kernels.")


async def apply(gdb: Gdb, config: Config, output: Output) -> None:
    """Applies the settings of a launch configuration."""
    await gdb.pipeline([console(f"cd {config.folder}")])
    folders = config.additional_so_lib_search_path
    folders = folders.split(os.pathsep) if isinstance(folders, str) else folders
    if config.no_debug:
        await gdb.run(console(f"handle {_STOPPING_SIGNALS} nostop noprint pass"))
    if config.sysroot:
        has_prefix = ":" in config.sysroot  # As in `target:`, which is no path of this machine.
        await gdb.run(console(f"set sysroot {config.sysroot if has_prefix else config.locate(config.sysroot)}"))
    if folders:
        await gdb.run(console(f"set solib-search-path {os.pathsep.join(map(config.locate, folders))}"))
    for name, value in config.cuda.items():
        if warning := await set_cuda(gdb, name, value):
            output.output(warning + "\n")


async def run_commands(
    users: UsersSettings, key: str, commands: list[SetupCommand | str] | list[str], output: Output
) -> None:
    for entry in commands:
        command = SetupCommand(text=entry) if isinstance(entry, str) else entry
        with as_mi(command.text) as mi_command:
            (reply,) = await users.run([mi_command])
        if reply.ok:
            output.output(reply.output)
        elif command.ignore_failures:
            output.output(f"Ignored the failure of `{command.text}`: {reply.error}\n")
        else:
            raise SetupError(f"`{command.text}` in {key} failed: {reply.error}")
