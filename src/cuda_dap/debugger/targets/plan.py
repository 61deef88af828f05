"""Checks what a configuration names before cuda-gdb is started on it."""

import os
import shutil
from dataclasses import dataclass, field
from typing import Literal

from cuda_dap.config.launch import Config
from cuda_dap.system import procfs
from cuda_dap.system.errors import SetupError


@dataclass
class Plan:
    """What to debug. `argv` and `environment` are for a launch."""

    kind: Literal["launch", "attach", "child", "python_child", "remote", "dump"]
    program: str | None
    argv: list[str]
    environment: dict[str, str]
    runs_python: bool = False
    tty: str | None = None  # The path of the editor's terminal, if the program runs in one.
    files: dict[int, int] = field(default_factory=dict)  # For descriptors of the program's, the one of ours to give it.

    @property
    def is_child(self) -> bool:
        return self.kind in ("child", "python_child")


def make_plan(config: Config) -> Plan:
    if not os.path.isdir(config.folder):
        raise SetupError(f"cwd {config.folder} is not a folder.")
    remote = config.target or config.start_server
    targets = {
        "processId": config.process_id,
        "coreFile": config.core_file,
        "target": remote,
        "launcher": config.launcher,
    }
    chosen = [key for key, value in targets.items() if value]
    if config.target and config.start_server:
        chosen.append("startServer")
    if len(chosen) > 1:
        raise SetupError(f"The configuration has both {' and '.join(chosen)}; choose one.")
    environment = config.program_environment()
    if config.core_file:
        return Plan("dump", None, [], environment)
    if config.process_id:
        return _plan_attach(int(config.process_id))
    if remote:  # Without a copy here, cuda-gdb fetches the program from the server.
        local = config.program and config.locate(config.program)
        return Plan("remote", local if local and os.path.isfile(local) else None, [], environment)
    if not config.program:
        raise SetupError("The configuration needs `program`, `processId`, `coreFile` or `target`.")
    program = find_program(config, config.program, environment)
    return Plan("launch", program, [program, *config.arguments], environment)


def find_program(config: Config, name: str, environment: dict[str, str], key: str = "program") -> str:
    path = config.locate(name)
    if not os.path.exists(path) and os.sep not in name:
        path = shutil.which(name, path=environment.get("PATH")) or path
    if not os.path.exists(path):
        hint = " The editor did not fill in a variable." if "${" in name else ""
        raise SetupError(f"The {key} {path} does not exist.{hint}")
    if os.path.isdir(path):
        raise SetupError(f"The {key} {path} is a folder.")
    if path.endswith((".cu", ".cpp", ".c", ".cc")):
        raise SetupError(f"The {key} {path} is a source file. Build it with `nvcc -g -G`, and name the executable.")
    if not os.access(path, os.X_OK):
        raise SetupError(f"The {key} {path} is not executable. Try `chmod +x`.")
    return os.path.abspath(path)


def _plan_attach(pid: int) -> Plan:
    if not procfs.status(pid):
        raise SetupError(f"There is no process {pid}.")
    try:
        program = os.readlink(f"/proc/{pid}/exe")
    except OSError:
        program = None
    # The driver looks for cuda-gdb in the process's own TMPDIR.
    environment_of_process = dict(
        entry.partition("=")[::2] for entry in procfs.read(pid, "environ").split("\0") if entry
    )
    runs_python = os.path.basename(program or "").startswith("python")
    return Plan("attach", program, [], environment_of_process or dict(os.environ), runs_python)
