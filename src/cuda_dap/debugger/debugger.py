"""One cuda-gdb with one target, from start to end."""

import marshal
import os
import shlex
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus

from cuda_dap.binary import elf
from cuda_dap.binary.device_code import DeviceCode
from cuda_dap.binary.dumpfile import Dump, open_dump
from cuda_dap.config.launch import Config
from cuda_dap.config.paths import SourceMap
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.control import stops
from cuda_dap.debugger.control.execution import Execution
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.targets import exec_wrapper, nvrtc, remote, sanitizer, settings
from cuda_dap.debugger.targets.gdb_output import Chatter
from cuda_dap.debugger.targets.plan import Plan, explain_attach_failure, require_elf
from cuda_dap.debugger.targets.terminal import Terminal
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.quoting import cli_word, console, quote
from cuda_dap.mi.records import DebuggerDied, MiError, Notice
from cuda_dap.mi.spawn import GdbCommand, Spare
from cuda_dap.system.children import descendants, send_signal
from cuda_dap.system.errors import CudaDapError, SetupError
from cuda_dap.system.toolchain import cupy_cache, find_debugger, find_tool
from cuda_dap.system.trace import Trace

# VS Code allows 2 s for a disconnect. Detaching must not be cut short, so it gets longer.
_EXIT_SECONDS = 1.0
_DETACH_SECONDS = 10.0
_START_SECONDS = 60.0


