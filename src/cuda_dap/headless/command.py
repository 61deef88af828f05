"""Turns a command, as a shell would run it, into the keys of a launch configuration."""

import os
import re
import shutil

from cuda_dap.binary.elf import DUMP_SUFFIXES
from cuda_dap.protocol.framing import Message
from cuda_dap.system.errors import CudaDapError

_PYTHON = re.compile(r"python[\d.]*t?")
# The configuration has no place for the interpreter's options, but these have a variable that does the same.
_PYTHON_FLAGS = {
    "-u": ("PYTHONUNBUFFERED", "1"),
    "-B": ("PYTHONDONTWRITEBYTECODE", "1"),
    "-O": ("PYTHONOPTIMIZE", "1"),
    "-OO": ("PYTHONOPTIMIZE", "2"),
    "-s": ("PYTHONNOUSERSITE", "1"),
}


class CannotRun(CudaDapError):
    """The command names nothing that can be run. `status` is what a shell would give."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


def launch_keys(command: list[str]) -> Message:
    program, arguments = _find(command[0]), command[1:]
    if program.endswith(".py") and not _interpreter_of(program):
        return _python_keys(None, [program, *arguments])
    if _PYTHON.fullmatch(os.path.basename(program)):
        return _python_keys(program, arguments)
    if not (interpreter := _interpreter_of(program)):
        return {"program": program, "args": arguments}
    if not _PYTHON.fullmatch(os.path.basename(interpreter)):
        raise CannotRun(
            f"{command[0]} is a script for {interpreter}. Put `cuda-dap run --` inside it, before the program.", 126
        )
    return _python_keys(_find(interpreter), [program, *arguments])


def _find(name: str) -> str:
    if name.endswith(DUMP_SUFFIXES) and os.path.isfile(name):
        raise CannotRun(f"{name} is a core dump. Open it with `cuda-dap triage`.", 126)
    path = name if os.sep in name else shutil.which(name)
    if not path and name.endswith(".py") and os.path.isfile(name):
        path = name
    if not path:
        hint = f" For the file in this folder, write ./{name}." if os.path.isfile(name) else ""
        raise CannotRun(f"There is no command {name}.{hint}", 127)
    if not os.path.exists(path):
        raise CannotRun(f"The program {name} does not exist.", 127)
    if name.endswith((".cu", ".cpp", ".c", ".cc")):
        raise CannotRun(f"{name} is a source file. Build it with `nvcc -g -G`, and name the executable.", 126)
    if not os.path.isfile(path) or not os.access(path, os.R_OK if name.endswith(".py") else os.R_OK | os.X_OK):
        raise CannotRun(f"{name} is no file that you may read and execute.", 126)
    return os.path.abspath(path)


def _interpreter_of(path: str) -> str | None:
    """Returns the program that a script's first line names."""
    with open(path, "rb") as file:
        line = file.readline(4096)
    if not line.startswith(b"#!"):
        return None
    words = [word for word in os.fsdecode(line[2:]).split() if not word.startswith("-")]
    return next((word for word in words if os.path.basename(word) != "env"), None)


def _python_keys(python: str | None, arguments: list[str]) -> Message:
    # We end the program at a finding, and what it had printed into a buffer would be lost.
    environment = {"PYTHONUNBUFFERED": "1"}
    while arguments and arguments[0] in _PYTHON_FLAGS:
        name, value = _PYTHON_FLAGS[arguments.pop(0)]
        environment[name] = value
    keys: Message = {"python": python, "environment": [f"{name}={value}" for name, value in environment.items()]}
    if arguments[:1] == ["-m"] and arguments[1:]:
        return {**keys, "module": arguments[1], "args": arguments[2:]}
    if not arguments or arguments[0].startswith("-"):
        raise CannotRun(f"Python needs a script or `-m MODULE` here, after none but {' '.join(_PYTHON_FLAGS)}.", 126)
    if not os.path.isfile(arguments[0]):
        raise CannotRun(f"The script {arguments[0]} does not exist.", 127)
    return {**keys, "program": os.path.abspath(arguments[0]), "args": arguments[1:]}
