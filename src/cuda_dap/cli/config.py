"""`cuda-dap config`."""

import os
import sys
import sysconfig
from argparse import Namespace

from cuda_dap.config import editors


def run(args: Namespace) -> int:
    # An editor started from the desktop has another PATH than this shell.
    script = os.path.join(sysconfig.get_path("scripts"), "cuda-dap")
    command = [script] if os.access(script, os.X_OK) else [sys.executable, "-m", "cuda_dap"]
    print({"vscode": editors.vscode, "nvim": editors.nvim, "jetbrains": editors.jetbrains}[args.editor](command))
    return 0
