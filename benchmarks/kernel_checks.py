"""The tasks for checks inside the kernel: how soon they find a bug, and how much they slow a kernel down."""

import os
import re
import shutil
import subprocess
import time

from raw import open_raw
from tasks import BODY_LINE, PROGRAMS, Bench, refresh, stopped

from cuda_dap.mi.quoting import quote
from cuda_dap.protocol.client import Client, open_client
from cuda_dap.protocol.framing import Message
from cuda_dap.system.toolchain import cache_folder, find_tool

_BUILDS = {"-G": ["-G"], "-O3": ["-O3", "-lineinfo", "-Xcompiler=-O0"]}


def build_program(bench: Bench, name: str, build: str) -> tuple[str, str]:
    source, program = PROGRAMS / name, bench.folder / f"{name}{build}"
    if not program.exists():
        nvcc = find_tool("nvcc") or "nvcc"
        subprocess.run([nvcc, "-g", "-arch=native", *_BUILDS[build], source, "-o", program], check=True)
    return str(source), str(program)


def line_of(name: str, text: str) -> int:
    return next(number for number, line in enumerate((PROGRAMS / name).read_text().splitlines(), 1) if text in line)


async def _watch(client: Client, expression: str) -> None:
    """Waits for a stop, sets a data breakpoint there, and continues."""
    frame, _ = await refresh(client, thread := await stopped(client))
    info = await client.request("dataBreakpointInfo", {"name": expression, "frameId": frame})
    await client.request("setDataBreakpoints", {"breakpoints": [{"dataId": info["dataId"]}]})
    await client.request("continue", {"threadId": thread})


async def _time_to_stop(
    bench: Bench, label: str, config: Message, points: dict[str, list[Message]], watch: str = ""
) -> None:
    shutil.rmtree(os.path.join(cache_folder(), "modules"), ignore_errors=True)
    start = time.perf_counter()
    async with open_client(bench.adapter) as client:
        await client.launch(config, points)
        if watch:
            await _watch(client, watch)
        await refresh(client, await stopped(client))
        bench.since(start, label)


async def search(bench: Bench) -> None:
    """Each time is from the adapter's start to the locals at the stop, with nothing in the cache."""
    source, program = bench.wide()
    plain = {source: [{"line": BODY_LINE}]}
    await _time_to_stop(
        bench,
        "To a plain first breakpoint, with `instrument: never`",
        {"program": program, "instrument": "never"},
        plain,
    )
    await _time_to_stop(bench, "To a plain first breakpoint", {"program": program}, plain)
    conditional: dict[str, list[Message]] = {source: [{"line": BODY_LINE, "condition": "i == 1024077"}]}
    await _time_to_stop(bench, "To `i == 1024077`", {"program": program}, conditional)
    for build in _BUILDS:
        source, program = build_program(bench, "silent.cu", build)
        await _time_to_stop(bench, f"To the NaN, {build}", {"program": program, "args": ["nan"], "checks": ["nan"]}, {})
        ready = {source: [{"line": line_of("silent.cu", "mark: ready")}]}
        await _time_to_stop(
            bench, f"To the stray write, {build}", {"program": program, "args": ["stray"]}, ready, "guard[0]"
        )


async def conditions(bench: Bench) -> None:
    source, program = bench.wide(blocks=32)
    label = "A false condition in 8,192 threads, to the program's end"
    for suffix, instrument in (("", "auto"), (", with `instrument: never`", "never")):
        async with open_client(bench.adapter) as client:
            with bench.timing(label + suffix):
                point = {"line": BODY_LINE, "condition": "i == -1"}
                await client.launch({"program": program, "instrument": instrument}, {source: [point]})
                await client.event("exited")
    async with open_raw(program) as raw:
        with bench.timing(label, "raw"):
            await raw.until_stop(
                f"-break-insert -f {source}:{BODY_LINE}", "-break-condition --force 1 i == -1", "-exec-run"
            )


async def overhead(bench: Bench) -> None:
    """The program times its own matrix products. Under raw cuda-gdb it runs as it was built."""
    store, inner, ready = (line_of("healthy.cu", text) for text in ("c[row * n", "sum += left", "cudaEventCreate"))
    for build in _BUILDS:
        source, program = build_program(bench, "healthy.cu", build)
        async with open_raw(program) as raw:
            await raw.until_stop(f"-inferior-tty-set {quote(_empty_file(bench))}", "-exec-run")
        unchanged = _milliseconds((bench.folder / "output").read_text())
        false = "row == -1" if build == "-G" else "blockIdx.x == 999"
        cases: dict[str, tuple[Message, list[Message]]] = {
            "no check asked for": ({}, []),
            "`nan`": ({"checks": ["nan"]}, []),
            "a data breakpoint": ({}, [{"line": ready}]),
            "a false condition at the store": ({}, [{"line": store, "condition": false}]),
            "a false condition on the innermost loop's line": ({}, [{"line": inner, "condition": false}]),
        }
        for case, (config, points) in cases.items():
            printed: list[Message] = []
            async with open_client(bench.adapter, printed.append) as client:
                await client.launch({"program": program, **config}, {source: points})
                if case == "a data breakpoint":
                    await _watch(client, "a[7]")
                await client.event("exited")
            label = f"Kernel time, {build}, {case}"
            bench.record(label, "adapter", _milliseconds("".join(event["output"] for event in printed)))
            bench.record(label, "raw", unchanged)


def _empty_file(bench: Bench) -> str:
    (bench.folder / "output").write_text("")
    return str(bench.folder / "output")


def _milliseconds(output: str) -> float:
    return float(re.findall(r"took ([\d.]+) ms", output)[0])


TASKS = {task.__name__: task for task in (search, conditions, overhead)}
