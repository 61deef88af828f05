"""The tasks. Each takes its samples from the adapter, then from raw MI."""

import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import anyio
from raw import open_raw

from cuda_dap.mi.quoting import console, evaluate
from cuda_dap.protocol.client import Client, open_client
from cuda_dap.protocol.framing import Message
from cuda_dap.system import procfs
from cuda_dap.system.toolchain import find_tool

PROGRAMS = Path(__file__).parents[1] / "tests" / "programs"
BODY_LINE = 7
LOOK_SECONDS = 1.5
BULK = 4 << 20


@dataclass
class Bench:
    """One run of the benchmarks: the adapter's command, a folder to build in, dumps, and the samples so far."""

    adapter: list[str]
    folder: Path
    dumps: list[str]
    samples: dict[str, dict[str, list[float]]] = field(default_factory=dict)

    def record(self, label: str, side: str, value: float) -> None:
        self.samples.setdefault(label, {}).setdefault(side, []).append(value)

    def since(self, start: float, label: str, side: str = "adapter") -> None:
        self.record(label, side, 1000 * (time.perf_counter() - start))

    @contextmanager
    def timing(self, label: str, side: str = "adapter") -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.since(start, label, side)

    def build(self, name: str, text: str) -> tuple[str, str]:
        source, program = self.folder / name, self.folder / Path(name).stem
        if not program.exists():
            source.write_text(text)
            compiler = [find_tool("nvcc") or "nvcc", "-G", "-arch=native"] if name.endswith(".cu") else ["gcc"]
            subprocess.run([*compiler, "-g", source, "-o", program], check=True)
        return str(source), str(program)

    def wide(self, blocks: int = 4096) -> tuple[str, str]:
        return self.build(f"wide{blocks}.cu", (PROGRAMS / "wide.cu").read_text().replace("4096", str(blocks)))


async def stopped(client: Client) -> int:
    return int((await client.event("stopped"))["body"]["threadId"])


async def refresh(client: Client, thread: int) -> tuple[int, list[Message]]:
    """What an editor asks at every stop. Returns the top frame and its scopes."""
    await client.request("threads")
    frame = (await client.request("stackTrace", {"threadId": thread, "levels": 20}))["stackFrames"][0]["id"]
    scopes = (await client.request("scopes", {"frameId": frame}))["scopes"]
    await children(client, scopes[0])
    return frame, scopes


async def children(client: Client, parent: Message) -> list[Message]:
    return list((await client.request("variables", {"variablesReference": parent["variablesReference"]}))["variables"])


async def stepping(bench: Bench) -> None:
    source, program = bench.wide()
    start = time.perf_counter()
    async with open_client(bench.adapter) as client:
        await client.launch({"program": program}, {source: [{"line": BODY_LINE}]})
        bench.since(start, "Process start to the program's start")
        await refresh(client, thread := await stopped(client))
        bench.since(start, "Process start to locals at the first kernel breakpoint")
        await client.request("setBreakpoints", {"source": {"path": source}, "breakpoints": []})
        await anyio.sleep(LOOK_SECONDS)
        with bench.timing("The first step in a kernel, after a 1.5 s look"):
            await client.request("next", {"threadId": thread})
            await stopped(client)
        for _ in range(3):
            with bench.timing("A later step with its refresh"):
                await client.request("next", {"threadId": thread})
                await stopped(client)
                with bench.timing("Refresh at a stop, 270,336 threads"):
                    frame, _ = await refresh(client, thread)
            with bench.timing("Four requests that need nothing of cuda-gdb"):
                for _ in range(4):
                    await client.request("scopes", {"frameId": frame})
            with bench.timing("`$lanes(x)`"):
                await client.request("evaluate", {"expression": "$lanes(x)", "frameId": frame, "context": "watch"})
        data = (await client.request("evaluate", {"expression": "data", "frameId": frame}))["memoryReference"]
        with bench.timing("Reading 4 MiB of device memory"):
            await client.request("readMemory", {"memoryReference": data, "count": BULK})

    start = time.perf_counter()
    async with open_raw(program) as raw:
        await raw.resume(f"-break-insert -f {source}:{BODY_LINE}", "-exec-run")
        bench.since(start, "Process start to the program's start", "raw")
        await raw.stopped.wait()
        await raw.refresh()
        bench.since(start, "Process start to locals at the first kernel breakpoint", "raw")
        await raw.run("-break-delete 1")
        await anyio.sleep(LOOK_SECONDS)
        with bench.timing("The first step in a kernel, after a 1.5 s look", "raw"):
            await raw.until_stop("-exec-next")
        for _ in range(3):
            with bench.timing("A later step with its refresh", "raw"):
                await raw.until_stop("-exec-next")
                with bench.timing("Refresh at a stop, 270,336 threads", "raw"):
                    await raw.refresh()
            with bench.timing("Listing the kernels and one block's warps", "raw"):
                await raw.run("-cuda-info-kernels", "-cuda-info-warps kernel 0 block (0,0,0)")
            with bench.timing("`$lanes(x)`", "raw"):
                await raw.run(*(c for lane in range(32) for c in (f"-cuda-focus-switch lane {lane}", evaluate("x"))))
        address = (await raw.gdb.run(evaluate("data"))).value
        dump = f"dump binary value {bench.folder}/bulk *(@global unsigned char(*)[{BULK}]){address}"
        with bench.timing("Reading 4 MiB of device memory", "raw"):
            await raw.run("-gdb-set max-value-size unlimited", console(dump))
            (bench.folder / "bulk").read_bytes()


