"""The time from `cuda-dap run` to a printed cause, beside plain cuda-gdb that is even told the line."""

import os
import shutil
import sys
import time

import anyio
from kernel_checks import build_program, line_of
from raw import open_raw
from tasks import BODY_LINE, Bench

from cuda_dap.system.toolchain import cache_folder

_PLAIN_SECONDS = 20


def _searches(bench: Bench) -> dict[str, tuple[list[str], list[str], str, str]]:
    """Returns for each bug the command, our options, and the place and the condition for plain cuda-gdb."""
    (_, silent), (wide_source, wide) = build_program(bench, "silent.cu", "-G"), bench.wide()
    born, ready, stray = (line_of("silent.cu", f"mark: {label}") for label in ("born", "ready", "stray"))
    body, rare = f"{wide_source}:{BODY_LINE}", "i == 1024077"
    watch = ["--break", f"silent.cu:{ready}", "--watch", "guard[0]"]
    return {
        "A NaN in launch 1,502": ([silent, "nan"], ["--check", "nan"], f"silent.cu:{born + 1}", "shifted != shifted"),
        "A stray write in launch 966": ([silent, "stray"], watch, f"silent.cu:{stray}", "target != i"),
        "One thread of 1,048,576": ([wide], ["--break", body, "--if", rare], body, rare),
    }


async def to_a_cause(bench: Bench) -> None:
    """Each time ends when the stop has been printed, and starts with nothing in the cache."""
    for label, (command, options, _, _) in _searches(bench).items():
        shutil.rmtree(os.path.join(cache_folder(), "modules"), ignore_errors=True)
        start, printed = time.perf_counter(), b""
        async with await anyio.open_process([*bench.adapter, "run", *options, "--", *command]) as process:
            assert process.stderr
            while b"\n=> " not in printed:
                printed += await process.stderr.receive()
            bench.since(start, f"{label}: `cuda-dap run`")
            process.terminate()


async def plain_to_a_cause(bench: Bench) -> None:
    for label, ([program, *arguments], _, place, condition) in _searches(bench).items():
        start = time.perf_counter()
        async with open_raw(program) as raw:
            await raw.run(f"-exec-arguments {' '.join(arguments)}", f"-break-insert -f {place}")
            with anyio.move_on_after(_PLAIN_SECONDS) as waiting:
                await raw.until_stop(f"-break-condition --force 1 {condition}", "-exec-run")
                bench.since(start, f"{label}: plain cuda-gdb", "raw")
        if waiting.cancelled_caught:
            print(f"{label}: plain cuda-gdb did not get there in {_PLAIN_SECONDS} s.", file=sys.stderr)


TASKS = {task.__name__: task for task in (to_a_cause, plain_to_a_cause)}
