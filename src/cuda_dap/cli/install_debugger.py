"""`cuda-dap install-debugger`."""

import sys
from argparse import Namespace

import anyio

from cuda_dap.system.errors import SetupError
from cuda_dap.system.installer import DEFAULT_VERSION, install_debugger, install_ptxas


def run(args: Namespace) -> int:
    version = args.cuda_version or DEFAULT_VERSION
    debugger = install(version)
    print(f"Installing ptxas {version}, for the checks inside kernels...", file=sys.stderr)
    try:
        anyio.run(install_ptxas, version)
    except SetupError as error:  # Everything else works without it.
        print(f"Warning: {error}", file=sys.stderr)
    print(debugger)
    return 0


def install(version: str = DEFAULT_VERSION) -> str:
    print(f"Installing cuda-gdb {version}, nvdisasm and cuobjdump from conda-forge...", file=sys.stderr)
    return anyio.run(install_debugger, version)