class Debugger:
    def __init__(
        self,
        gdb: Gdb,
        config: Config,
        plan: Plan,
        listener: Listener,
        tasks: TaskGroup,
        new_breakpoint_id: Callable[[], int],
    ) -> None:
        self.gdb = gdb
        self.config = config
        self.plan = plan
        self.kill_at_end = plan.kind != "attach"
        code = DeviceCode(find_tool("cuobjdump", beside=gdb.path))
        nvdisasm = find_tool("nvdisasm", beside=gdb.path)
        self.debuggee = Debuggee(plan.kind, plan.program, SourceMap(config.source_file_map), code, nvdisasm)
        self.debuggee.runs_python = plan.runs_python
        self.debuggee.sources.copies += [plan.environment.get("CUPY_CACHE_DIR") or cupy_cache()] * plan.runs_python
        self.breakpoints = Breakpoints(gdb, self.debuggee, listener, tasks, new_breakpoint_id)
        self.execution = Execution(gdb, self.debuggee, self.breakpoints, listener, tasks)
        self.execution.before_exit = self._before_exit
        self.terminal: Terminal | None = None
        self.resources = ExitStack()
        self._listener = listener
        self._tasks = tasks
        self._dump: Dump | None = None
        self.ready = False
        self._filters: set[str] = set()
        gdb.on_notice = self._observe
        gdb.on_text = Chatter(self.debuggee, listener.output, self.breakpoints.note_line).hear

    async def prepare(self) -> None:
        """Loads the program, or unpacks the dump. Breakpoints can be set after this."""
        gdb, config, plan = self.gdb, self.config, self.plan
        with anyio.move_on_after(_START_SECONDS) as waiting:
            replies = await gdb.pipeline([*settings.BASE, "-info-gdb-mi-command cuda-focus-query"])
        if waiting.cancelled_caught:
            raise SetupError(f"The debugger {gdb.path} did not answer in {_START_SECONDS:.0f} s. Is it cuda-gdb?")
        if 'exists="true"' not in replies[-1].body:
            raise SetupError(f"The debugger {gdb.path} is not cuda-gdb, and can't debug kernels.")
        await gdb.pipeline([console(f"cd {config.folder}")])
        await settings.apply(gdb, config, self._listener)
        await settings.run_commands(gdb, "initCommands", config.init_commands, self._listener)
        if config.core_file:
            with self._listener.progress(f"Reading {os.path.basename(config.core_file)}") as report:
                self._dump = await open_dump(config.locate(config.core_file), report)
            self.resources.callback(self._dump.close)
        elif plan.kind != "attach" and plan.program:
            require_elf(plan.program)
            try:
                with self._listener.progress(f"Reading {os.path.basename(plan.program)}"):
                    await gdb.run(console(f"file {cli_word(plan.program)}"))
            except MiError as error:
                raise SetupError(f"cuda-gdb cannot load {plan.program}: {error}") from None
        if config.memcheck:
            sanitizer.find_sanitizer(gdb.path)
        await settings.run_commands(gdb, "setupCommands", config.setup_commands, self._listener)
        await self.set_exception_filters(set(), first=True)
        self.ready = True

    async def set_exception_filters(self, filters: set[str], first: bool = False) -> None:
        """`launch`, `apiError` and `throw`, on top of what the configuration asks for."""
        config, changed = self.config, filters ^ self._filters
        self._filters = filters
        if "launch" in changed or (first and config.break_on_launch):
            wanted = "launch" in filters or config.break_on_launch
            await settings.set_cuda(self.gdb, "break_on_launch", wanted or config.cuda.get("break_on_launch", False))
        if "apiError" in changed or (first and config.on_api_error):
            usual = config.on_api_error or config.cuda.get("api_failures", "ignore")
            await settings.set_cuda(self.gdb, "api_failures", "stop" if "apiError" in filters else usual)
        await self.breakpoints.catch_throws("throw" in filters)

    async def start(self) -> None:
        if self._dump:
            await self._open(self._dump)
        elif self.plan.kind == "attach":
            await self._attach(int(self.config.process_id or 0))
        elif self.plan.kind == "remote":
            await self._connect()
        elif self.config.memcheck:
            self._tasks.start_soon(self._run_under_sanitizer)
        else:
            await self._launch()

    async def close(self) -> None:
        execution, pid = self.execution, self.debuggee.local_pid
        with anyio.CancelScope(shield=True):
            if self.debuggee.pid and not self.kill_at_end and self.debuggee.kind != "dump":
                with anyio.move_on_after(_DETACH_SECONDS), suppress(CudaDapError):
                    await execution.detach()
            execution.abandon()
            family = [*descendants(pid), pid] if pid and self.kill_at_end else []
            await self.gdb.close(0 if self.debuggee.kind == "dump" else _EXIT_SECONDS)
            send_signal(family)  # What the program started, and the program itself if cuda-gdb was too busy.

    async def watch(self) -> None:
        cause = await self.gdb.serve()
        if self.ready and not self.execution.ended:
            self.execution.abandon()
            self._listener.died(cause)

    def start_beside(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Runs a task for as long as the debugger lasts."""
        self._tasks.start_soon(work)

    def flush_output(self) -> None:
        if self.terminal:
            self.terminal.flush()

    def _observe(self, notice: Notice) -> None:
        try:
            self.debuggee.observe(notice)
            if notice.name.startswith("=breakpoint-"):
                self.breakpoints.observe(notice)
            elif notice.name in ("=thread-created", "=thread-exited") and self.debuggee.kind != "dump":
                self._listener.host_thread_changed(int(notice.fields["id"]), notice.name == "=thread-created")
            elif notice.name == "*stopped":
                self.flush_output()
            self.execution.observe(notice)
        except (MiError, KeyError, ValueError) as error:
            self._listener.output(f"Skipped a record from cuda-gdb that can't be read ({error}): {notice.name}\n")

    async def _before_exit(self) -> None:
        self.flush_output()
        await self.breakpoints.explain_misses()

    def _tty(self) -> str:
        if not self.terminal:
            self.terminal = Terminal(self._listener)
            self.resources.callback(self.terminal.close)
            self._tasks.start_soon(self.terminal.serve)
        return self.terminal.path

    async def _launch(self) -> None:
        gdb, plan = self.gdb, self.plan
        tracer = os.getpid() if plan.runs_python else None
        handover = self.resources.enter_context(open(os.memfd_create("cuda-dap"), "wb", buffering=0))  # noqa: SIM115
        handover.write(marshal.dumps((plan.argv, plan.environment, self.config.folder, gdb.env, plan.tty, tracer)))
        wrapper = [sys.executable, "-I", "-S", exec_wrapper.__file__, f"/proc/{os.getpid()}/fd/{handover.fileno()}"]
        await gdb.pipeline(
            [console(f"set exec-wrapper {shlex.join(wrapper)}"), f"-inferior-tty-set {quote(self._tty())}"]
        )
        await self._insert_own_breakpoints()
        try:
            await self.execution.start("-exec-run")
        except MiError as error:
            hint = " In a container, add `--cap-add=SYS_PTRACE`." * ("ptrace" in str(error) or "127" in str(error))
            raise SetupError(f"Cannot start {plan.program}: {error}{hint}") from None
        self._started()

    async def _insert_own_breakpoints(self) -> None:
        if self.config.no_debug:
            return
        if self.config.stop_at_entry and not self.plan.runs_python:
            entry = await self.gdb.run("-break-insert -t -f --qualified --function main")
            self.execution.entry_number = entry.fields["bkpt"]["number"]
        if self.plan.runs_python or elf.links_to(self.plan.program, "libnvrtc.so"):
            hook = await self.gdb.run(nvrtc.INSERTION)
            self.execution.hooks[hook.fields["bkpt"]["number"]] = nvrtc.KeptSources(self.resources).keep

    async def _connect(self) -> None:
        *first, last = remote.connection_commands(self.config, self.gdb.path, self._tty())
        assert self.terminal
        said = self.terminal.overhear = []
        await self._insert_own_breakpoints()
        self.execution.quiet_start = True
        try:
            with self._listener.progress(f"Connecting to {remote.address_of(self.config)}"):
                for command in first:
                    await self.gdb.run(command)
                await self.execution.start(last)
        except MiError as error:
            self.terminal.flush()
            cause = "".join(said).strip() or str(error).replace("Connection timed out", "Refused, or no answer")
            raise SetupError(f"Cannot reach cuda-gdbserver on {remote.address_of(self.config)}: {cause}") from None
        finally:
            self.terminal.overhear = None

    async def _attach(self, pid: int) -> None:
        try:
            await self.execution.start(f"-target-attach {pid}")
        except MiError as error:
            raise SetupError(explain_attach_failure(pid, str(error))) from None
        self._started()

    def _started(self) -> None:
        if pid := self.debuggee.local_pid:
            self.execution.interrupts.tripwire.arm(pid)
            self._listener.started(pid)

    async def _open(self, dump: Dump, report: str = "") -> None:
        debuggee, name = self.debuggee, self.config.core_file or "of compute-sanitizer"
        debuggee.kind, debuggee.uses_cuda, debuggee.dumped_spaces = "dump", True, dump.spaces
        debuggee.from_sanitizer, debuggee.sources.search_root = bool(report), self.config.folder
        with self._listener.progress(f"Opening the dump {os.path.basename(name)}") as progress:
            try:
                reply = await self.gdb.run(f"-target-select cudacore {dump.path}")
            except (MiError, DebuggerDied) as error:
                raise SetupError(f"cuda-gdb cannot open the dump {name}. It is corrupt, or too new: {error}") from None
            progress("looking for faults and waiting threads")
            stop = await stops.for_dump(self.execution.new_snapshot(), reply.fields, reply.output)
        if not stop:
            raise SetupError(f"The dump {name} holds no GPU threads: no kernel was running when it was made.")
        if report and stop.fault:
            stop.fault = replace(stop.fault, report=report)
            stop.text = stop.fault.explanation
        self.execution.publish(stop)

    async def _run_under_sanitizer(self) -> None:
        self._listener.output(
            "Running under compute-sanitizer. Breakpoints don't stop it; the first bad access does.\n"
        )
        try:
            finding = await sanitizer.run(
                sanitizer.find_sanitizer(self.gdb.path), self.plan, self.config.folder, self.plan.tty or self._tty()
            )
            self.flush_output()
            if finding.dump:
                self.resources.callback(finding.dump.close)
                await self.gdb.run(console("file"))
                await self._open(finding.dump, finding.report)
                return
            self.execution.abandon()
            self._listener.output(finding.report + "\n")
            self._listener.exited(finding.exit_code)
        except (CudaDapError, OSError) as error:
            self.execution.abandon()
            self._listener.died(str(error))


@asynccontextmanager
async def open_debugger(
    config: Config,
    plan: Plan,
    listener: Listener,
    trace: Trace,
    new_breakpoint_id: Callable[[], int] = lambda: 0,
    spare: Spare | None = None,
) -> AsyncIterator[Debugger]:
    """Yields a debugger that has not been prepared yet. Leaving ends it, and a program that it launched."""
    command = GdbCommand(
        find_debugger(config.debugger), settings.debugger_arguments(config, listener), plan.environment
    )
    gdb = Gdb(command, (spare and spare.take(command)) or command.start(), trace)
    failure: Exception | None = None
    with ExitStack() as outliving_tasks:
        outliving_tasks.callback(gdb.release)
        async with anyio.create_task_group() as outer:
            # Closing needs these tasks, so the owner's cancellation must not reach them first.
            tasks = await outer.start(_shielded_group)
            debugger = Debugger(gdb, config, plan, listener, tasks, new_breakpoint_id)
            outliving_tasks.push(debugger.resources)
            tasks.start_soon(debugger.watch)
            tasks.start_soon(debugger.execution.serve)
            try:
                yield debugger
            except Exception as error:  # Passed on as it is, not inside the task group's ExceptionGroup.
                failure = error
            finally:
                await debugger.close()
                tasks.cancel_scope.cancel()
    if failure:
        raise failure


async def _shielded_group(task_status: TaskStatus[TaskGroup]) -> None:
    async with anyio.create_task_group() as tasks:
        tasks.cancel_scope.shield = True
        task_status.started(tasks)
        await anyio.sleep_forever()
