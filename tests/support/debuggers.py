"""The versions of cuda-gdb that the tests run with."""

import os

import anyio

from cuda_dap.system.installer import install_debugger, install_ptxas
from cuda_dap.system.toolchain import find_debugger, find_tool

# `system` stands for the cuda-gdb that a launch would find.
VERSIONS = os.environ.get("CUDA_DAP_TEST_GDBS", "13.2,12.9").split(",")


def debugger(version):
    """Returns the path of that cuda-gdb, which is fetched the first time."""
    return find_debugger() if version == "system" else anyio.run(install_debugger, version)


def ptxas():
    """Returns the toolkit's ptxas, or else fetches one."""
    return find_tool("ptxas") or anyio.run(install_ptxas)
