"""What the rest of the debugger sees of the checks inside kernels."""

import importlib
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import TYPE_CHECKING

import anyio.to_thread

from cuda_dap.config.launch import Config
from cuda_dap.debugger.breakpoints import explanations
from cuda_dap.debugger.breakpoints.hit_test import Describe, HitTester
from cuda_dap.debugger.breakpoints.internal import AtFunction, InternalBreakpoint
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.checks.code_space import CodeSpace
from cuda_dap.debugger.checks.host_watchpoints import HostWatchpoints
from cuda_dap.debugger.checks.outcome import Trap
from cuda_dap.debugger.checks.wanted import Wanted
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.system.plurals import counted

if TYPE_CHECKING:
    from cuda_dap.debugger.checks.loading import Loader
    from cuda_dap.debugger.checks.traps import Traps

# The driver's functions that load device code, and whether each takes a file's name in place of an image.
_LOADERS = {
    **dict.fromkeys(("cuLibraryLoadData", "cuModuleLoadData", "cuModuleLoadDataEx", "cuModuleLoadFatBinary"), False),
    **dict.fromkeys(("cuLibraryLoadFromFile", "cuModuleLoad"), True),
}
_NEVER = '`instrument` is "never"'


class KernelChecks:
    """The checks of one program. It does next to nothing until the program loads device code."""

    def __init__(
        self, config: Config, breakpoints: Breakpoints, output: Output, describe: Describe, resources: ExitStack
    ) -> None:
        self.is_pausing: Callable[[], bool] = lambda: False
        self.operator_stops = 0  # The NaNs that the agent has found in PyTorch's operators.
        self._wanted = Wanted(config)
        self._breakpoints = breakpoints
        self._output = output
        self._describe = describe
        self._resources = resources
        self._hooks: list[InternalBreakpoint] = []
        self._host_watchpoints = HostWatchpoints(breakpoints)
        self._space = CodeSpace()
        self._pid: int | None = None
        self._loader: Loader | None = None
        self._traps: Traps | None = None

    def prepare(self, can_rewrite: bool) -> None:
        """Settles whether this program's kernels may be rewritten, before any breakpoint is set."""
        writes = self._breakpoints.watchpoints.coverage
        if self._wanted.config.instrument == "never":
            self._breakpoints.slow_reason, writes.impossible = _NEVER, f"{_NEVER}."
        elif self._wanted.config.sanitizer_checks and not can_rewrite:
            writes.impossible = "These checks can't be combined with compute-sanitizer's."
        elif can_rewrite and not self._wanted.config.no_debug:
            self._breakpoints.slow_reason, writes.impossible = explanations.LOADED_EARLIER, None
            self._hooks = [
                InternalBreakpoint(AtFunction(name), partial(self._on_load, takes_path), stays_enabled=True)
                for name, takes_path in _LOADERS.items()
            ]
        self._warn_if_impossible(bool(self._wanted.config.kernel_checks))

    def set_filters(self, filters: set[str]) -> None:
        before, self._wanted.filters = self._wanted.floats, filters
        added = self._wanted.floats - before
        self._warn_if_impossible(bool(added))
        if added and self._loader:
            from cuda_dap.debugger.checks import coverage

            if warning := coverage.lacks_float_checks(self._loader.modules, added):
                self._output.output(warning + "\n", "important")

    async def before_starting(self, debuggee: Debuggee) -> None:
        await self._set_hooks()
        debuggee.could_hold_accesses = bool(self._hooks) and not self._wanted.is_always
        if self._hooks and (debuggee.has_device_code or debuggee.runs_python):
            start = InternalBreakpoint(AtFunction("__libc_start_main", once=True), self._space.reserve_early)
            await self._breakpoints.internal.add(start)

    async def import_ahead(self) -> None:
        """Imports the rewriter while the driver starts, which takes much longer, so that the first load needn't."""
        if self._hooks:
            names = ["cuda_dap.debugger.checks.loading", "cuda_dap.debugger.checks.traps"]
            if self._wanted.floats or any(point.filter.picks_threads for point in self._breakpoints):
                names += ["cuda_dap.ptx.recover", "cuda_dap.ptx.debug_info"]
            await anyio.to_thread.run_sync(lambda: list(map(importlib.import_module, names)), abandon_on_cancel=True)

    async def examine_trap(self, snapshot: Snapshot, thread: GpuThread, pc: int) -> Trap | None:
        """Returns None if the trap is the program's own."""
        return await self._traps.examine(snapshot, thread, pc) if self._traps else None

    @property
    def has_modules(self) -> bool:
        return bool(self._loader and self._loader.modules)

    @property
    def has_traps(self) -> bool:
        return bool(self._traps and self._traps.can_happen)

    async def examine_stepped_warp(self, snapshot: Snapshot, thread: GpuThread, has_arrived: bool) -> Trap | None:
        """Looks for a lane that waits at a trap. cuda-gdb reports none that it has stepped over."""
        return await self._traps.examine_warp(snapshot, thread, has_arrived) if self._traps else None

    def note_waiting_warps(self) -> None:
        """Tells cuda-gdb's breakpoints of the warps that wait on their lines, at the trap of an earlier condition."""
        for breakpoint in self._breakpoints:
            if self._traps and breakpoint.hits.has_unchecked_warps:
                breakpoint.binding.trap_addresses |= self._traps.conditions.trap_addresses(breakpoint)

    async def before_resuming(self, snapshot: Snapshot, place: Place) -> None:
        await self._set_hooks()
        if snapshot.debuggee.uses_cuda:
            await self._host_watchpoints.set_hooks()
        if self._traps:
            await self._traps.update_kernels(snapshot, place)

    async def before_detaching(self, snapshot: Snapshot) -> None:
        if self._traps:
            await self._traps.switch_off(snapshot)

    def report_at_exit(self, debuggee: Debuggee) -> None:
        if not (self._hooks and self._wanted.floats):
            return
        from cuda_dap.debugger.checks import coverage

        modules, found = self._loader.modules if self._loader else [], self._traps.floats.found if self._traps else 0
        text = coverage.summary(modules, self._wanted.floats, found)
        if self.operator_stops:
            text += f" PyTorch's own operators made NaNs at {counted(self.operator_stops, 'place')}."
        if debuggee.may_have_lost_hits:
            text += f" {explanations.LOST_HIT}"
        self._output.output(text + "\n")

    async def _set_hooks(self) -> None:
        """Sets the breakpoints on the driver's loaders, also after the console's `delete` has removed them."""
        for hook in self._hooks:
            await self._breakpoints.internal.add(hook)

    def _warn_if_impossible(self, is_asked_for: bool) -> None:
        reason = self._breakpoints.watchpoints.coverage.impossible
        if is_asked_for and reason and not self._wanted.config.no_debug:
            self._output.output(f"No kernel is checked. {reason}\n", "important")

    async def _on_load(self, takes_path: bool, snapshot: Snapshot, thread: Thread) -> None:
        from cuda_dap.debugger.checks import coverage
        from cuda_dap.debugger.checks.images import LoaderCall
        from cuda_dap.debugger.checks.loading import Loader
        from cuda_dap.debugger.checks.traps import Traps

        breakpoints, output = self._breakpoints, self._output
        if not self._loader or self._pid != snapshot.debuggee.pid:  # The console's `run` starts a new process.
            self._pid = snapshot.debuggee.pid
            self._loader = Loader(snapshot.gdb.path, self._wanted, breakpoints, output, self._space, self._resources)
            tester = HitTester(breakpoints.inserter, output, self._describe)
            self._traps = Traps(self._loader.modules, self._wanted, breakpoints, tester, output, self.is_pausing)
        await self._loader.load(snapshot, LoaderCall(snapshot, thread, takes_path))
        await self._host_watchpoints.suspend_until_return(snapshot, thread)
        coverage.count_writers(self._loader.modules, breakpoints.watchpoints.coverage)
        for breakpoint in breakpoints:
            if breakpoint.binding.device_watch:
                breakpoints.refresh_status(breakpoint)
