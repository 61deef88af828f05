"""The tasks for data and code of a real size: a large array, and a step over a long inlined call."""

from kernel_checks import build_program, line_of
from raw import open_raw
from tasks import Bench, refresh, stopped

from cuda_dap.mi.quoting import console
from cuda_dap.protocol.client import open_client

_ARRAY_BYTES = 256 << 20


async def array(bench: Bench) -> None:
    source, program = build_program(bench, "tail.cu", "-G")
    line, count, label = line_of("tail.cu", "mark: device"), _ARRAY_BYTES // 4, "The summary of 256 MiB on the device"
    async with open_client(bench.adapter) as client:
        await client.launch({"program": program, "args": [str(count)]}, {source: [{"line": line}]})
        frame, _ = await refresh(client, await stopped(client))
        with bench.timing(label):
            watch = await client.request("evaluate", {"expression": "data@count", "frameId": frame})
            named = await client.request("variables", {"variablesReference": watch["variablesReference"]})
            await client.request("variables", {"variablesReference": named["variables"][0]["variablesReference"]})
    async with open_raw(program) as raw:
        await raw.until_stop(f"-exec-arguments {count}", f"-break-insert -f {source}:{line}", "-exec-run")
        await raw.run("-gdb-set max-value-size unlimited", console("set $data = (unsigned long)data"))
        with bench.timing(label, "raw"):
            await raw.run(console(f"dump binary value /dev/null *(@global unsigned char(*)[{_ARRAY_BYTES}])$data"))


async def long_step(bench: Bench) -> None:
    source, program = build_program(bench, "inlined_calls.cu", "-G")
    line, label = line_of("inlined_calls.cu", "mark: reduce"), "A step over `cg::reduce`, in a grid of 4,096 blocks"
    async with open_client(bench.adapter) as client:
        await client.launch({"program": program, "args": ["4096"]}, {source: [{"line": line}]})
        await refresh(client, thread := await stopped(client))
        with bench.timing(label):
            await client.request("next", {"threadId": thread})
            await refresh(client, await stopped(client))
    async with open_raw(program) as raw:
        await raw.until_stop("-exec-arguments 4096", f"-break-insert -t -f {source}:{line}", "-exec-run")
        with bench.timing(label, "raw"):
            await raw.until_stop("-exec-next")


TASKS = {task.__name__: task for task in (array, long_step)}
