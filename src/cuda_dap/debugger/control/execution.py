"""Runs and stops the program. `run_state.py` has the states, and this file makes every transition between them.

cuda-gdb halts more often than the user sees: for a logpoint or a filter, or because we interrupt it to change
breakpoints. One task takes every halt through `examine.py` and `decide.py`, and then shows it or resumes.
"""

import math
import traceback
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from functools import partial

import anyio
from anyio.abc import TaskGroup

from cuda_dap.debugger.breakpoints.hit_filter import HitFilter
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.checks.kernel_checks import KernelChecks
from cuda_dap.debugger.control import long_steps, stall_warning, stops
from cuda_dap.debugger.control.decide import ExaminedHalt, Resume, Show, decide
from cuda_dap.debugger.control.examine import Examiner
from cuda_dap.debugger.control.gpu_lock import GpuLock
from cuda_dap.debugger.control.halt import Halt, exit_status, thread_of
from cuda_dap.debugger.control.intents import ConsoleCommand, Continue, Intent, ResumeRequest, Untracked
from cuda_dap.debugger.control.interrupts import Interrupts
from cuda_dap.debugger.control.long_commands import NO_OP, LongCommands
from cuda_dap.debugger.control.run_state import (
    Calling,
    Ended,
    Halted,
    NotStarted,
    NotStopped,
    Resuming,
    Running,
    State,
    Stopped,
    outside_call,
    standing_still,
)
from cuda_dap.debugger.control.run_watch import RunWatch
from cuda_dap.debugger.control.stepping import StepRequest
from cuda_dap.debugger.control.work_at_halt import WorkQueue
from cuda_dap.debugger.coords import GpuThread, Place, Thread
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.core.focus import Focus
from cuda_dap.debugger.core.memo import Memo
from cuda_dap.debugger.core.snapshot import Resumed, Snapshot
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.state import grid, sass_prefetch
from cuda_dap.debugger.stop import Stop, StopReason
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import console
from cuda_dap.mi.records import DebuggerDied, Fields, Notice
from cuda_dap.system import procfs
from cuda_dap.system.errors import CudaDapError


