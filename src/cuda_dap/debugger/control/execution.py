"""Runs and stops the program.

cuda-gdb halts more often than the user sees: to screen a breakpoint, or to change breakpoints while the program
runs. One task takes every halt, and either publishes it as a stop or resumes what was going on.
"""

import math
import signal
import traceback
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

import anyio
import anyio.lowlevel
from anyio.abc import TaskGroup

from cuda_dap.debugger.breakpoints.hit_filter import HitFilter
from cuda_dap.debugger.breakpoints.hit_test import Hit
from cuda_dap.debugger.breakpoints.internal import InternalBreakpoint
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.control import stall_warning, stepping, stops
from cuda_dap.debugger.control.gpu_lock import Turns
from cuda_dap.debugger.control.interrupts import Interrupts
from cuda_dap.debugger.control.stepping import Step
from cuda_dap.debugger.coords import WARP_SIZE, GpuThread, Place, Thread
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.focus import Focus
from cuda_dap.debugger.core.memo import Memo
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.state import grid, sass_prefetch
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.records import DebuggerDied, Fields, Notice
from cuda_dap.system.errors import CudaDapError

_STEP_ENDS = ("end-stepping-range", "function-finished", "location-reached")
_BARRIER = "-gdb-show confirm"  # Does nothing, but is answered after all that came before.
_INTERRUPT_AGAIN_SECONDS = 1.0


class NotStopped(CudaDapError):
    pass


@dataclass
class _Errand:
    work: Callable[[], Awaitable[None]]
    done: anyio.Event = field(default_factory=anyio.Event)
    error: Exception | None = None


