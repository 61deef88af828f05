"""The GPU scope: every resident thread, by source line and through the hardware. Each level is read when opened."""

import os
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate

from cuda_dap.debugger.coords import Dim3, GpuThread, Kernel
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.state.grid import Warp
from cuda_dap.debugger.stop import Stop
from cuda_dap.system.plurals import counted
from cuda_dap.views import wording
from cuda_dap.views.across import selector
from cuda_dap.views.cuda import launch_node
from cuda_dap.views.frame import frame_locals
from cuda_dap.views.tree import Children, Node, Page, lazy, paged


def _over_runs(runs: list[range], make: Callable[[int], Node]) -> Children:
    """Pages through runs of numbers without listing them."""
    ends = list(accumulate(map(len, runs)))

    def at(index: int) -> Node:
        run = bisect_right(ends, index)
        return make(runs[run][index - ends[run]])

    return paged(range(ends[-1] if ends else 0), at)


@dataclass(frozen=True)
class GpuTree:
    """Builds the nodes of the GPU scope for one stop."""

    stop: Stop

    @property
    def snapshot(self) -> Snapshot:
        return self.stop.snapshot

    async def roots(self) -> list[Node]:
        return [
            Node("Threads by line", "smallest group first", children=lazy(self._lines)),
            Node("Devices", "kernels, blocks, warps and lanes", children=lazy(self._devices)),
            Node("SMs", "the warps on each", children=lazy(self._sms)),
            Node("Contexts", "their devices and states", children=lazy(self._contexts)),
        ]

    async def _lines(self) -> list[Node]:
        groups = await self.stop.group_threads()
        has_several_kernels = len({group.kernel for group in groups}) > 1
        nodes = []
        for group in groups:
            name = group.position
            if has_several_kernels:
                name += f" in {wording.shorten(group.kernel.name)} (kernel {group.kernel.id})"
            nodes.append(Node(name, group.description, children=self._threads(group.kernel, group.runs)))
        return nodes

    def _threads(self, kernel: Kernel, runs: list[range]) -> Children:
        def make(rank: int) -> Node:
            thread = kernel.thread_at(rank)
            return self._thread(f"{thread.block} {thread.thread}", "its locals", thread)

        return _over_runs(sorted(runs, key=lambda run: run.start), make)

    def _thread(self, name: str, value: str, thread: GpuThread) -> Node:
        async def fetch(page: Page) -> list[Node]:
            frame = (await self.stop.stack(thread))[0]
            return await frame_locals(self.snapshot, frame, page, selector(thread))

        return Node(name, value, children=Children(fetch))

    async def _devices(self) -> list[Node]:
        return [self._device(row) for row in await grid.table(self.snapshot, "devices")]

    def _device(self, row: dict[str, str]) -> Node:
        async def kernels() -> list[Node]:
            running = (await grid.kernels(self.snapshot)).values()
            return [self._kernel(kernel) for kernel in running if kernel.device == int(row["device"])]

        value = f"{row.get('name') or row['description']}, {row['sm_type']}, {row['num_sms']} SMs"
        return Node(f"device {row['device']}", value, children=lazy(kernels))

    def _kernel(self, kernel: Kernel) -> Node:
        node = launch_node(f"kernel {kernel.id}", kernel)
        node.value += "" if kernel.parent is None else f", launched by kernel {kernel.parent}"
        node.children = lazy(lambda: self._kernel_parts(kernel))
        return node

    async def _kernel_parts(self, kernel: Kernel) -> list[Node]:
        resident, running = await grid.blocks(self.snapshot, kernel.id), await grid.kernels(self.snapshot)
        blocks = _over_runs(resident, lambda rank: self._block(kernel, kernel.grid.at(rank)))
        nodes = [
            Node("blocks", f"{blocks.length:,} of {kernel.grid.volume:,} resident", children=blocks),
            Node("grid", str(kernel.grid_id)),
            Node("status", kernel.status),
        ]
        if clusters := await grid.table(self.snapshot, f"clusters kernel {kernel.id}"):
            size = clusters[0].get("clusterDim")
            nodes.append(Node("clusters", f"{len(clusters):,} of {size} blocks", children=paged(clusters, _cluster)))
        if kernel.parent is not None:
            parent = running.get(kernel.parent)
            nodes.append(self._kernel(parent) if parent else Node("", f"kernel {kernel.parent}, which has ended"))
            nodes[-1].name = "parent"
        if children := [other for other in running.values() if other.parent == kernel.id]:
            nodes.append(Node("children", counted(len(children), "kernel"), children=paged(children, self._kernel)))
        return nodes

    def _block(self, kernel: Kernel, block: Dim3) -> Node:
        async def warps() -> list[Node]:
            return [await self._warp(f"warp {w.index}", w) for w in await grid.warps(self.snapshot, kernel.id, block)]

        return Node(f"block {block}", "its warps", children=lazy(warps))

    async def _warp(self, name: str, warp: Warp) -> Node:
        masks = f"active {warp.active:#010x}"
        if warp.divergent:
            masks += f", divergent {warp.divergent:#010x}"
        return Node(name, f"{await self._position(warp.leader)}, {masks}", children=lazy(lambda: self._lanes(warp)))

    async def _position(self, thread: GpuThread) -> str:
        frame = (await self.stop.stack(thread))[0]
        where = f"{os.path.basename(frame.file)}:{frame.line}" if frame.file else f"{frame.pc:#x}"
        return f"{where}, {frame.note}" if frame.note else where

    async def _lanes(self, warp: Warp) -> list[Node]:
        kernel = await grid.kernel(self.snapshot, warp.leader.kernel)
        live = {lane.thread: lane for lane in await grid.lanes(self.snapshot, warp.leader)}
        positions = {lane.pc: lane.thread for lane in live.values()}
        where = {pc: await self._position(thread) for pc, thread in positions.items()}
        nodes = []
        for number, thread in enumerate(kernel.warp_of(warp.leader)):
            if lane := live.get(thread):
                state = "active" if lane.active else "divergent"
                nodes.append(
                    self._thread(f"lane {number}", f"thread {thread.thread}, {state}, {where[lane.pc]}", thread)
                )
            else:
                nodes.append(Node(f"lane {number}", f"thread {thread.thread}, exited"))
        return [*nodes, Node("convergence barriers", "by lane", children=lazy(lambda: self._barriers(warp.leader)))]

    async def _barriers(self, thread: GpuThread) -> list[Node]:
        rows = await grid.table(self.snapshot, "barriers", thread)
        nodes = [Node(f"lane {r['lane']}", f"{r['thread_state']}; barriers: {r['barriers']}") for r in rows]
        return nodes or [Node("(none)", "this cuda-gdb or dump has no convergence barrier state")]

    async def _sms(self) -> list[Node]:
        devices = sorted({kernel.device for kernel in (await grid.kernels(self.snapshot)).values()})
        return [
            self._sm(device, int(row["sm"]), int(row["active_warps_mask"], 16), len(devices) > 1)
            for device in devices
            for row in await grid.table(self.snapshot, f"sms device {device}")
        ]

    def _sm(self, device: int, sm: int, mask: int, name_device: bool) -> Node:
        async def warps() -> list[Node]:
            found = await grid.warps_on_sm(self.snapshot, device, sm)
            return [
                await self._warp(f"kernel {w.leader.kernel} block {w.leader.block} warp {w.index}", w) for w in found
            ]

        name = f"device {device} SM {sm}" if name_device else f"SM {sm}"
        return Node(name, counted(mask.bit_count(), "warp"), children=lazy(warps))

    async def _contexts(self) -> list[Node]:
        rows = await grid.table(self.snapshot, "contexts")
        return [Node(f"context {row['context']}", f"device {row['device']}, {row['state']}") for row in rows]


def _cluster(row: dict[str, str]) -> Node:
    blocks = f"blocks {row['from']} to {row['to']}" if "from" in row else f"block {row.get('blockIdx')}"
    return Node(f"cluster {row['clusterIdx']}", blocks)
