"""Installs conda-forge's cuda-gdb, ptxas and compute-sanitizer into the user's cache."""

import fcntl
import os
import re
import shutil

import anyio

from cuda_dap.system.errors import SetupError
from cuda_dap.system.toolchain import INSTALLED_MARK, cache_folder, module_command

DEFAULT_VERSION = "13.2"


async def install_debugger(version: str = DEFAULT_VERSION) -> str:
    """Installs cuda-gdb, unless that version is there already, and returns its path."""
    if not re.fullmatch(r"\d+\.\d+", version):
        raise SetupError(f"{version!r} is not a CUDA version such as {DEFAULT_VERSION}.")
    prefix = await install_packages(f"cuda-gdb-{version}", [f"cuda-gdb {version}.*", "cuda-nvdisasm", "cuda-cuobjdump"])
    return os.path.join(prefix, "bin", "cuda-gdb")


async def install_ptxas(version: str = DEFAULT_VERSION) -> str:
    """Installs ptxas, unless that version is there already, and returns its path."""
    return os.path.join(await install_packages(f"ptxas-{version}", [f"cuda-nvcc-tools {version}.*"]), "bin", "ptxas")


async def install_sanitizer(version: str = DEFAULT_VERSION) -> str:
    """Installs compute-sanitizer, unless that version is there already, and returns its path."""
    prefix = await install_packages(f"sanitizer-{version}", [f"cuda-sanitizer-api {version}.*"])
    return os.path.join(prefix, "bin", "compute-sanitizer")


async def install_packages(name: str, specs: list[str]) -> str:
    """Installs conda packages into the folder `name` of our cache, unless it is complete, and returns its path."""
    prefix = os.path.join(cache_folder(), name)
    finished = os.path.join(prefix, INSTALLED_MARK)
    try:
        os.makedirs(cache_folder(), exist_ok=True)
        with open(os.path.join(cache_folder(), f".{name}.lock"), "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not os.path.exists(finished):
                shutil.rmtree(prefix, ignore_errors=True)  # An earlier try may have been killed.
                await _install(specs, prefix)
                open(finished, "w").close()
    except (OSError, SetupError) as error:
        raise SetupError(f"Could not install {name} from conda-forge into {prefix}: {error}") from error
    return prefix


async def _install(specs: list[str], prefix: str) -> None:
    command = [*module_command("cuda_dap.system.conda_helper"), prefix, *specs]
    try:
        # In a session of its own, the helper gets no Ctrl+C from the terminal. It ends when we close its input.
        async with await anyio.open_process(command, stderr=None, start_new_session=True) as helper:
            assert helper.stdout
            reason = b"".join([chunk async for chunk in helper.stdout]).decode(errors="replace").strip()
            status = await helper.wait()
        if status != 0:
            raise SetupError(reason or f"the installer ended with status {status}.")
    except BaseException:
        shutil.rmtree(prefix, ignore_errors=True)
        raise
