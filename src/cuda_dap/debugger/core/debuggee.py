"""What is known about the debugged process between stops."""

import os
import re
import signal
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import anyio

from cuda_dap.binary.device_code import DeviceCode, has_device_code, is_built_for_debugging
from cuda_dap.binary.inlining import Inlining
from cuda_dap.config.paths import SourceMap
from cuda_dap.debugger.coords import Kernel, Thread
from cuda_dap.mi.records import Notice
from cuda_dap.system import procfs
from cuda_dap.system.gpus import Gpu, list_gpus
from cuda_dap.system.toolchain import has_gpu

Kind = Literal["launch", "attach", "remote", "dump"]


@dataclass(frozen=True)
class WatchedLocal:
    """A variable on the stack, and the call that it lives in."""

    name: str
    thread: Thread
    depth: int  # Counted from the outermost frame.
    function: str | None
    outermost: str | None


@dataclass
class Debuggee:
    kind: Kind
    program: str | None
    sources: SourceMap
    device_code: DeviceCode
    nvdisasm: str | None
    pid: int | None = None
    threads: dict[int, str | None] = field(default_factory=dict)
    libraries: dict[str, bool] = field(default_factory=dict)  # Whether each is still loaded.
    launches: dict[int, Kernel] = field(default_factory=dict)
    inlinings: dict[tuple[str, int], Inlining] = field(default_factory=dict)
    watched_locals: dict[str, WatchedLocal] = field(default_factory=dict)  # By the watched expression.
    _gpus: list[Gpu] | None = None
    runs_python: bool = False
    from_sanitizer: bool = False
    disassembling: dict[str, anyio.Lock] = field(default_factory=dict)
    uses_cuda: bool = False
    dumped_spaces: frozenset[str] = frozenset()
    launch_error: str | None = None
    forked: bool = False
    backend_error: str | None = None

    @property
    def local_pid(self) -> int | None:
        return self.pid if self.kind in ("launch", "attach") else None

    @property
    def may_run_python(self) -> bool:
        return self.runs_python or self.kind in ("dump", "remote")

    @cached_property
    def has_device_code(self) -> bool:
        return bool(self.program and has_device_code(self.program))

    @cached_property
    def is_built_for_debugging(self) -> bool:
        return bool(self.has_device_code and self.program and is_built_for_debugging(self.program))

    async def list_gpus(self) -> list[Gpu]:
        if self._gpus is None:
            self._gpus = await list_gpus() if self.kind != "remote" and has_gpu() else []
        return self._gpus

    def observe(self, notice: Notice) -> None:
        if notice.name == "=thread-group-started":
            self.pid = int(notice.fields["pid"])
            self.launches.clear()
        elif notice.name == "=thread-group-exited":
            self.pid = None
        elif notice.name == "=thread-created" and self.kind != "dump":  # A dump's one thread is a placeholder.
            self.threads[int(notice.fields["id"])] = None
        elif notice.name == "=thread-exited":
            self.threads.pop(int(notice.fields["id"]), None)
        elif notice.name == "=library-loaded":
            self.libraries[path := library_path(notice)] = True
            self.uses_cuda |= "libcuda.so" in path
        elif notice.name == "=library-unloaded":
            self.libraries[library_path(notice)] = False

    def has_pending_interrupt(self) -> bool:
        pending = procfs.status(self.local_pid).get("ShdPnd", "") if self.local_pid else ""
        return any(procfs.has_signal(pending, number) for number in (signal.SIGINT, signal.SIGSTOP))

    def interrupt(self) -> bool:
        """Signals a local process directly, which works even while cuda-gdb reads no commands."""
        if not (pid := self.local_pid):
            return False
        # A program that blocks SIGINT would take it later, through sigwait, as an order to quit.
        blocked = procfs.has_signal(procfs.status(pid).get("SigBlk", ""), signal.SIGINT)
        waiting = "sigtimedwait" in procfs.read(pid, "wchan")
        with suppress(OSError):
            os.kill(pid, signal.SIGSTOP if blocked or waiting else signal.SIGINT)
        return True


def library_path(notice: Notice) -> str:
    # Large programs load hundreds of libraries; one field doesn't need the whole parser.
    match = re.search(r'host-name="([^"\\]*)"', notice.body)
    return match[1] if match else str(notice.fields.get("host-name", ""))
