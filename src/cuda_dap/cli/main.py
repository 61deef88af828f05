"""The `cuda-dap` command. Each subcommand imports what it needs when it runs, which keeps the server's start short."""

import gc
import os
import sys
from typing import TYPE_CHECKING

from cuda_dap import __version__
from cuda_dap.system.errors import CudaDapError

if TYPE_CHECKING:
    import argparse


def _parser() -> "argparse.ArgumentParser":
    import argparse

    parser = argparse.ArgumentParser(
        prog="cuda-dap",
        description="A Debug Adapter Protocol server for CUDA. Without a command it speaks DAP on stdio.",
    )
    parser.add_argument("--version", action="version", version=f"cuda-dap {__version__}")
    parser.add_argument("--port", type=int, help="serve on this TCP port; 0 picks one")
    parser.add_argument("--host", default="127.0.0.1", help="the address to serve on (default: %(default)s)")
    parser.add_argument("--allow-remote", action="store_true", help="allow a --host that other machines can reach")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.add_parser("run", help="run a program, and explain its first crash, NaN or hang")
    commands.add_parser("demo", help="debug a sample kernel and print what an editor would show")
    install = commands.add_parser("install-debugger", help="install cuda-gdb and its tools into the user's cache")
    install.add_argument("--version", dest="cuda_version", metavar="X.Y", help="the CUDA version, such as 12.9")
    doctor = commands.add_parser("doctor", help="check this machine, and a program, for what stops GPU debugging")
    doctor.add_argument("program", nargs="?", metavar="PROGRAM")
    doctor.add_argument("--json", action="store_true", help="print JSON")
    triage = commands.add_parser("triage", help="explain GPU core dumps or hung processes")
    triage.add_argument(
        "dumps", nargs="*", metavar="DUMP", help="a dump (plain, .xz or .gz), or a JSON report to merge"
    )
    triage.add_argument("--pid", type=int, nargs="+", action="extend", default=[], help="a process to look at briefly")
    triage.add_argument("--json", action="store_true", help="print JSON")
    triage.add_argument(
        "--jobs", type=int, metavar="N", help="how many to work on at once (default: by cores and memory)"
    )
    triage.add_argument("--source-map", action="append", default=[], metavar="BUILT=HERE", help="where sources are now")
    config = commands.add_parser("config", help="print an editor's configuration, ready to paste")
    config.add_argument("editor", choices=["vscode", "nvim", "helix", "jetbrains"])
    return parser


def main() -> int:
    try:
        if len(sys.argv) == 1:
            return _serve_stdio()
        if sys.argv[1] == "run":  # It has a parser of its own, which leaves the program's arguments alone.
            from cuda_dap.cli.run import run

            return run(sys.argv[2:])
        args = _parser().parse_args()
        if args.command:
            from importlib import import_module

            code: int = import_module(f"cuda_dap.cli.{args.command.replace('-', '_')}").run(args)
            sys.stdout.flush()
            return code
        if args.port is None:
            return _serve_stdio()
        from cuda_dap.cli.serve import serve_port

        return serve_port(args.host, args.port, args.allow_remote)
    except CudaDapError as error:
        from cuda_dap.triage.text_parts import printable

        print(printable(f"cuda-dap: {error}"), file=sys.stderr)
        return 1
    except BrokenPipeError:  # The reader has had enough, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except KeyboardInterrupt:
        return 130


def _serve_stdio() -> int:
    from cuda_dap.mi.spawn import Spare

    # srun starts a command in every task of the job, and gives them all the one input. An adapter that a rank has
    # started for itself is not such a task.
    is_spare_task = os.environ.get("SLURM_PROCID", "0") != "0" and os.environ.get("SLURM_TASK_PID") == str(os.getpid())
    if is_spare_task:
        return 0
    spare = Spare()
    try:
        # Imports make many objects and no garbage. So we don't collect now, and `freeze` exempts them for good.
        gc.disable()
        from cuda_dap.cli.serve import serve_stdio

        gc.freeze()
        gc.enable()
        return serve_stdio(spare)
    finally:
        spare.discard()
