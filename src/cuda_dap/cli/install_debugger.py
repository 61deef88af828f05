"""`cuda-dap install-debugger`."""

import sys
from argparse import Namespace

import anyio

from cuda_dap.system.errors import SetupError
from cuda_dap.system.installer import DEFAULT_VERSION, install_debugger, install_ptxas, install_sanitizer


def run(args: Namespace) -> int:
    version = args.cuda_version or DEFAULT_VERSION
    debugger = install(version)
    for name, purpose, install_tool in (
        ("ptxas", "the checks inside kernels", install_ptxas),
        ("compute-sanitizer", "the checks of memory and races", install_sanitizer),
    ):
        print(f"Installing {name} {version}, for {purpose}...", file=sys.stderr)
        try:
            anyio.run(install_tool, version)
        except SetupError as error:  # Everything else works without it.
            print(f"Warning: {error}", file=sys.stderr)
    print(debugger)
    return 0


def install(version: str = DEFAULT_VERSION) -> str:
    print(f"Installing cuda-gdb {version}, nvdisasm and cuobjdump from conda-forge...", file=sys.stderr)
    return anyio.run(install_debugger, version)
