"""The kinds of stop that an editor's checkboxes switch on: launches, API errors, C++ throws and bad floats."""

from cuda_dap.config.launch import Config
from cuda_dap.debugger.breakpoints.internal import AtThrow, InternalBreakpoint, InternalBreakpoints
from cuda_dap.debugger.checks.kernel_checks import KernelChecks
from cuda_dap.debugger.coords import Thread
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.debugger.targets import settings
from cuda_dap.mi.gdb import Gdb


async def _stop_at_throw(snapshot: Snapshot, thread: Thread) -> Stop:
    stop = Stop(snapshot, thread, StopReason.EXCEPTION, "C++ exception", "A C++ exception was thrown.")
    await stop.hide_runtime_frames()
    return stop


_THROW = InternalBreakpoint(AtThrow(), _stop_at_throw)


class ExceptionFilters:
    """Applies the filters `launch`, `apiError`, `throw`, `nan` and `inf`, on top of what the configuration asks for."""

    def __init__(
        self, gdb: Gdb, config: Config, internal_breakpoints: InternalBreakpoints, checks: KernelChecks
    ) -> None:
        self._checks = checks
        self._gdb = gdb
        self._config = config
        self._internal_breakpoints = internal_breakpoints
        self._filters: set[str] = set()

    async def apply_configuration(self) -> None:
        if self._config.break_on_launch:
            await self._set_break_on_launch()
        if self._config.on_api_error:
            await self._set_api_failures()

    async def set(self, filters: set[str]) -> None:
        changed, self._filters = filters ^ self._filters, filters
        self._checks.set_filters(filters)
        if "launch" in changed:
            await self._set_break_on_launch()
        if "apiError" in changed:
            await self._set_api_failures()
        if "throw" in filters:
            await self._internal_breakpoints.add(_THROW)
        else:
            await self._internal_breakpoints.remove(_THROW)

    async def _set_break_on_launch(self) -> None:
        configured = self._config.break_on_launch or self._config.cuda.get("break_on_launch", False)
        await settings.set_cuda(self._gdb, "break_on_launch", "launch" in self._filters or configured)

    async def _set_api_failures(self) -> None:
        configured = self._config.api_failures
        await settings.set_cuda(self._gdb, "api_failures", "stop" if "apiError" in self._filters else configured)