class Execution:
    """The state machine of run control. Every resume of ours goes through `_resuming`."""

    def __init__(
        self,
        gdb: Gdb,
        debuggee: Debuggee,
        breakpoints: Breakpoints,
        checks: KernelChecks,
        listener: Listener,
        tasks: TaskGroup,
        before_exit: Callable[[], Awaitable[None]],
    ) -> None:
        self._gdb = gdb
        self._debuggee = debuggee
        self._breakpoints = breakpoints
        self._checks = checks
        self._listener = listener
        self._tasks = tasks
        self._before_exit = before_exit

        self.focus = Focus(gdb, debuggee.launches)
        self.interrupts = Interrupts(gdb, debuggee)
        self._long_commands = LongCommands(
            gdb, debuggee, self.focus, self.interrupts, lambda: isinstance(self._state, Calling)
        )
        self._hit_filter = HitFilter(breakpoints, listener, listener.describe, lambda: self.pause_requested)
        self._examiner = Examiner(breakpoints, checks, self._hit_filter, self.interrupts)
        self._gpu_lock = GpuLock(self._is_user_waiting)
        self._step_exits = long_steps.Exits(breakpoints.internal)
        self._session_memo = Memo()
        self._work_at_halt = WorkQueue()
        self._job_sender, self._jobs = anyio.create_memory_object_stream[Callable[[], Awaitable[None]]](math.inf)
        self._control = anyio.Lock(fast_acquire=True)  # Whoever may resume the program holds it.
        self._call_lock = anyio.Lock(fast_acquire=True)  # It is taken after `_control`, never before.

        self._state: State = NotStarted()
        self.pause_requested = False  # It holds from a pause until the next stop, whatever causes that.
        # What the program runs for if cuda-gdb leaves a stop by itself, as a breakpoint's `commands` can make it.
        self._unrequested_intent: Intent = Continue()
        self._last_thread: Thread | None = None
        self._exit_code: int | None = None

    @property
    def stop(self) -> Stop | None:
        state = outside_call(self._state)
        return state.stop if isinstance(state, Stopped) else None

    @property
    def ended(self) -> bool:
        return isinstance(self._state, Ended)

    def current(self) -> Stop:
        if stop := self.stop:
            return stop
        raise NotStopped("The program has ended." if self.ended else "The program is running. Pause it first.")

    async def serve(self) -> None:
        """Handles halts and exits, one at a time, for as long as the debugger lasts."""
        interrupt = partial(self._interrupt_run, again=True)
        on_gone = partial(self._job_sender.send_nowait, self._handle_lost_exit)
        watch = RunWatch(
            lambda: self._state, self._wants_halt, interrupt, self._gpu_lock, self._hit_filter, self._checks
        )
        with self._job_sender, self._jobs:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(watch.tick)
                tasks.start_soon(watch.interrupt_stuck_steps)
                tasks.start_soon(watch.notice_lost_exit, self._debuggee, on_gone)
                tasks.start_soon(stall_warning.watch, self._debuggee, self._run_awaiting_gpu, self._listener.output)
                async for job in self._jobs:
                    async with self._control:
                        await self._run_job(job)

    # What the owner asks for.

    async def start(self, intent: Intent, *commands: str, wait_seconds: float = 0) -> None:
        """Sends the commands that run, attach or connect. The first halt is handled `wait_seconds` later."""
        async with self._control:
            with self._resuming(intent):
                for command in commands:
                    reply = (await self._gdb.pipeline([command, NO_OP]))[0].checked()
                    self._gdb.on_text(reply.output)
            if wait_seconds:
                await anyio.sleep(wait_seconds)

    def show_without_process(self, stop: Stop) -> None:
        self._show(stop, Halt(stop.thread, {}))

    async def resume(self, request: ResumeRequest, from_console: bool = False) -> None:
        """Leaves the current stop, as the user has asked from the editor or the console."""
        self.current()
        async with self._control, self._call_lock:
            snapshot, stopped = self.current().snapshot, self._state
            assert isinstance(stopped, Stopped)
            if on_continue := stopped.stop.on_continue:
                self._leave_finding(request, from_console)
                return on_continue()
            self._debuggee.require_resumable()
            if isinstance(request, StepRequest):
                await self._send(
                    Resume.stepping(await long_steps.first_move(stopped.stop, request)), snapshot, from_console
                )
            elif isinstance(request, ConsoleCommand):
                await self._send(Resume(request.place, console(f"{request.text} &"), request), snapshot, from_console)
            elif self._examiner.may_have_waiting_hits:
                halted = self._enter_halted(Halt(stopped.halt.thread, {}), request, requested=not from_console)
                self._job_sender.send_nowait(lambda: self._handle_waiting_hits(halted, stopped.stop.thread))
            else:
                await self._send(Resume.continuing(stopped.halt), snapshot, from_console)

    def pause(self) -> None:
        if not (self.stop or self.ended):
            self.pause_requested = True
        if self.stop:  # A logpoint's call is left to finish, since an abandoned call can leave a lock held.
            self.interrupt_call()
        if start := self.focus.users_command_start:
            self._tasks.start_soon(self._long_commands.interrupt_users_command, start)
        self._interrupt_run()

    async def while_halted(self, work: Callable[[], Awaitable[None]]) -> None:
        """Does work that needs the program to stand still. If it is running, it halts unseen for that."""
        async with self._control:
            if not isinstance(self._state, Running):
                return await work()
            waiting = self._work_at_halt.add(work)
            self._interrupt_run()
        await waiting.wait()

    async def peek(self, look: Callable[[Snapshot], Awaitable[None]]) -> None:
        """Reads from the program, halting it unseen if it runs."""

        async def work() -> None:
            if standing := standing_still(self._state):
                await look(standing.snapshot)

        await self.while_halted(work)

    async def detach(self) -> None:
        async def leave() -> None:
            standing = standing_still(self._state)
            if standing and self.interrupts.is_on_its_way:
                # Our interrupt would end the process once it is free, so we let it arrive first.
                await self._send(Resume.continuing(standing.halt), standing.snapshot)
            else:
                if standing:
                    await self._checks.before_detaching(standing.snapshot)
                self.end()
                await self._gdb.run("-target-detach")

        self.pause()
        while not self.ended:
            await self.while_halted(leave)

    def end(self) -> None:
        self._expire_snapshot(clean_up=True)
        self._state = Ended()
        self._hit_filter.progress.end()
        self._gpu_lock.end()
        self._work_at_halt.drop()

    # What a snapshot needs in order to call the program's functions.

    def new_snapshot(self) -> Snapshot:
        return Snapshot(self._gdb, self.focus, self._debuggee, self._session_memo, self, self._listener)

    @asynccontextmanager
    async def calling(self, may_continue: bool = False) -> AsyncIterator[None]:
        async with self._call_lock:
            previous = self._state
            if not isinstance(previous, Halted | Stopped):
                raise Resumed()
            self._state = calling = Calling(previous)
            self._unrequested_intent = Continue() if may_continue else Untracked()
            try:
                yield
            except anyio.get_cancelled_exc_class():
                await self._long_commands.abandon()
                raise
            finally:
                self._unrequested_intent = Continue()
                if self._state is calling:
                    self._state = previous

    async def abandon_call(self) -> None:
        if isinstance(self._state, Calling):
            await self._long_commands.abandon()

    def interrupt_call(self) -> None:
        if isinstance(self._state, Calling):
            self.interrupts.send(again=True)

    def enabled_breakpoints(self) -> list[str]:
        return self._breakpoints.enabled_numbers()

    # What cuda-gdb reports.

    def observe(self, notice: Notice) -> None:
        if self.ended:
            return
        if notice.name == "*running":
            # A thread that a call starts is reported as running, although the program counts as stopped throughout.
            if not isinstance(self._state, Calling) or notice.fields.get("thread-id") == "all":
                self._enter_running()
        elif notice.name == "*stopped" and str(notice.fields.get("reason")).startswith("exited"):
            self._note_exit(notice.fields)
        elif notice.name == "*stopped":
            self._note_halt(notice.fields)
        elif notice.name == "=thread-group-exited":
            was_running = isinstance(self._state, Running)
            self._job_sender.send_nowait(lambda: self._handle_exit(was_running))

    def _note_halt(self, record: Fields) -> None:
        # The record names no thread when a function that the user called returns after a halt inside it.
        self._last_thread = thread_of(record) or self._last_thread
        if not self._last_thread:
            return
        self._gpu_lock.end()
        self.interrupts.pause_flag.set(False)
        self.focus.moved(Place(self._last_thread) if "frame" in record else None)
        halt = Halt.from_record(record, self._last_thread, self._breakpoints)
        halted = self._enter_halted(halt, self._current_intent(), requested=False)
        self._job_sender.send_nowait(lambda: self._handle_halt(halted))

    def _note_exit(self, record: Fields) -> None:
        self._exit_code, remark = exit_status(record)
        self._listener.output(remark)

    # The transitions.

    @contextmanager
    def _resuming(self, intent: Intent, from_console: bool = False) -> Iterator[None]:
        """Brackets the sending of any command that resumes the program."""
        previous = outside_call(self._state)
        if not isinstance(previous, NotStarted | Halted | Stopped):
            raise Resumed()
        self._state = resuming = Resuming(intent, previous, from_console)
        try:
            yield
        except BaseException:
            if self._state is resuming:
                self._state = previous
                self.pause_requested &= not isinstance(previous, Stopped)
            raise
        if self._state is resuming:  # Otherwise cuda-gdb's notices have moved the state on already.
            self._enter_running()

    async def _send(self, resume: Resume, snapshot: Snapshot, from_console: bool = False) -> None:
        await self._breakpoints.before_resuming(snapshot)
        await self._checks.before_resuming(snapshot, resume.place)
        await self._step_exits.set_for(resume.intent)
        thread = resume.only_warp_of
        warp = await grid.warp_key(snapshot, thread) if thread else None
        with anyio.CancelScope(shield=True), self._resuming(resume.intent, from_console):
            try:
                (await snapshot.act(resume.place, *snapshot.take_cleanup(), resume.command))[-1].checked()
            except CudaDapError:
                await self._step_exits.remove()
                snapshot.forget()  # The cleanup has run, and what was read may depend on what it removed.
                raise
        if thread and warp:
            self._examiner.one_warp_moved(warp, thread)
        else:
            self._examiner.all_warps_moved()

    def _enter_running(self) -> None:
        state, left = self._state, standing_still(self._state)
        if isinstance(state, Running):
            return
        self._expire_snapshot(clean_up=False)
        self._state = Running(self._current_intent())
        self.focus.moved(None)
        self.interrupts.new_run()
        if not isinstance(state, Resuming):  # cuda-gdb has resumed by itself, for a script.
            self._examiner.all_warps_moved()
        if isinstance(left, Stopped):
            self._listener.resumed(requested=isinstance(state, Resuming) and not state.from_console)
        if self._wants_halt():
            self._interrupt_run()

    def _enter_halted(self, halt: Halt, intent: Intent, requested: bool) -> Halted:
        """A halt can also follow a stop directly: when a call halts, or when other hits may be waiting."""
        left = standing_still(self._state)
        self._expire_snapshot(clean_up=True)
        self._state = halted = Halted(self.new_snapshot(), halt, intent)
        if isinstance(left, Stopped):
            self._listener.resumed(requested)
        return halted

    def _leave_finding(self, request: ResumeRequest, from_console: bool) -> None:
        if not isinstance(request, Continue):
            raise CudaDapError("A finding is a read-only record, which can't be stepped. Continue goes to the next.")
        self._expire_snapshot(clean_up=True)
        self._state = NotStarted()
        self._listener.resumed(requested=not from_console)

    def _show(self, stop: Stop, halt: Halt) -> None:
        self._hit_filter.progress.end()
        self._state, self.pause_requested = Stopped(stop, halt), False
        self._listener.stopped(stop)
        if isinstance(stop.thread, GpuThread) and stop.thread == halt.thread and halt.pc:
            self._tasks.start_soon(sass_prefetch.prefetch, stop.snapshot, halt.pc)
            self._tasks.start_soon(long_steps.prefetch, stop.snapshot, halt.pc)

    def _current_intent(self) -> Intent:
        state = outside_call(self._state)
        return state.intent if isinstance(state, Resuming | Running | Halted) else self._unrequested_intent

    def _expire_snapshot(self, clean_up: bool) -> None:
        if standing := standing_still(self._state):
            standing.snapshot.expired = True
            if clean_up:
                self._gdb.post(standing.snapshot.take_cleanup())

    # The jobs of `serve`.

    async def _run_job(self, job: Callable[[], Awaitable[None]]) -> None:
        try:
            await job()
        except (DebuggerDied, Resumed):
            pass
        except Exception as error:
            if not isinstance(error, CudaDapError):
                self._listener.output(traceback.format_exc(), "stderr")
            # The program stands still, so the user must get it back, with the reason.
            if isinstance(state := self._state, Halted):
                stop = Stop(state.snapshot, state.halt.thread, StopReason.PAUSE, "Stopped by an error", str(error))
                self._show(stop, state.halt)

    async def _handle_halt(self, halted: Halted) -> None:
        await self._step_exits.remove()
        if not halted.snapshot.expired:
            await self._work_at_halt.run()
        if not halted.snapshot.expired:  # cuda-gdb may have resumed by itself, or that work may have detached.
            await self._act_on(await self._examiner.examine(halted), halted.intent, take_gpu_turn=True)

    async def _handle_waiting_hits(self, halted: Halted, shown: Thread) -> None:
        await self._act_on(await self._examiner.examine_waiting_hits(halted, shown), halted.intent, take_gpu_turn=False)

    async def _act_on(self, examined: ExaminedHalt, intent: Intent, take_gpu_turn: bool) -> None:
        snapshot, halt = examined.snapshot, examined.halt
        decision = decide(examined, intent, self.pause_requested)
        if isinstance(decision, Show):
            await stops.add_details(decision.stop, halt, intent)
            if await self._listener.approves(decision.stop, intent):
                if not snapshot.expired:
                    self._show(decision.stop, halt)
                return
            decision = Resume.continuing(halt)
        if take_gpu_turn and isinstance(halt.thread, GpuThread) and isinstance(decision.intent, Continue):
            await self._gpu_lock.take_for(snapshot, halt.thread)
        await self._send(decision, snapshot)

    async def _handle_exit(self, was_running: bool) -> None:
        await self._gdb.pipeline([NO_OP])  # The exit status follows, or the new process of a console's `run`.
        if self._debuggee.pid or self.ended:
            return
        await self._work_at_halt.run()
        self.end()
        if was_running and self._exit_code is None and not self._debuggee.is_local:
            return self._listener.died("The connection to cuda-gdbserver was lost.")
        await self._before_exit()
        self._listener.exited(self._exit_code)

    async def _handle_lost_exit(self) -> None:
        pid = self._debuggee.pid
        await self._gdb.pipeline([NO_OP])  # cuda-gdb may only be slow to report the exit.
        if pid and pid == self._debuggee.pid and not procfs.exists(pid) and not self.ended:
            self.end()
            with suppress(CudaDapError):  # This cuda-gdb has failed once, and the session must end if it does again.
                await self._before_exit()
            self._listener.died("The program has ended, but cuda-gdb did not report how. It may have been killed.")

    # While the program runs.

    def _interrupt_run(self, again: bool = False) -> None:
        if isinstance(self._state, Running):
            if self.pause_requested and any(point.binding.condition_in_gdb for point in self._breakpoints):
                self.interrupts.pause_flag.set(True)
            self.interrupts.send(again)

    def _wants_halt(self) -> bool:
        return self.pause_requested or bool(self._work_at_halt)

    def _is_user_waiting(self) -> bool:
        return self.pause_requested or self.ended or self._control.statistics().tasks_waiting > 0

    def _run_awaiting_gpu(self) -> Running | None:
        """Returns the current run, if a halt on the GPU could end it."""
        if self._listener.is_stopped_elsewhere():
            return None
        on_gpu = isinstance(self._last_thread, GpuThread) or any(p.device_addresses() for p in self._breakpoints)
        return self._state if (on_gpu or self._checks.has_traps) and isinstance(self._state, Running) else None
