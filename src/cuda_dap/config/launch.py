"""The one definition of the configuration. Schemas, the extension's manifest and the reference come from it."""

import difflib
import os
import re
import shlex
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator
from pydantic.alias_generators import to_camel

from cuda_dap.config.checks import KERNEL_CHECKS, Check
from cuda_dap.config.envfile import read_env_file
from cuda_dap.config.paths import SourceMap
from cuda_dap.system.errors import SetupError
from cuda_dap.system.validation import explain

_EDITOR_KEYS = {
    *("name", "type", "request", "preLaunchTask", "postDebugTask", "preRestartTask", "postRestartTask"),
    *("presentation", "internalConsoleOptions", "debugServer", "serverReadyAction", "linux", "osx", "windows"),
    *("suppressMultipleSessionWarning", "workspaceFolder", "options", "dap-compilation", "dap-server-path"),
}


def _check_text(text: str) -> str:
    """Returns the text if the operating system can take it as a path or an argument, and raises otherwise."""
    if "\0" in text:
        raise ValueError("contains a NUL character")
    try:
        os.fsencode(text)
    except UnicodeError:
        raise ValueError("is not valid Unicode") from None
    return text


Text = Annotated[str, AfterValidator(_check_text)]


class _Section(BaseModel):
    """The base of the configuration's objects, whose keys are camelCase in JSON."""

    model_config = ConfigDict(alias_generator=to_camel, defer_build=True)


class Variable(_Section):
    """An environment variable for the program. Without a value, the variable is unset."""

    name: Text
    value: Text | int | float | None = None


class SetupCommand(_Section):
    """A cuda-gdb command to run at the start. Its failure ends the launch, unless `ignoreFailures` is set."""

    text: Text
    description: str = ""
    ignore_failures: bool = False


class Target(_Section):
    """The address of a cuda-gdbserver that is already listening."""

    host: Text = "localhost"
    port: int | Text | None = None
    connect_commands: list[Text] = Field([], description="Commands that connect, in place of `host` and `port`.")


class Server(_Section):
    """Where and how to start cuda-gdbserver."""

    ssh: Text | None = Field(default=None, description="The machine, as for ssh. Without it, the server runs here.")
    ssh_args: list[Text] = Field(default=[], description="More arguments for ssh, such as a port or a key.")
    path: Text | None = Field(default=None, description="cuda-gdbserver on that machine.")
    program: Text | None = Field(default=None, description="The program's path there, if it differs.")
    cwd: Text | None = Field(default=None, description="The working folder there; by default the program's.")


class ImageAndSymbols(_Section):
    """Nsight's way to name a file of symbols."""

    symbol_file_name: Text | None = Field(default=None, description="The file to read the program's symbols from.")
    symbol_offset: Text | int | None = Field(default=None, description="What to add to their addresses.")
    image_file_name: Text | None = Field(default=None, description="Ignored: no image is loaded onto the target.")


