"""Finds cuda-gdb and the tools that go with it."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from glob import escape, glob

from cuda_dap.system.errors import SetupError

_TOOLKIT_FOLDERS = ("/usr/local/cuda/bin", "/opt/cuda/bin", "/usr/local/cuda-*/bin", "/opt/nvidia/hpc_sdk/*/*/cuda/bin")
INSTALLED_MARK = ".installed"  # A folder of the cache gets this file last. One without it is half an installation.
_CACHED_PACKAGES = ("cuda-gdb", "ptxas", "sanitizer")


def cache_folder() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "cuda-dap")


def tmpdir_of(env: Mapping[str, str]) -> str:
    """Returns the temporary folder of cuda-gdb and the driver. Unlike Python, they try no other if it is unusable."""
    return env.get("TMPDIR") or "/tmp"


def cupy_cache() -> str:
    """Returns a folder of our own for CuPy's kernel cache.

    CuPy would reuse the kernels in its usual cache, whose source was not kept.
    """
    return os.path.join(cache_folder(), "cupy")


def find_debugger(configured: str | None = None) -> str:
    for origin, choice in (("debuggerPath", configured), ("$CUDA_DAP_GDB", os.environ.get("CUDA_DAP_GDB"))):
        if choice:
            path = os.path.expanduser(choice)
            if found := shutil.which(os.path.join(path, "cuda-gdb") if os.path.isdir(path) else path):
                return os.path.abspath(found)
            if choice != "cuda-gdb":  # The bare name asks for the usual search.
                problem = "is not executable" if os.path.exists(path) else "does not exist"
                raise SetupError(f"{origin} names the debugger {choice}, which {problem}.")
    if found := find_tool("cuda-gdb"):
        return found
    raise SetupError(
        "cuda-gdb was not found in PATH, $CUDA_HOME or the toolkit's usual folders. "
        f"Run `{_typed_command()} install-debugger`, or set debuggerPath."
    )


def own_command() -> list[str]:
    """Returns the command that starts this cuda-dap whatever the PATH is."""
    import sysconfig

    script = os.path.join(sysconfig.get_path("scripts"), "cuda-dap")
    return [script] if os.access(script, os.X_OK) else [sys.executable, "-m", "cuda_dap"]


def module_command(module: str) -> list[str]:
    """Returns a command that runs one of our modules, as `python -m` does.

    With -m, Python would import the user's own modules, such as a queue.py, in place of the standard library's.
    """
    without_current_folder = "import sys; sys.path = [*filter(None, sys.path)]"
    run = f"import runpy; runpy.run_module({module!r}, run_name='__main__')"
    return [sys.executable, "-c", f"{without_current_folder}; {run}"]


def _typed_command() -> str:
    import shlex

    return "cuda-dap" if shutil.which("cuda-dap") else shlex.join(own_command())


def find_tool(name: str, beside: str | None = None) -> str | None:
    """Returns a tool's path, or None if it is not installed."""
    return next(installed_copies(name, beside), None)


def installed_copies(name: str, beside: str | None = None) -> Iterator[str]:
    """Yields the path of each copy of a tool.

    Looks beside a given tool, then in PATH, $CUDA_HOME, the toolkit's usual folders and our cache.
    """
    folders = [os.path.dirname(beside), os.path.dirname(os.path.realpath(beside))] if beside else []
    folders += os.get_exec_path()
    folders += [os.path.join(os.environ[key], "bin") for key in ("CUDA_HOME", "CUDA_PATH") if os.environ.get(key)]
    for pattern in _TOOLKIT_FOLDERS:
        folders += sorted(glob(pattern), key=_version_numbers, reverse=True)
    for package in _CACHED_PACKAGES:
        marks = glob(os.path.join(escape(cache_folder()), f"{package}-*", INSTALLED_MARK))
        folders += [
            os.path.join(os.path.dirname(mark), "bin") for mark in sorted(marks, key=_version_numbers, reverse=True)
        ]
    for folder in dict.fromkeys(folders):
        if found := shutil.which(name, path=folder or os.curdir):
            yield os.path.abspath(found)


def find_in_wheels(name: str, python: str | None = None) -> str | None:
    """Returns a tool from NVIDIA's wheels, in the environment of that interpreter, the active one, or our own."""
    prefixes = [os.path.dirname(os.path.dirname(python))] if python else []
    prefixes += [*filter(None, map(os.environ.get, ("VIRTUAL_ENV", "CONDA_PREFIX"))), sys.prefix]
    sites = [os.path.join(escape(prefix), "lib*", "python*", "*-packages") for prefix in prefixes]
    sites += [escape(folder) for folder in sys.path if os.path.isabs(folder)]
    folders = [folder for site in sites for folder in glob(os.path.join(site, "nvidia", "*", "bin"))]
    return shutil.which(name, path=os.pathsep.join(folders))


def _version_numbers(path: str) -> list[int]:
    return [int(digits) for digits in re.findall(r"\d+", path)]


def has_gpu() -> bool:
    return os.path.exists("/dev/nvidiactl") or os.path.exists("/dev/dxg")
