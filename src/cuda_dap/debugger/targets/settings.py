"""cuda-gdb's settings: ours, and the user's."""

import os
import re
import signal

import anyio

from cuda_dap.config.launch import Config, SetupCommand
from cuda_dap.debugger.control.command_line import as_mi
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.users_settings import UsersSettings
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import cli_word, console
from cuda_dap.system.errors import SetupError

_PRINTF_FLUSHING = "-gdb-set cuda printf_flushing on"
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
    _PRINTF_FLUSHING,  # Otherwise a kernel's output waits for the next synchronisation.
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
    "defer_kernel_launch_notifications": "Nothing replaces it: launches are not announced.",
    "kernel_events": "`breakOnLaunch` stops at every launch, and a logpoint in a kernel prints its launches.",
    "kernel_launch_backtrace": "It came with cuda-gdb 13.3.",
}
_START_SECONDS = 60.0
_LOCKFILE = "--cuda-use-lockfile"
# cuda-gdb 13.5 keeps cubins only in its memory unless it is told otherwise, and we read their files.
_KEEP_CUBINS = console("maintenance set cuda preserve_tmp_data on")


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
    if replies[BASE.index(_PRINTF_FLUSHING)].ok:  # That setting came with 13.2, and no older version needs this one.
        gdb.post([_KEEP_CUBINS])


async def apply(gdb: Gdb, config: Config, output: Output) -> None:
    """Applies the settings of a launch configuration."""
    await gdb.pipeline([console(f"cd {config.folder}")])
    folders = config.additional_so_lib_search_path
    folders = folders.split(os.pathsep) if isinstance(folders, str) else folders
    if config.no_debug:
        await gdb.run(console(f"handle {' '.join(_programs_signals())} nostop noprint pass"))
    if config.sysroot:
        has_prefix = ":" in config.sysroot  # As in `target:`, which is no path of this machine.
        await gdb.run(console(f"set sysroot {config.sysroot if has_prefix else config.locate(config.sysroot)}"))
    if folders:
        await gdb.run(console(f"set solib-search-path {os.pathsep.join(map(config.locate, folders))}"))
    for name, value in config.cuda.items():
        if warning := await set_cuda(gdb, name, value):
            output.output(warning + "\n")


async def load_separate_symbols(gdb: Gdb, config: Config, output: Output) -> None:
    """Its problems are only warnings, since a configuration from another editor often runs well without this key."""
    wanted = config.image_and_symbols
    if wanted and wanted.image_file_name:
        output.output("`imageAndSymbols.imageFileName` is ignored. Copy the program to the target yourself.\n")
    if not (wanted and wanted.symbol_file_name):
        return
    offset = f"-o {cli_word(str(wanted.symbol_offset))} " if wanted.symbol_offset else ""
    (reply,) = await gdb.pipeline([console(f"symbol-file {offset}{cli_word(config.locate(wanted.symbol_file_name))}")])
    if not reply.ok:
        output.output(f"`imageAndSymbols` could not be loaded: {reply.error}\n", "important")


def _programs_signals() -> list[str]:
    """Returns the names of all signals but those that cuda-gdb or we stop the program with."""
    ours = ("SIGKILL", "SIGSTOP", "SIGTRAP", "SIGURG", "SIGSTKFLT")  # cuda-gdb doesn't know the last.
    named = [each.name for each in signal.Signals if each < signal.SIGRTMIN and each.name not in ours]
    return [*named, *(f"SIG{number}" for number in range(signal.SIGRTMIN, signal.SIGRTMAX + 1))]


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