class Execution:
    def __init__(
        self,
        gdb: Gdb,
        debuggee: Debuggee,
        breakpoints: Breakpoints,
        listener: Listener,
        tasks: TaskGroup,
        before_exit: Callable[[], Awaitable[None]],
    ) -> None:
        self.stop: Stop | None = None
        self.ended = False
        self._session_memo = Memo()
        self.quiet_start = False  # Whether to run on from the halt that connecting causes.
        self.before_exit = before_exit
        self.focus = Focus(gdb, debuggee.launches)
        self.interrupts = Interrupts(gdb, debuggee)
        self._gdb = gdb
        self._tasks = tasks
        self._debuggee = debuggee
        self._breakpoints = breakpoints
        self._listener = listener
        self._screening = HitFilter(breakpoints, listener, listener.describe, lambda: self._pause_wanted)
        self._search = self._screening.progress
        self._turns = Turns(self._is_awaited)
        self._control = anyio.Lock(fast_acquire=True)
        self._send, self._jobs = anyio.create_memory_object_stream[Callable[[], Awaitable[None]]](math.inf)
        self._snapshot: Snapshot | None = None
        self._halted_in: Thread | None = None
        self._halted_at = 0
        self._runs = 0
        self._running = False
        self._resuming = False
        self._step: Step | None = None
        self._pause_wanted = False
        self._errands: list[_Errand] = []
        self._queued_hits: list[Hit] = []
        self._exit_code: int | None = None

    async def serve(self) -> None:
        with self._send, self._jobs:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._keep_watch)
                tasks.start_soon(stall_warning.watch, self._debuggee, self._run_awaiting_gpu, self._listener.output)
                async for job in self._jobs:
                    async with self._control:
                        await self._run(job)

    def observe(self, notice: Notice) -> None:
        if notice.name == "*running":
            self._left_halt()
        elif notice.name == "*stopped" and str(notice.fields.get("reason")).startswith("exited"):
            name = notice.fields.get("signal-name")
            self._exit_code = int(notice.fields.get("exit-code", "0"), 8)
            if name:
                self._exit_code = 128 + getattr(signal, name, 0)
                self._listener.output(f"The program was ended by {name} ({notice.fields.get('signal-meaning')}).\n")
        elif notice.name == "*stopped" and (thread := stops.thread_of(notice.fields) or self._halted_in):
            # The record names no thread when a function that the user called returns after a halt inside it.
            self._running, run = False, self._runs
            self._turns.end()
            self.focus.moved(None)
            internal = self._breakpoints.internal.by_number.get(stops.breakpoint_number(notice.fields) or "")
            self._send.send_nowait(lambda: self._halted(notice.fields, thread, run, internal))
        elif notice.name == "=thread-group-exited":
            was_running, self._running = self._running, False
            self._send.send_nowait(lambda: self._gone(was_running))

    def end(self) -> None:
        """Nothing more will run or stop."""
        self.ended = True
        self._expire()
        self._running = False
        self._search.end()
        self._turns.end()
        self._finish_errands()

    def current(self) -> Stop:
        if self.stop:
            return self.stop
        raise NotStopped("The program has ended." if self.ended else "The program is running. Pause it first.")

    def new_snapshot(self) -> Snapshot:
        self._expire()
        self._snapshot = Snapshot(
            self._gdb, self.focus, self._debuggee, self._session_memo, self._breakpoints.enabled_numbers, self.pause
        )
        return self._snapshot

    def publish(self, stop: Stop) -> None:
        self._search.end()
        self.stop, self._step, self._pause_wanted = stop, None, False
        self._listener.stopped(stop)
        if isinstance(stop.thread, GpuThread) and stop.thread == self._halted_in and self._halted_at:
            self._tasks.start_soon(sass_prefetch.prefetch, stop.snapshot, self._halted_at)

    async def start(self, command: str) -> None:
        """Runs, attaches or connects."""
        async with self._control:
            self._resuming = self._running = True
            try:
                reply = (await self._gdb.pipeline([command, _BARRIER]))[0].checked()
            except CudaDapError:
                self._running = False
                raise
            finally:
                self._resuming = False
            self._gdb.on_text(reply.output)

    async def resume(self) -> None:
        async with self._control:
            stop = self.current()
            self._debuggee.require_resumable()
            if self._queued_hits or self._screening.with_unchecked_warps():
                self.stop = None
                self._listener.resumed(requested=True)
                self._send.send_nowait(lambda: self._resume_after_screening(stop))
            else:
                await self._continue(stop.snapshot)

    async def step(self, thread: Thread, kind: stepping.Kind, by_instruction: bool) -> None:
        async with self._control:
            snapshot = self.current().snapshot
            self._debuggee.require_resumable()
            step = await stepping.begin(snapshot, thread, kind, by_instruction)
            await self._move(snapshot, Place(thread), step.command, step)

    def pause(self) -> None:
        if self.stop and self.stop.snapshot.is_busy:
            self.interrupts.send(again=True)  # cuda-gdb counts the program as stopped while it runs a call.
        elif not (self.stop or self.ended):
            self._pause_wanted = True
            self._interrupt()

    async def detach(self) -> None:
        async def leave() -> None:
            # One of our interrupts may still be on its way, and would end the process once it is free.
            if self._snapshot and self.interrupts.is_on_its_way:
                return await self._continue(self._snapshot)
            self.end()
            await self._gdb.run("-target-detach")

        self.pause()
        while not self.ended:
            await self.while_halted(leave)

    @property
    def pausing(self) -> bool:
        return self._pause_wanted

    async def peek(self, look: Callable[[Snapshot], Awaitable[None]]) -> None:
        await self.while_halted(lambda: look(self._snapshot) if self._snapshot else anyio.lowlevel.checkpoint())

    async def while_halted(self, work: Callable[[], Awaitable[None]]) -> None:
        """Does work that needs the program still, halting it unseen if it runs."""
        async with self._control:
            if not self._running:
                return await work()
            self._errands.append(errand := _Errand(work))
            self._interrupt()
        await errand.done.wait()
        if errand.error:
            raise errand.error

    async def _run(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except DebuggerDied:
            pass
        except Exception as error:
            if not isinstance(error, CudaDapError):
                self._listener.output(traceback.format_exc(), "stderr")
            # The program stands still, so the user must get it back, with the reason.
            if self._snapshot and not self._snapshot.expired and self._halted_in and not self.stop:
                self.publish(Stop(self._snapshot, self._halted_in, StopReason.PAUSE, "Stopped by an error", str(error)))

    async def _halted(self, record: Fields, thread: Thread, run: int, internal: InternalBreakpoint | None) -> None:
        if run != self._runs or self.ended:  # cuda-gdb has resumed by itself since.
            return
        if self.stop:  # A function that the user called has halted. Running on would not end at the user's stop.
            self._pause_wanted = True
            self._listener.resumed(requested=False)
        snapshot = self.new_snapshot()
        self._halted_in, self._halted_at = thread, int(record.get("frame", {}).get("addr", "0"), 16)
        self.focus.moved(Place(thread) if "frame" in record else None)
        self.interrupts.halted()
        await self._do_errands()
        if snapshot.expired:
            return
        if stop := await self._judge(snapshot, record, thread, internal):
            self.publish(stop)
        elif not self._step:
            if isinstance(thread, GpuThread):
                await self._turns.take_for(snapshot, thread)
            await self._continue(snapshot)
        elif move := await stepping.carry_on(snapshot, self._step):
            await self._move(snapshot, *move, self._step)
        elif await stepping.is_alive(snapshot, self._step.thread):
            returned = await stepping.own_return_value(snapshot, self._step, record)
            self.publish(Stop(snapshot, self._step.thread, StopReason.STEP, returned=returned))
        else:
            self.publish(stops.for_step(snapshot, thread, self._step, {}))

    async def _judge(
        self, snapshot: Snapshot, record: Fields, thread: Thread, internal: InternalBreakpoint | None
    ) -> Stop | None:
        """None if the user needn't see this halt."""
        reason, number = record.get("reason"), stops.breakpoint_number(record)
        is_interrupt = record.get("signal-name") in ("SIGINT", "SIGSTOP", "0")
        ours = is_interrupt and self.interrupts.claim()
        if reason == "signal-received" and not is_interrupt:
            return await stops.for_signal(snapshot, thread, record)
        if internal and (stop := await internal.on_hit(snapshot, thread)):
            return stop
        if record.get("disp") == "del":  # A `tbreak` from the console, which is gone already.
            return Stop(snapshot, thread, StopReason.BREAKPOINT)
        reported = self._breakpoints.numbered(number)
        if hits := await self._screening.hits_at_halt(snapshot, thread, self._halted_at, reported):
            stepped_there = reason in _STEP_ENDS and hits[0].thread != thread
            self._queued_hits += [hit for hit in hits if stepped_there or hit.thread != hits[0].thread]
            if not stepped_there:
                return stops.for_hit(snapshot, hits, record)
        unfinished = self._step and (self._step.unwinding or self._step.thread != thread) and not self._pause_wanted
        if reason in _STEP_ENDS and not unfinished:
            return stops.for_step(snapshot, thread, self._step, record)
        if reason == "breakpoint-hit" and not number:
            return Stop(snapshot, thread, StopReason.ENTRY, "Kernel launch")
        expected, self.quiet_start = self.quiet_start or ours or bool(number) or reason in _STEP_ENDS, False
        if expected and not self._pause_wanted:
            return None
        stop = await stops.for_pause(snapshot, thread)
        if not self._pause_wanted and record.get("signal-name") == "SIGINT":
            self._listener.output("cuda-gdb caught a SIGINT. Type `signal SIGINT` to let the program have it.\n")
        return stop

    async def _resume_after_screening(self, last: Stop) -> None:
        snapshot = self.new_snapshot()
        self._queued_hits += await self._screening.hits_of_unchecked_warps(snapshot, last.thread)
        self._queued_hits = [hit for hit in self._queued_hits if self._breakpoints.get(hit.breakpoint.id)]
        if self._queued_hits:
            self.publish(stops.for_hit(snapshot, [self._queued_hits.pop(0)], {}))
        elif self._pause_wanted:
            self.publish(await stops.for_pause(snapshot, last.thread))
        else:
            await self._continue(snapshot)

    async def _continue(self, snapshot: Snapshot) -> None:
        # Whichever thread the user looked at last, the one that halted is the one to take off its breakpoint.
        await self._move(snapshot, Place(self._halted_in) if self._halted_in else None, "-exec-continue", None)

    async def _move(self, snapshot: Snapshot, place: Place | None, command: str, step: Step | None) -> None:
        moved = None
        if step and isinstance(thread := step.thread, GpuThread) and command != "-exec-finish":  # That runs every warp.
            rank = (await grid.kernel(snapshot, thread.kernel)).block.rank(thread.thread)
            moved = thread.kernel, thread.block, rank // WARP_SIZE
        self._resuming, self._step = True, step
        try:
            (await snapshot.act(place, *snapshot.take_cleanup(), command))[-1].checked()
            if not snapshot.expired:
                self._left_halt()
        except CudaDapError:
            self._step = None
            snapshot.forget()
            raise
        finally:
            self._resuming = False
        self._screening.forget_checked_warps(moved)
        self._queued_hits = [hit for hit in self._queued_hits if step and moved and hit.thread != step.thread]
        if self._pause_wanted:
            self._interrupt()

    def _left_halt(self) -> None:
        if self._running and not self._snapshot:
            return
        self._runs += 1
        self._running = True
        self.focus.moved(None)
        was_shown = self.stop is not None
        self._expire()
        if not self._resuming:
            self._screening.forget_checked_warps()
        if was_shown:
            self._listener.resumed(requested=self._resuming)

    def _expire(self) -> None:
        if self._snapshot:
            self._snapshot.expired = True
            if not self._running:
                self._gdb.post(self._snapshot.take_cleanup())
        self._snapshot = self.stop = None

    def _interrupt(self, again: bool = False) -> None:
        if self._running:
            if self._pause_wanted and any(point.binding.condition_in_gdb for point in self._breakpoints):
                self.interrupts.pause_flag.set(True)
            self.interrupts.send(again)

    async def _keep_watch(self) -> None:
        while True:
            await anyio.sleep(_INTERRUPT_AGAIN_SECONDS)
            self._turns.end_if_overdue()
            if self._pause_wanted or self._errands:
                # cuda-gdb drops an interrupt that coincides with a GPU breakpoint whose condition is false.
                self._interrupt(again=True)
            elif self._running and not self._step:
                for point in self._breakpoints:
                    if point.binding.condition_in_gdb and point.device_addresses():
                        self._search.report(point.label, "cuda-gdb tests each thread; `@block(N)` is faster")

    def _is_awaited(self) -> bool:
        return self._pause_wanted or self.ended or self._control.statistics().tasks_waiting > 0

    def _run_awaiting_gpu(self) -> int | None:
        on_gpu = isinstance(self._halted_in, GpuThread) or any(point.device_addresses() for point in self._breakpoints)
        return self._runs if self._running and on_gpu else None

    async def _do_errands(self) -> None:
        while self._errands:
            errand = self._errands.pop(0)
            try:
                await errand.work()
            except Exception as error:
                errand.error = error
            finally:
                errand.done.set()

    def _finish_errands(self) -> None:
        for errand in self._errands:
            errand.done.set()
        self._errands.clear()

    async def _gone(self, was_running: bool) -> None:
        await self._gdb.pipeline([_BARRIER])  # The exit status, or a console `run`'s new process, follows.
        if self._debuggee.pid or self.ended:
            return
        await self._do_errands()
        self.end()
        if not self._debuggee.is_local and self._exit_code is None and was_running:
            return self._listener.died("The connection to cuda-gdbserver was lost.")
        await self.before_exit()
        self._listener.exited(self._exit_code)
