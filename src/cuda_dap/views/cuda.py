"""The CUDA scope: where a thread stands in its launch and on the hardware."""

import os

from cuda_dap.debugger.coords import Dim3, GpuThread, Kernel
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid, launch_stack
from cuda_dap.views import wording
from cuda_dap.views.tree import Node, fixed, lazy


def _triple(name: str, value: Dim3) -> Node:
    axes = (
        Node(axis, str(number), "unsigned int", f"{name}.{axis}") for axis, number in zip("xyz", value, strict=True)
    )
    return Node(name, str(value), "dim3" if name.endswith("Dim") else "uint3", name, fixed(*axes))


def launch_node(name: str, kernel: Kernel) -> Node:
    return Node(name, f"{wording.shorten(kernel.name)}<<<{kernel.grid}, {kernel.block}>>>", kernel.name)


async def cuda_scope(snapshot: Snapshot, thread: GpuThread) -> list[Node]:
    kernel = await grid.kernel(snapshot, thread.kernel)
    lanes = await grid.lanes(snapshot, thread)
    active, divergent = (sum(1 << lane.number for lane in lanes if lane.active == state) for state in (True, False))

    async def launch_trace() -> list[Node]:
        rows = await grid.table(snapshot, "launch-trace", thread)
        nodes = [launch_node(f"kernel {row['kernel']}", Kernel.from_row(row)) for row in rows]
        for level, call in enumerate(await launch_stack.read(snapshot, thread)):
            at = f" at {os.path.basename(call.file)}:{call.line}" if call.file else ""
            nodes.append(Node(f"host #{level}", f"{wording.shorten(call.function)}{at}"))
        return nodes or [Node("(none)", f'this cuda-gdb records one with `"cuda": {{"{launch_stack.SETTING}": true}}`')]

    origin = "launched by the host" if kernel.parent is None else f"launched by kernel {kernel.parent}"
    origin = origin if kernel.is_parent_known else "who launched it"
    return [
        _triple("threadIdx", thread.thread),
        _triple("blockIdx", thread.block),
        _triple("blockDim", kernel.block),
        _triple("gridDim", kernel.grid),
        Node("kernel", f"{kernel.id}: {wording.shorten(kernel.name)}", kernel.name),
        Node("grid", str(kernel.grid_id)),
        *(Node(name, value) for name, value in (await grid.hardware(snapshot, thread)).items()),
        Node("active lanes", f"{active:#010x}"),
        Node("divergent lanes", f"{divergent:#010x}"),
        Node("launch trace", origin, children=lazy(launch_trace)),
    ]
