"""Runs the same tasks through the adapter and through raw MI, the floor, and prints medians and ratios.

    python benchmarks/run.py [--runs N] [--only TASK...] [--adapter COMMAND] [--dumps DUMP...]

`libraries` and `memory` run anywhere, and `torch_start` and `operator_check` wherever PyTorch does. The other tasks
need a GPU and nvcc; `python` needs Numba too, and `triton_start` Triton. `focus` needs only `--dumps`, of hang.cu.
"""

import argparse
import shlex
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import anyio
import dumps
import kernel_checks
import one_command
import pytorch_programs
import real_code
import tasks
from tasks import Bench

from cuda_dap.system.errors import CudaDapError, first_cause

TASKS = tasks.TASKS | kernel_checks.TASKS | real_code.TASKS | pytorch_programs.TASKS | one_command.TASKS | dumps.TASKS
_RUN_ONCE = ("memory", "seek", "conditions", "overhead", "plain_to_a_cause")


async def measure(bench: Bench, names: list[str], runs: int) -> None:
    for name in names:
        for _ in range(1 if name in _RUN_ONCE else runs):
            try:
                with anyio.fail_after(300):
                    await TASKS[name](bench)
            except Exception as error:
                cause = first_cause(error)
                if not isinstance(cause, CudaDapError | TimeoutError | LookupError | subprocess.CalledProcessError):
                    raise
                print(f"{name}: could not finish: {cause!r}", file=sys.stderr)
                break


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=list(TASKS), default=list(TASKS))
    parser.add_argument("--adapter", type=shlex.split, default=[sys.executable, "-m", "cuda_dap"])
    parser.add_argument("--dumps", nargs="+", default=[], help="dumps for the task `focus`")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(args.adapter, Path(folder), args.dumps)
        anyio.run(measure, bench, args.only, args.runs)
    print("| Task | Adapter | Raw MI | Ratio |\n|---|---|---|---|")
    for label, sides in bench.samples.items():
        ours, raw = (statistics.median(sides[side]) if side in sides else None for side in ("adapter", "raw"))
        unit = "MB" if "memory after" in label else "ms"
        cells = ["" if value is None else f"{value:,.1f} {unit}" for value in (ours, raw)]
        print(f"| {label} | {cells[0]} | {cells[1]} | {f'{ours / raw:.2f}' if ours and raw else ''} |")


if __name__ == "__main__":
    main()
