"""Finds out what caused a halt. A new kind of stop is recognised here, unless it is an internal breakpoint's."""

import signal
from contextlib import suppress
from dataclasses import replace

from cuda_dap.debugger.breakpoints.hit_filter import HitFilter
from cuda_dap.debugger.breakpoints.hit_test import Hit
from cuda_dap.debugger.breakpoints.model import Breakpoint
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.checks.kernel_checks import KernelChecks
from cuda_dap.debugger.checks.outcome import Trap
from cuda_dap.debugger.control import long_steps, stepping, stops
from cuda_dap.debugger.control.decide import ExaminedHalt, needs_position
from cuda_dap.debugger.control.halt import Halt
from cuda_dap.debugger.control.intents import Intent
from cuda_dap.debugger.control.interrupts import Interrupts
from cuda_dap.debugger.control.run_state import Halted
from cuda_dap.debugger.control.stepping import Kind, Position, Step
from cuda_dap.debugger.coords import GpuThread, HostThread, Thread
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.focus import Unreachable
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.diagnosis import faults
from cuda_dap.debugger.state import grid
from cuda_dap.debugger.state.grid import WarpKey
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.mi.quoting import console
from cuda_dap.system import procfs

_SIGNALS_FROM_OUTSIDE = ("SIGPIPE", "SIGXFSZ", "SIGHUP", "SIGTERM", "SIGQUIT", "SIGUSR1", "SIGUSR2")


