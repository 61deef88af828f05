"""The facts about the debugged program that hold from one stop to the next."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from cuda_dap.binary.device_code import DeviceCode, has_device_code, is_built_for_debugging
from cuda_dap.binary.dump_records import ExitedFault
from cuda_dap.config.paths import SourceMap
from cuda_dap.debugger.coords import HostThread, Kernel
from cuda_dap.mi.records import Notice
from cuda_dap.system.errors import CudaDapError

_READ_ONLY = "A core dump is read-only: it can't be changed or run."


@dataclass(frozen=True)
class DumpFacts:
    """What is known of an open core dump."""

    spaces: frozenset[str]  # Those of global, shared and local memory that it holds.
    from_sanitizer: bool  # Whether we have had compute-sanitizer make it.
    skips_abort: bool = False
    exited_faults: Sequence[ExitedFault] = ()

    @property
    def has_memory(self) -> bool:
        return bool(self.spaces)


@dataclass
class Debuggee:
    """The program being debugged, whether it is a live process or a dump."""

    program: str | None
    sources: SourceMap
    device_code: DeviceCode
    nvdisasm: str | None
    runs_python: bool
    locate: Callable[[str], str]  # Makes a path that the user has typed absolute.

    # The kind of target decides these three.
    can_resume: bool
    can_write: bool
    is_local: bool  # Whether it is a process of this machine, which we can signal and look at in /proc.

    could_hold_accesses: bool = False  # Whether `instrument: always` would make its faults exact.
    keeps_signals: bool = False  # Whether all signals go to the program, SIGINT too, as without debugging.
    records_launch_stacks: bool = False
    is_servers_child: bool = False  # Whether cuda-gdbserver has started it, rather than attached to it.
    debugs_children: bool = False
    child_may_use_cuda: bool = False
    puts_off_symbols: bool = False  # See `state/library_symbols.py`.

    # These follow from what cuda-gdb reports.
    dump: DumpFacts | None = None
    pid: int | None = None
    threads: dict[int, str | None] = field(default_factory=dict)  # Host threads, with their names once read.
    libraries: dict[str, bool] = field(default_factory=dict)  # Whether each is still loaded.
    unread_libraries: set[str] = field(default_factory=set)  # The loaded ones whose symbols we have put off reading.
    launches: dict[int, Kernel] = field(default_factory=dict)
    uses_cuda: bool = False
    forked: bool = False
    driver_will_fork: bool = False  # The driver starts a helper for cuda-gdb, which is no fork of the program's own.
    launch_error: str | None = None
    backend_error: str | None = None
    may_have_lost_hits: bool = False  # See `control/stall_warning.py`.

    @property
    def local_pid(self) -> int | None:
        return self.pid if self.is_local else None

    @property
    def first_host_thread(self) -> HostThread:
        """A dump lists no host threads, and its placeholder has the number 1."""
        return HostThread(next(iter(self.threads), 1))

    @property
    def may_run_python(self) -> bool:
        """A dump or a remote target doesn't tell us which program it is."""
        return self.runs_python or not self.is_local

    @cached_property
    def has_device_code(self) -> bool:
        return bool(self.program and has_device_code(self.program))

    @cached_property
    def is_built_for_debugging(self) -> bool:
        return bool(self.has_device_code and self.program and is_built_for_debugging(self.program))

    def require_resumable(self) -> None:
        if not self.can_resume:
            raise CudaDapError(_READ_ONLY)

    def require_writable(self) -> None:
        if not self.can_write:
            raise CudaDapError(_READ_ONLY)

    def note_fork(self) -> None:
        self.forked |= not self.driver_will_fork
        self.driver_will_fork = False

    def observe(self, notice: Notice) -> None:
        if notice.name == "=thread-group-started":
            self.pid = int(notice.fields["pid"])
            self.launches.clear()
        elif notice.name == "=thread-group-exited":
            self.pid = None
        elif notice.name == "=thread-created" and not self.dump:  # A dump's one thread is a placeholder.
            self.threads[int(notice.fields["id"])] = None
        elif notice.name == "=thread-exited":
            self.threads.pop(int(notice.fields["id"]), None)
        elif notice.name == "=library-loaded":
            path = library_path(notice)
            self.libraries[path] = True
            if self.puts_off_symbols:
                self.unread_libraries.add(path)
            self.uses_cuda |= "libcuda.so" in path
            self.driver_will_fork |= "libcudadebugger.so" in path
        elif notice.name == "=library-unloaded":
            self.libraries[library_path(notice)] = False
            self.unread_libraries.discard(library_path(notice))


def library_path(notice: Notice) -> str:
    # Large programs load hundreds of libraries, and one field doesn't need the whole parser.
    match = re.search(r'host-name="([^"\\]*)"', notice.body)
    return match[1] if match else str(notice.fields.get("host-name", ""))
