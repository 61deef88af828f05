"""`cuda-dap install-debugger`."""

import sys
from argparse import Namespace

import anyio

from cuda_dap.system.installer import DEFAULT_VERSION, install_debugger


def run(args: Namespace) -> int:
    print(install(args.cuda_version or DEFAULT_VERSION))
    return 0


def install(version: str = DEFAULT_VERSION) -> str:
    print(f"Installing cuda-gdb {version}, nvdisasm and cuobjdump from conda-forge...", file=sys.stderr)
    return anyio.run(install_debugger, version)