async def libraries(bench: Bench) -> None:
    """The part of the start that no tuning of the adapter can remove."""
    code = "import anyio, pydantic; anyio.run(anyio.sleep, 0); pydantic.create_model('Model', field=(int, 0)); print()"
    start = time.perf_counter()
    async with await anyio.open_process([sys.executable, "-u", "-c", code]) as process:
        assert process.stdout
        await process.stdout.receive()
        bench.since(start, "Python starting with only anyio and pydantic")


async def small(bench: Bench) -> None:
    source, program = bench.wide(blocks=1)
    async with open_client(bench.adapter) as client:
        await client.launch({"program": program}, {source: [{"line": BODY_LINE}]})
        frame, _ = await refresh(client, thread := await stopped(client))
        await client.request("setBreakpoints", {"source": {"path": source}, "breakpoints": []})
        await anyio.sleep(0.35)
        with bench.timing("A watch sent 0.35 s into the first look, while the disassembler runs"):
            await client.request("evaluate", {"expression": "x", "frameId": frame, "context": "watch"})
        for _ in range(4):
            await client.request("next", {"threadId": thread})
            await stopped(client)
            with bench.timing("Refresh at a stop, 256 threads"):
                await refresh(client, thread)


async def grouping(bench: Bench) -> None:
    _, program = bench.build("hang.cu", (PROGRAMS / "hang.cu").read_text())
    async with open_client(bench.adapter) as client:
        await client.launch({"program": program, "args": ["1056", "256"]})
        await anyio.sleep(2)
        with bench.timing("Pausing a hang of 270,336 threads, to the explained stop"):
            await client.request("pause", {"threadId": 1})
            thread = await stopped(client)
        for _ in range(3):
            await client.request("evaluate", {"expression": "`show confirm", "context": "repl"})  # Empties the cache.
            roots = await children(client, (await refresh(client, thread))[1][-1])
            with bench.timing("Grouping 270,336 threads by line"):
                await children(client, roots[0])
    async with open_raw(program) as raw:
        await raw.run("-exec-arguments 1056 256", "-exec-run")
        await anyio.sleep(2)
        with bench.timing("Pausing a hang of 270,336 threads, to the explained stop", "raw"):
            await raw.until_stop("-exec-interrupt")
        for _ in range(3):
            with bench.timing("Grouping 270,336 threads by line", "raw"):
                await raw.run("-cuda-info-threads")


async def seek(bench: Bench) -> None:
    source, program = bench.wide()
    label, condition = (
        "Start to block 4000 thread 77, by a condition outside the kernel",
        "blockIdx.x == 4000 && threadIdx.x == 77",
    )
    async with open_client(bench.adapter) as client:
        with bench.timing(label):
            await client.launch(
                {"program": program, "instrument": "never"}, {source: [{"line": BODY_LINE, "condition": condition}]}
            )
            await stopped(client)
    async with open_raw(program) as raw:
        with bench.timing(label, "raw"):
            await raw.until_stop(
                f"-break-insert -f {source}:{BODY_LINE}", f"-break-condition --force 1 {condition}", "-exec-run"
            )


async def python(bench: Bench) -> None:
    label, script, line = "Start to the first stop in a Numba kernel", str(PROGRAMS / "numba_scale.py"), 14
    start = time.perf_counter()
    async with open_client(bench.adapter) as client:
        await client.launch({"program": script, "python": sys.executable}, {script: [{"line": line}]})
        await stopped(client)
        bench.since(start, label)
    start = time.perf_counter()
    async with open_raw(sys.executable) as raw:
        await raw.until_stop(f"-exec-arguments {script}", f"-break-insert -f {script}:{line}", "-exec-run")
        bench.since(start, label, "raw")


async def memory(bench: Bench) -> None:
    text = "int main() {\n    struct { int a, b; } pair = {0};\n    while (pair.a < 20000)\n        pair.a++;\n}\n"
    source, program = bench.build("count.c", text)
    async with open_client(bench.adapter) as client:
        await client.launch({"program": program}, {source: [{"line": 4}]})
        for count in range(1, 10_001):
            await refresh(client, thread := await stopped(client))
            if count in (100, 10_000):
                resident = int(procfs.status(client.pid)["VmRSS"].split()[0]) * 1024 / 1e6
                bench.record(f"The adapter's memory after {count:,} stops of a host program", "adapter", resident)
            await client.request("continue", {"threadId": thread})


TASKS = {task.__name__: task for task in (stepping, libraries, small, grouping, seek, python, memory)}
