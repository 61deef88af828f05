"""The command that runs a Python program under debugpy, in the user's own interpreter."""

import importlib.util
import os
import shutil

from cuda_dap.config.launch import Config
from cuda_dap.debugger.targets.plan import Plan, find_program
from cuda_dap.system.children import capture
from cuda_dap.system.errors import SetupError
from cuda_dap.system.toolchain import cupy_cache

_DEFAULTS = {
    # CuPy deletes a kernel's source after compiling it, unless it is asked to keep a copy in its cache.
    "CUPY_CACHE_SAVE_CUDA_SOURCE": "1",
    "PYDEVD_DISABLE_FILE_VALIDATION": "1",
}


async def make_plan(config: Config) -> Plan:
    """Returns a plan that runs the program without debugpy, which `with_debugpy` adds later."""
    if not os.path.isdir(config.folder):
        raise SetupError(f"cwd {config.folder} is not a folder.")
    if config.module and config.program:
        raise SetupError("The configuration has both program and module; choose one.")
    environment = {**_DEFAULTS, "CUPY_CACHE_DIR": cupy_cache(), **config.program_environment()}
    target = ["-m", config.module] if config.module else [config.locate(config.program or "")]
    if not config.module and not os.path.isfile(target[0]):
        raise SetupError(f"The program {target[0]} does not exist.")
    python = await _interpreter(config, environment)
    return Plan("launch", python, [python, *target, *config.arguments], environment, runs_python=True)


async def _interpreter(config: Config, environment: dict[str, str]) -> str:
    """Returns the path of the Python executable to run: the configured one, or else the active environment's."""
    active = [os.path.join(environment[key], "bin") for key in ("VIRTUAL_ENV", "CONDA_PREFIX") if environment.get(key)]
    search = os.pathsep.join([*active, environment.get("PATH", os.defpath)])
    name = config.python or shutil.which("python", path=search) or shutil.which("python3", path=search)
    if not name:
        raise SetupError("No Python interpreter was found in the active environment or PATH. Set `python`.")
    path = find_program(config, name, environment, key="Python interpreter")
    with open(path, "rb") as file:
        if file.read(2) != b"#!":
            return path
    # pyenv and similar tools install a script that starts the real interpreter.
    real = await capture([path, "-c", "import sys; print(sys.executable)"], 30, config.folder, environment)
    if not (real and os.path.isfile(real.strip())):
        raise SetupError(f"The Python interpreter {path} does not run.")
    return real.strip()


def with_debugpy(argv: list[str], port: int) -> list[str]:
    """Returns the command with debugpy inserted, which connects to `port`.

    debugpy's folder is run as a script, so that nothing else of our environment gets onto the program's path.
    """
    options = ["--connect", f"127.0.0.1:{port}", "--wait-for-client", "--configure-subProcess", "False"]
    return [argv[0], "-X", "frozen_modules=off", _debugpy_folder(), *options, *argv[1:]]


def details_for_agent(port: int) -> dict[str, object]:
    """Returns what an agent needs in order to start debugpy in a process that is running already."""
    return {"port": port, "debugpy_folder": _debugpy_folder(), "adapter_pid": os.getpid()}


def _debugpy_folder() -> str:
    spec = importlib.util.find_spec("debugpy")
    if not (spec and spec.origin):
        raise SetupError("debugpy is missing from cuda-dap's own environment. Install cuda-dap again.")
    return os.path.dirname(spec.origin)
