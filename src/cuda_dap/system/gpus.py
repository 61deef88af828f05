"""This machine's GPUs, and the programs that are being debugged on them."""

import csv
import re
from dataclasses import dataclass

import anyio

from cuda_dap.system import procfs
from cuda_dap.system.children import capture
from cuda_dap.system.toolchain import has_gpu


@dataclass(frozen=True)
class Gpu:
    """One GPU, as nvidia-smi describes it."""

    index: str
    name: str
    capability: int
    driver: str
    drives_display: bool


_known_gpus: list[Gpu] = []


async def list_gpus() -> list[Gpu]:
    rows = await _query("gpu", "index", "name", "compute_cap", "driver_version", "display_active")
    return [Gpu(row[0], row[1], int(re.sub(r"\D", "", row[2]) or 0), row[3], row[4] == "Enabled") for row in rows]


async def list_gpus_once() -> list[Gpu]:
    """Returns the GPUs, if the machine has a driver. nvidia-smi is slow, so its answer is kept."""
    if not _known_gpus and has_gpu():
        _known_gpus[:] = await list_gpus()
    return _known_gpus


def debugged_programs() -> list[int]:
    """Returns the processes that have loaded the driver under a cuda-gdb or cuda-gdbserver."""
    traced = ((pid, int(procfs.status(pid).get("TracerPid", 0))) for pid in procfs.pids())
    debugged = [pid for pid, tracer in traced if tracer and procfs.read(tracer, "comm").startswith("cuda-gdb")]
    # Another user's maps can't be read. Such a process counts, since cuda-gdb is seldom used on anything but CUDA.
    return [pid for pid in debugged if "libcuda.so" in (procfs.read(pid, "maps") or "libcuda.so")]


async def debugged_beside(pid: int) -> list[int]:
    """Returns the other programs that are being debugged on a GPU that this one uses."""
    others = [other for other in await anyio.to_thread.run_sync(debugged_programs) if other != pid]
    if not others:
        return []
    uses = await _query("compute-apps", "pid", "gpu_uuid")
    own_gpus = {gpu for user, gpu in uses if user == str(pid)}
    if own_gpus:
        users_of_own_gpus = {user for user, gpu in uses if gpu in own_gpus}
        return [other for other in others if str(other) in users_of_own_gpus]
    # In a container, nvidia-smi doesn't give our process ids. Sharing is then certain only if there is one GPU.
    return others if len(await list_gpus()) == 1 else []


async def _query(table: str, *columns: str) -> list[list[str]]:
    text = await capture(["nvidia-smi", f"--query-{table}={','.join(columns)}", "--format=csv,noheader"], 10) or ""
    return [row for row in csv.reader(text.splitlines(), skipinitialspace=True) if len(row) == len(columns)]
