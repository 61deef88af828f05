"""`cuda-dap config`."""

from argparse import Namespace

from cuda_dap.config import editors
from cuda_dap.system.toolchain import own_command


def run(args: Namespace) -> int:
    writers = {"vscode": editors.vscode, "nvim": editors.nvim, "helix": editors.helix, "jetbrains": editors.jetbrains}
    print(writers[args.editor](own_command()))  # An editor started from the desktop has another PATH than this shell.
    return 0
