"""`cuda-dap demo`: drives the real server over DAP, and prints what an editor would show. Then it finds a bug."""

import os
import sys
from argparse import Namespace
from pathlib import Path

import anyio

from cuda_dap.cli.install_debugger import install
from cuda_dap.cli.signals import run_until_signalled
from cuda_dap.headless import main as headless
from cuda_dap.headless.options import Options
from cuda_dap.headless.output import Console
from cuda_dap.headless.runner import FINDING_STATUS
from cuda_dap.protocol.client import Client, open_client
from cuda_dap.protocol.framing import Message
from cuda_dap.system import scratch
from cuda_dap.system.children import capture
from cuda_dap.system.errors import CudaDapError, SetupError
from cuda_dap.system.toolchain import find_debugger, find_tool, has_gpu, module_command

_SAMPLES = Path(__file__).parent.parent / "samples"
_SOURCE = _SAMPLES / "tour.cu"
_RECORDED_SOURCES = {"/build/programs": str(_SAMPLES)}
_FOCUS = "cuda block 1,1,0 thread 5,2,0"


def run(args: Namespace) -> int:
    try:
        find_debugger()
    except SetupError:
        if os.environ.get("CUDA_DAP_GDB"):
            raise
        install()
    with scratch.folder() as folder:
        return run_until_signalled(lambda: _tour(folder)) or _find_a_bug(folder)


def _find_a_bug(folder: str) -> int:
    """Has `cuda-dap run` find a NaN, or without a GPU explain a recorded crash."""
    program = os.path.join(folder, "normalise")
    if anyio.run(_build_sample, _SAMPLES / "normalise.cu", program):
        print("\nThe same kernel has crashed in this recorded run. `cuda-dap run -- ./tour trap` explains that so:\n")
        keys = {"coreFile": str(_SAMPLES / "tour_trap.nvcudmp.xz"), "sourceFileMap": _RECORDED_SOURCES}
        options = Options(["./tour", "trap"], keys=keys)
    else:
        print("\nNow for a bug whose place nobody knows, in 2,000 launches of a million threads.")
        print("\n$ cuda-dap run --check nan -- ./normalise")
        options = Options([program], ["--check", "nan"], checks=["nan"])
    sys.stdout.flush()
    status = anyio.run(headless.run, options, Console(sys.stdout.fileno()))
    return 0 if status == FINDING_STATUS else status or 1


async def _tour(folder: str) -> int:
    lines = _SOURCE.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith("mark: call"))
    program = os.path.join(folder, "tour")
    why_not_live = await _build_sample(_SOURCE, program)
    async with open_client(module_command("cuda_dap"), lambda body: print(body["output"], end="")) as client:
        if why_not_live:
            print(f"Opening a GPU core dump of tour.cu, recorded on an H100, because {why_not_live} here.")
            dump = str(_SAMPLES / "tour_call.nvcudmp.xz")
            await client.launch({"coreFile": dump, "sourceFileMap": _RECORDED_SOURCES})
        else:
            print(f"Debugging a live kernel on this machine's GPU, with a breakpoint at tour.cu:{line}.")
            await client.launch({"program": program}, {str(_SOURCE): [{"line": line}]})
        if (await client.event("stopped", "terminated"))["event"] != "stopped":
            raise CudaDapError("The kernel did not stop. `cuda-dap doctor` may say why.")
        print(f"\n> {_FOCUS}")
        answer = await client.request("evaluate", {"expression": _FOCUS, "context": "repl"})
        print(answer["result"].split("\n")[0])
        await _show_stop(client, (await client.event("stopped"))["body"]["threadId"], lines)
    return 0


async def _build_sample(source: Path, program: str) -> str | None:
    """Builds the sample for this machine's GPU. Returns None, or the reason why it can't be debugged live."""
    if not has_gpu():
        return "there is no GPU"
    nvcc = find_tool("nvcc")
    if not nvcc:
        return "there is no nvcc"
    output = await capture([nvcc, "-g", "-G", "-arch=native", "-o", program, str(source)], 300)
    return "nvcc could not build the sample" if output is None else None


async def _show_stop(client: Client, focus: int, lines: list[str]) -> None:
    print("\nThreads")
    for thread in (await client.request("threads"))["threads"]:
        print(f"  {'*' if thread['id'] == focus else ' '} {thread['name']}")
    print("\nStack")
    frames = (await client.request("stackTrace", {"threadId": focus}))["stackFrames"]
    for frame in frames:
        print(f"    {frame['name']} at {frame['source']['name']}:{frame['line']}: {lines[frame['line'] - 1].strip()}")
    for scope in (await client.request("scopes", {"frameId": frames[0]["id"]}))["scopes"]:
        print(f"\n{scope['name']}")
        variables = await _children(client, scope)
        if scope["name"] in ("Registers", "GPU"):
            variables = await _children(client, variables[0])
        if scope["name"] == "Registers":
            variables = [*variables[:4], *(variable for variable in variables[4:] if "holds" in variable["value"])]
        for variable in variables:
            print(f"    {variable['name']} = {variable['value']}")


async def _children(client: Client, parent: Message) -> list[Message]:
    body = await client.request("variables", {"variablesReference": parent["variablesReference"]})
    return list(body["variables"])
