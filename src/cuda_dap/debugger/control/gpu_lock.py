"""Adapters on one GPU take turns to run on from GPU halts that the user never sees.

A search or a logpoint resumes hundreds of times. If two debuggers' kernels run to their breakpoints at the same time,
the driver may lose a hit (see `stall_warning.py`). A turn lasts from a resume to the next halt.
"""

import errno
import socket
from collections.abc import Callable

import anyio

from cuda_dap.debugger.coords import GpuThread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import grid

_POLL_SECONDS = 0.002
_TURN_SECONDS = 2.0  # The next halt may be far off, or wait for the other program.
_WAIT_SECONDS = 10.0
_SKIP_SECONDS = 60.0  # After a wait in vain we take no turns this long, so that a frozen adapter can't slow us.


class GpuLock:
    """A lock on one GPU that all adapters of this machine share. A wait for it ends early once `give_up` holds."""

    def __init__(self, give_up: Callable[[], bool]) -> None:
        self._give_up = give_up
        self._buses: dict[int, str] = {}
        self._held: socket.socket | None = None
        self._until = self._skip_until = 0.0

    async def take_for(self, snapshot: Snapshot, thread: GpuThread) -> None:
        if not snapshot.debuggee.local_pid:
            return
        if not self._buses:  # Device numbers differ between programs, by CUDA_VISIBLE_DEVICES.
            self._buses = {int(row["device"]): row.get("pci_bus", "") for row in await grid.table(snapshot, "devices")}
        await self.take(self._buses.get((await grid.kernel(snapshot, thread.kernel)).device, ""))

    async def take(self, gpu: str) -> None:
        """Waits for a turn on the GPU with this bus id, and goes on without one if none comes."""
        self.end()
        if anyio.current_time() < self._skip_until:
            return
        with anyio.move_on_after(_WAIT_SECONDS) as wait:
            # Whoever waits holds a second lock, so that one adapter can't have turn after turn.
            if next_in_line := await self._claim(f"{gpu}-door"):
                with next_in_line:
                    self._held = await self._claim(f"{gpu}-turn")
        if wait.cancelled_caught:
            self._skip_until = anyio.current_time() + _SKIP_SECONDS
        self._until = anyio.current_time() + _TURN_SECONDS

    def end(self) -> None:
        if self._held:
            self._held.close()
            self._held = None

    def end_if_overdue(self) -> None:
        if anyio.current_time() >= self._until:
            self.end()

    async def _claim(self, name: str) -> socket.socket | None:
        """Locks by binding an abstract socket name, which needs no file, spans users and ends with its owner."""
        while not self._give_up():
            lock = socket.socket(socket.AF_UNIX)
            try:
                lock.bind(f"\0cuda-dap-gpu-{name}")
            except OSError as error:
                lock.close()
                if error.errno != errno.EADDRINUSE:
                    break
                await anyio.sleep(_POLL_SECONDS)
            else:
                return lock
        return None