class Config(_Section):
    """What to debug and how: the keys of a `launch` or `attach` configuration."""

    program: Text | None = Field(None, description="The executable to debug, or a Python script.")
    args: list[Text | int | float] | Text = Field(
        [], description="The program's arguments. A string is split as a shell would, without expansion."
    )
    cwd: Text | None = Field(None, description="The working folder. Other relative paths start from it.")
    env: dict[Text, Text | int | float | None] | list[Variable | Text] = Field(
        {}, description="Environment variables: a map, or a list of `NAME=value` or `{name, value}`. Null unsets."
    )
    environment: list[Variable | Text] = Field([], description="Environment variables as a list of `{name, value}`.")
    env_file: Text | None = Field(None, description="A file of `NAME=value` lines. `env` and `environment` win.")
    stop_at_entry: bool = Field(False, description="Stop at the start of `main`, or of the Python script.")
    console: Literal["internalConsole", "integratedTerminal", "externalTerminal"] = Field(
        "internalConsole", description="Where the program runs. It can read input only in a terminal."
    )
    no_debug: bool = Field(False, description="Run without stopping at breakpoints. Editors set it themselves.")

    process_id: int | Text | None = Field(None, description="The process to attach to.")
    core_file: Text | None = Field(None, description="A GPU core dump to open: plain, .xz or .gz.")

    target: Target | Text | None = Field(None, description="A cuda-gdbserver to connect to: `host:port`, or an object.")
    port: int | Text | None = Field(
        None, description="With `address`, the same as `target`, in an attach or beside `server`."
    )
    address: Text = Field("localhost", description="The host for `port`.")
    server: Text | bool | None = Field(
        None, description="The cuda-gdbserver for `startServer`, unless that has a `path`."
    )
    start_server: Server | bool = Field(
        False, description="Start cuda-gdbserver, with no open port: `true` for here, or `{ssh: HOST}`."
    )

    debugger_path: Text | None = Field(None, description="The cuda-gdb to use.")
    mi_debugger_path: Text | None = Field(None, description="The same as `debuggerPath`.")
    mi_debugger_args: list[Text] | Text = Field([], description="More arguments for cuda-gdb.")
    init_commands: list[Text] = Field([], description="cuda-gdb commands to run before the program is loaded.")
    setup_commands: list[SetupCommand | Text] = Field(
        [], description="cuda-gdb commands to run after the program is loaded, as text or `{text, ignoreFailures}`."
    )
    pre_run_commands: list[SetupCommand | Text] = Field(
        [], description="cuda-gdb commands to run after breakpoints are set, just before the program runs."
    )
    image_and_symbols: ImageAndSymbols | None = Field(
        None, description="A separate file of symbols: `{symbolFileName, symbolOffset}`."
    )
    source_file_map: dict[Text, Text] = Field(
        {}, description="Maps folders as the program was built to folders as the editor sees them."
    )
    sysroot: Text | None = Field(None, description="The folder that holds a copy of the target's libraries.")
    additional_so_lib_search_path: list[Text] | Text = Field(
        [], alias="additionalSOLibSearchPath", description="More folders to search for shared libraries."
    )
    log_file: Text | None = Field(None, description="Append all DAP and MI traffic to this file.")
    verbose_logging: bool = Field(False, description="Show MI traffic in the debug console.")

    break_on_launch: bool = Field(False, description="Stop at the first line of every kernel.")
    on_api_error: Literal["stop", "hide", "ignore"] | None = Field(
        None, alias="onAPIError", description="When a CUDA call fails: `stop`, `hide` it, or warn and `ignore` it."
    )
    memcheck: bool = Field(False, description='The same as `"checks": ["memory"]`.')
    checks: list[Check] = Field(
        [],
        description="Inside the kernels: stop where a `nan` or an `inf` is made; `writes` prepares for data "
        "breakpoints. Under compute-sanitizer: `memory`, `race`, `uninitialized`, `sync` and `leaks`.",
    )
    sanitizer_args: list[Text | int] | Text = Field([], description="More arguments for compute-sanitizer.")
    instrument: Literal["auto", "always", "never"] = Field(
        "auto",
        description="Whether kernels may be rewritten: for checks and conditions, `always` also for exact faults, or "
        "`never`.",
    )
    max_gpu_threads: int = Field(32, ge=1, le=1024, description="How many GPU threads the thread list may hold.")
    show_instructions: bool = Field(
        False, description="Give a kernel that has no lines its SASS as a source. In VS Code this is on by default."
    )
    echo_stops: bool = Field(True, description="Print the explanation of a stop in the debug console too.")
    workarounds: list[Literal["helix"]] = Field(
        [], description="Make up for an editor's faults. `cuda-dap config` sets this where it is needed."
    )
    cuda: dict[Text, bool | int | Text] = Field({}, description="`set cuda` settings by name.")

    module: Text | None = Field(None, description="A Python module to run, in place of `program`.")
    python: Text | None = Field(None, description="The Python interpreter; by default the active environment's.")
    just_my_code: bool = Field(True, description="In Python, skip the standard library and installed packages.")
    sub_process: bool = Field(False, description="Debug the Python processes that a Python program starts, too.")

    launcher: list[Text | int] | Text = Field(
        [], description='What starts the ranks, such as `["mpirun", "-np", "4"]`.'
    )
    ranks: list[Annotated[int, Field(ge=0)]] | Literal["all"] = Field(
        [0], description="The ranks to debug, or `all`. The others run free."
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blanks(cls, keys: dict[str, Any]) -> dict[str, Any]:
        """Leaves out the keys that are null or empty.

        Editors' templates leave unused keys that way, and Lua can't tell {} from [].
        """
        kept = {key: value for key, value in keys.items() if value not in (None, "", [], {})}
        # In a launch, some editors put the adapter's own port under this key.
        if (
            "port" in kept
            and not kept.keys() & {"target", "processId", "coreFile", "startServer"}
            and (kept.get("request") == "attach" or "server" in kept)
        ):
            kept["target"] = {"host": kept.get("address", "localhost"), "port": kept["port"]}
        return kept

    @field_validator("args", "mi_debugger_args", "launcher", "sanitizer_args")
    @classmethod
    def _split_arguments(cls, value: list[Any] | str) -> list[str]:
        try:
            return shlex.split(value) if isinstance(value, str) else [str(item) for item in value]
        except ValueError as error:
            raise ValueError(f"cannot be split into arguments: {str(error).lower()}") from None

    @field_validator("process_id", mode="before")
    @classmethod
    def _parse_pid(cls, value: object) -> int:
        # Nsight's process picker gives `PID:NAME`.
        digits = str(value).partition(":")[0].strip()
        if not (digits.isascii() and digits.isdigit() and 0 < int(digits) < 2**31):
            raise ValueError(f"should be a process id, not {value!r}")
        return int(digits)

    @field_validator("ranks", mode="before")
    @classmethod
    def _parse_ranks(cls, value: object) -> object:
        return str(value).split(",") if isinstance(value, int | str) and value != "all" else value

    @field_validator("target")
    @classmethod
    def _check_target(cls, value: Target | str) -> Target | str:
        address = value if isinstance(value, str) else f"{value.host}:{value.port}"
        if not (
            re.fullmatch(r"[\w.:\[\]%-]*:\d{1,5}", address) or (isinstance(value, Target) and value.connect_commands)
        ):
            raise ValueError(f"should name a host and a port, such as localhost:2345, not {address!r}")
        return value

    @property
    def is_python(self) -> bool:
        """Whether to launch a Python script or module on this machine."""
        has_other_target = self.process_id or self.core_file or self.target or self.start_server
        return bool(self.module or self._is_script) and not has_other_target

    @property
    def _is_script(self) -> bool:
        """Commands such as pytest have no suffix. Given an interpreter, we take any file but a binary for a script."""
        if not self.program:
            return False
        if self.program.endswith(".py"):
            return True
        if not self.python:
            return False
        try:
            with open(self.locate(self.program), "rb") as file:
                return file.read(4) != b"\x7fELF"
        except OSError:
            return False

    @property
    def arguments(self) -> list[str]:
        return [str(argument) for argument in self.args]

    @property
    def sanitizer_arguments(self) -> list[str]:
        return [str(argument) for argument in self.sanitizer_args]

    @property
    def kernel_checks(self) -> list[str]:
        return [check for check in self.checks if check in KERNEL_CHECKS]

    @property
    def sanitizer_checks(self) -> list[str]:
        asked = [*self.checks, "memory"] if self.memcheck else self.checks
        return [check for check in asked if check not in KERNEL_CHECKS]

    @property
    def api_failures(self) -> bool | int | str:
        """What cuda-gdb does at a failed CUDA call. Either of two keys can set it."""
        return self.on_api_error or self.cuda.get("api_failures", "ignore")

    @property
    def folder(self) -> str:
        """The working folder, as an absolute path."""
        return os.path.abspath(os.path.expanduser(self.cwd or "."))

    @property
    def debugger(self) -> str | None:
        path = self.debugger_path or self.mi_debugger_path
        return self.locate(path) if path and os.sep in path else path

    def locate(self, path: str) -> str:
        """Makes a configured path absolute.

        It starts from `cwd`, or from the adapter's own working folder if it exists only there.
        """
        path = os.path.expanduser(path)
        inside = os.path.join(self.folder, path)
        return os.path.abspath(path if os.path.exists(path) and not os.path.exists(inside) else inside)

    def environment_changes(self) -> dict[str, str | None]:
        """Returns the variables that the configuration sets, with None for those that it unsets."""
        changes = read_env_file(self.locate(self.env_file)) if self.env_file else {}
        for entries in (self.environment, self.env):
            pairs = entries.items() if isinstance(entries, dict) else map(_name_and_value, entries)
            for name, value in pairs:
                if not name or "=" in name:
                    raise SetupError(f"{name!r} cannot be the name of an environment variable.")
                changes[name] = None if value is None else str(value)
        return changes

    def program_environment(self) -> dict[str, str]:
        merged = {**os.environ, **self.environment_changes()}
        return {name: value for name, value in merged.items() if value is not None}


def _name_and_value(entry: Variable | str) -> tuple[str, object]:
    if isinstance(entry, Variable):
        return entry.name, entry.value
    name, equals, value = entry.partition("=")
    if not equals:
        raise SetupError(f"The environment entry {entry!r} should read NAME=value.")
    return name, value


def parse_config(keys: dict[str, Any]) -> Config:
    try:
        config = Config.model_validate(keys)
    except ValidationError as error:
        raise SetupError(f"The configuration is invalid: {explain(error)}") from None
    if (sources := SourceMap(config.source_file_map)).editor_is_elsewhere:
        for key in ("program", "cwd", "core_file", "env_file"):  # The editor filled them in with its own folders.
            if (path := getattr(config, key)) and not os.path.exists(path):
                setattr(config, key, sources.to_build(path)[0])
    return config


def unknown_key_warnings(keys: dict[str, Any]) -> list[str]:
    known = {str(field.alias or to_camel(name)) for name, field in Config.model_fields.items()}
    spellings = {key.lower(): key for key in known}
    warnings = []
    for key in keys:
        if key not in known and key not in _EDITOR_KEYS and not key.startswith(("_", "$")):
            nearest = difflib.get_close_matches(key.lower(), spellings, n=1)
            hint = f" Did you mean `{spellings[nearest[0]]}`?" if nearest else ""
            warnings.append(f"The configuration key `{key}` is unknown and has no effect.{hint}")
    return warnings
