"""The tasks for PyTorch programs. They use the GPU if there is one, and compare with the script run alone."""

import sys
import time

import anyio
from tasks import PROGRAMS, Bench, stopped

from cuda_dap.protocol.client import open_client
from cuda_dap.protocol.framing import Message

_TRAIN, _TRITON = str(PROGRAMS / "torch_train.py"), str(PROGRAMS / "triton_add.py")
_STEPS = "20"


async def _alone(*arguments: str) -> str:
    return (await anyio.run_process([sys.executable, *arguments])).stdout.decode()


async def _debugged(bench: Bench, config: Message) -> str:
    """Runs a script to its end, and returns what it has printed."""
    printed: list[Message] = []
    async with open_client(bench.adapter, printed.append) as client:
        await client.launch({"python": sys.executable, **config})
        await client.event("terminated")
    return "".join(each["output"] for each in printed if each["category"] == "stdout")


async def torch_start(bench: Bench) -> None:
    label = "A small PyTorch script to its end, against the script alone"
    with bench.timing(label):
        await _debugged(bench, {"program": _TRAIN, "args": ["0"]})
    with bench.timing(label, "raw"):
        await _alone(_TRAIN, "0")


async def triton_start(bench: Bench) -> None:
    label = "Start to a breakpoint in a Triton kernel, against the whole script alone"
    with bench.timing(label, "raw"):
        await _alone(_TRITON)
    with open(_TRITON) as file:
        line = next(number for number, text in enumerate(file, 1) if "mark: store" in text)
    start = time.perf_counter()
    async with open_client(bench.adapter) as client:
        await client.launch({"program": _TRITON, "python": sys.executable}, {_TRITON: [{"line": line}]})
        await stopped(client)
        bench.since(start, label)


async def operator_check(bench: Bench) -> None:
    alone, config = await _alone(_TRAIN, _STEPS), {"program": _TRAIN, "args": [_STEPS]}
    steps = {
        "under cuda-dap": await _debugged(bench, config),
        "under cuda-dap with `nan`": await _debugged(bench, {**config, "checks": ["nan"]}),
        "with `detect_anomaly`, and no debugger": await _alone(_TRAIN, _STEPS, "anomaly"),
    }
    for how, seconds in steps.items():
        label = f"A training step {how}, against the script alone"
        bench.record(label, "adapter", 1000 * float(seconds))
        bench.record(label, "raw", 1000 * float(alone))


TASKS = {task.__name__: task for task in (torch_start, triton_start, operator_check)}
