"""The versions of cuda-gdb that the tests run with."""

import os

import anyio

from cuda_dap.system.installer import install_debugger
from cuda_dap.system.toolchain import find_debugger

# `system` stands for the cuda-gdb that a launch would find.
VERSIONS = os.environ.get("CUDA_DAP_TEST_GDBS", "13.2,12.9").split(",")


def debugger(version):
    """Returns the path of that cuda-gdb, which is fetched the first time."""
    return find_debugger() if version == "system" else anyio.run(install_debugger, version)
