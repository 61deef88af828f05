"""A Debug Adapter Protocol server for CUDA, built on cuda-gdb."""

import sys

from cuda_dap._moved import OldPathFinder

__version__ = "0.1.0"

sys.meta_path.append(OldPathFinder())