class Examiner:
    """Examines halts. One halt can bring hits in several GPU threads, so it keeps those that are not shown yet."""

    def __init__(
        self, breakpoints: Breakpoints, checks: KernelChecks, hit_filter: HitFilter, interrupts: Interrupts
    ) -> None:
        self._checks = checks
        self._breakpoints = breakpoints
        self._hit_filter = hit_filter
        self._interrupts = interrupts
        self._waiting_hits: list[Hit] = []

    async def examine(self, halted: Halted) -> ExaminedHalt:
        snapshot, halt, intent = halted.snapshot, halted.halt, halted.intent
        is_ours = (halt.is_interrupt and self._interrupts.claim()) or halt.names_breakpoint
        if _is_handled_by_python(snapshot.debuggee, halt):
            # It is passed on when we resume. Until then it is like an interrupt of ours.
            halt, is_ours = replace(halt, record={**halt.record, "signal-name": "0"}), True
        trap, position = await self._find_trap(snapshot, halt, intent), None
        if trap:
            cause, is_ours = await self._with_other_hits(snapshot, trap.stop), True
        else:
            cause = await self._find_cause(snapshot, halt)
        if isinstance(intent, Step) and intent.line:
            return await self._examine_long_step(ExaminedHalt(snapshot, halt, cause, is_ours), intent)
        if not cause and isinstance(intent, Step) and needs_position(halt, intent):
            position = await _position_of_step(snapshot, halt, intent)
        return ExaminedHalt(snapshot, halt, cause, is_ours, position)

    async def _examine_long_step(self, examined: ExaminedHalt, step: Step) -> ExaminedHalt:
        """Other GPU threads pass plain breakpoints meanwhile, or the step would end in the next to reach its line.

        So does the stepping thread on its own line, where a breakpoint can have a location after each inlined call.
        """
        snapshot, cause, line = examined.snapshot, examined.cause, step.line
        assert line
        plain = [point for point in self._breakpoints if point.is_plain]
        elsewhere = [point for point in plain if point.label != f"{line.file}:{line.number}"]
        if cause:
            passed = {point.id for point in plain if cause.thread != step.request.thread or point not in elsewhere}
            if not (isinstance(cause.thread, GpuThread) and cause.breakpoints and passed.issuperset(cause.breakpoints)):
                return examined
        if filtered := next((hit for hit in self._waiting_hits if not hit.breakpoint.is_plain), None):
            self._waiting_hits.remove(filtered)
            return replace(examined, cause=stops.for_hits(snapshot, [filtered], {}))
        position = await _position_of_step(snapshot, examined.halt, step)
        addresses = {address for point in elsewhere for address in point.device_addresses()}
        move = await long_steps.next_move(snapshot, step, position, addresses) if position else None
        return replace(examined, cause=None, position=position, long_move=move)

    @property
    def may_have_waiting_hits(self) -> bool:
        """Whether continuing now could take warps past a breakpoint that should stop in them."""
        return bool(self._waiting_hits or self._hit_filter.with_unchecked_warps())

    async def examine_waiting_hits(self, halted: Halted, shown: Thread) -> ExaminedHalt:
        """Looks for another hit at the halt of a stop that the user has just continued from."""
        self._checks.note_waiting_warps()
        hits = self._waiting_hits + await self._hit_filter.hits_of_unchecked_warps(halted.snapshot, shown)
        self._waiting_hits = [hit for hit in hits if self._breakpoints.get(hit.breakpoint.id)]
        cause = stops.for_hits(halted.snapshot, [self._waiting_hits.pop(0)], {}) if self._waiting_hits else None
        return ExaminedHalt(halted.snapshot, halted.halt, cause, is_ours=True)

    def all_warps_moved(self) -> None:
        self._hit_filter.forget_checked_warps()
        self._waiting_hits = []

    def one_warp_moved(self, warp: WarpKey, thread: GpuThread) -> None:
        self._hit_filter.forget_checked_warps(warp)
        self._waiting_hits = [hit for hit in self._waiting_hits if hit.thread != thread]

    async def _find_trap(self, snapshot: Snapshot, halt: Halt, intent: Intent) -> Trap | None:
        if halt.is_trap and isinstance(halt.thread, GpuThread):
            return await self._checks.examine_trap(snapshot, halt.thread, halt.pc)
        stepped = intent.request.thread if isinstance(intent, Step) else None
        if isinstance(stepped, GpuThread) and (halt.is_interrupt or halt.ends_step):
            return await self._checks.examine_stepped_warp(snapshot, stepped, has_arrived=halt.ends_step)
        return None

    async def _with_other_hits(self, snapshot: Snapshot, own_stop: Stop | None) -> Stop | None:
        self._waiting_hits += await self._hit_filter.unreported_hits(snapshot)
        if own_stop or not self._waiting_hits:
            return own_stop
        return stops.for_hits(snapshot, [self._waiting_hits.pop(0)], {})

    async def _find_cause(self, snapshot: Snapshot, halt: Halt) -> Stop | None:
        if halt.is_trap and isinstance(halt.thread, HostThread) and snapshot.debuggee.keeps_signals:
            await snapshot.gdb.run(console("handle SIGTRAP pass"))  # From the start on, this would end the program.
        if halt.is_signal:
            return await stops.for_signal(snapshot, halt.thread, halt.record)
        if halt.internal and halt.is_temporary:  # cuda-gdb's notice that it is gone may still be on its way.
            self._breakpoints.internal.forget(halt.internal)
        may_have_kernels = self._checks.has_modules  # This halt may be for the first of them.
        if halt.internal and (stop := await halt.internal.on_hit(snapshot, halt.thread)):
            return stop
        if halt.internal and may_have_kernels and (stop := await self._stop_hidden_by_host(snapshot)):
            return stop
        if stop := await self._stop_for_users_breakpoints(snapshot, halt):
            return stop
        if halt.is_temporary and not (halt.breakpoint or halt.internal):  # The user has set it by an MI command.
            return Stop(snapshot, halt.thread, StopReason.BREAKPOINT)
        if halt.is_kernel_launch:
            return Stop(snapshot, halt.thread, StopReason.ENTRY, "Kernel launch")
        return None

    async def _stop_hidden_by_host(self, snapshot: Snapshot) -> Stop | None:
        """cuda-gdb reports our host breakpoint in place of a fault or a hit at that moment, and then passes it."""
        if not await grid.kernels(snapshot):
            return None
        if thread := await faults.unreported(snapshot):
            return await stops.for_fault(snapshot, thread, None, trapped=False)
        return await self._with_other_hits(snapshot, None)

    async def _stop_for_users_breakpoints(self, snapshot: Snapshot, halt: Halt) -> Stop | None:
        hits = await self._hit_filter.hits_at_halt(snapshot, halt.thread, halt.pc, self._still_wanted(halt))
        if not hits:
            return None
        if halt.ends_step and hits[0].thread != halt.thread:  # The user's step is shown first.
            self._waiting_hits += hits
            return None
        self._waiting_hits += [hit for hit in hits if hit.thread != hits[0].thread]
        stop = stops.for_hits(snapshot, hits, halt.record)
        stop.breakpoints = [id for id in stop.breakpoints if self._breakpoints.get(id)]
        return stop

    def _still_wanted(self, halt: Halt) -> Breakpoint | None:
        """Returns the halt's breakpoint, unless the user has removed it since. A temporary one removes itself."""
        breakpoint = halt.breakpoint
        if breakpoint and (self._breakpoints.get(breakpoint.id) or halt.is_temporary):
            return breakpoint
        return None


def _is_handled_by_python(debuggee: Debuggee, halt: Halt) -> bool:
    """Python ignores SIGPIPE and raises an exception instead, and programs set handlers for other such signals."""
    name = halt.record.get("signal-name")
    if not (name in _SIGNALS_FROM_OUTSIDE and debuggee.runs_python and debuggee.local_pid):
        return False
    status, number = procfs.status(debuggee.local_pid), signal.Signals[name]
    return any(procfs.has_signal(status.get(mask, ""), number) for mask in ("SigIgn", "SigCgt"))


async def _position_of_step(snapshot: Snapshot, halt: Halt, step: Step) -> Position | None:
    thread = step.request.thread
    with suppress(Unreachable):
        position = await stepping.read_position(snapshot, thread)
        # An interrupt or another thread can halt a step into a function before that has stored its arguments.
        is_cut_short = halt.is_interrupt or halt.thread != thread
        if is_cut_short and step.request.kind is Kind.INTO and isinstance(thread, HostThread):
            in_prologue = await stepping.is_in_prologue(snapshot, int(position.frames[0].pc, 16))
            return replace(position, in_prologue=in_prologue)
        return position
    return None
