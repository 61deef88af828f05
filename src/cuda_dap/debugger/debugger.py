"""Wires one cuda-gdb to one target. The work itself is done in the folders beside this file."""

from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import ExitStack, asynccontextmanager
from typing import Any

import anyio
from anyio.abc import TaskGroup, TaskStatus

from cuda_dap.binary.device_code import DeviceCode
from cuda_dap.config.launch import Config
from cuda_dap.config.paths import SourceMap
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.checks.kernel_checks import KernelChecks
from cuda_dap.debugger.control.execution import Execution
from cuda_dap.debugger.core.debuggee import Debuggee
from cuda_dap.debugger.events import Listener
from cuda_dap.debugger.state import launch_stack
from cuda_dap.debugger.targets import settings
from cuda_dap.debugger.targets.attach import AttachTarget
from cuda_dap.debugger.targets.base import Target
from cuda_dap.debugger.targets.child import ChildTarget, PythonOnlyTarget
from cuda_dap.debugger.targets.driver_log import DriverLog
from cuda_dap.debugger.targets.dump import DumpTarget
from cuda_dap.debugger.targets.exception_filters import ExceptionFilters
from cuda_dap.debugger.targets.gdb_output import GdbOutput
from cuda_dap.debugger.targets.launch import LaunchTarget
from cuda_dap.debugger.targets.plan import Plan
from cuda_dap.debugger.targets.remote import RemoteTarget
from cuda_dap.debugger.targets.sanitizer import SanitizerTarget
from cuda_dap.mi.gdb import Gdb
from cuda_dap.mi.records import MiError, Notice
from cuda_dap.mi.spawn import GdbCommand, Spare
from cuda_dap.system import scratch
from cuda_dap.system.toolchain import cupy_cache, find_debugger, find_tool
from cuda_dap.system.trace import Trace

_TARGETS: dict[str, type[Target]] = {
    "launch": LaunchTarget,
    "attach": AttachTarget,
    "child": ChildTarget,
    "python_child": PythonOnlyTarget,
    "remote": RemoteTarget,
    "dump": DumpTarget,
}


class Debugger:
    """One cuda-gdb with one target. Its owner calls `load`, sets breakpoints, and calls `start`."""

    def __init__(
        self,
        gdb: Gdb,
        config: Config,
        plan: Plan,
        listener: Listener,
        tasks: TaskGroup,
        new_breakpoint_id: Callable[[], int],
    ) -> None:
        target_class = SanitizerTarget if plan.kind == "launch" and config.sanitizer_checks else _TARGETS[plan.kind]
        self.gdb = gdb
        self.config = config
        self.plan = plan
        self.resources = ExitStack()
        self.debuggee = debuggee = _new_debuggee(gdb, config, plan, target_class)
        self.breakpoints = Breakpoints(gdb, debuggee, listener, tasks, new_breakpoint_id, listener.breakpoint_changed)
        self.checks = KernelChecks(config, self.breakpoints, listener, listener.describe, self.resources)
        self.execution = Execution(gdb, debuggee, self.breakpoints, self.checks, listener, tasks, self._before_exit)
        self.checks.is_pausing = lambda: self.execution.pause_requested
        internal = self.breakpoints.internal
        self.target = target_class(
            gdb, config, plan, debuggee, self.execution, internal, listener, tasks, self.resources
        )
        self.exception_filters = ExceptionFilters(gdb, config, internal, self.checks)
        self.kill_at_end = target_class.kills_by_default
        self.is_loaded = False
        self.listener = listener
        self._tasks = tasks
        self._driver_log = DriverLog(debuggee, config, listener.output)
        gdb.on_notice = self._observe
        gdb.on_text = GdbOutput(debuggee, listener.output, self.breakpoints.observe_line).take

    async def load(self) -> None:
        """Sets cuda-gdb up, and loads the program or unpacks the dump. Breakpoints can be set after this."""
        gdb, config, users = self.gdb, self.config, self.execution.focus.users_settings
        await settings.apply_base(gdb, users)
        await settings.apply(gdb, config, self.listener)
        await settings.run_commands(users, "initCommands", config.init_commands, self.listener)
        self.checks.prepare(can_rewrite=isinstance(self.target, LaunchTarget | ChildTarget))
        self._warn_of_unused_sanitizer_keys()
        if config.sub_process and not (config.is_python or self.plan.is_child):
            self.listener.output("`subProcess` has no effect: it needs a Python program that cuda-dap launches.\n")
        await self.target.load()
        await settings.load_separate_symbols(gdb, config, self.listener)
        await settings.run_commands(users, "setupCommands", config.setup_commands, self.listener)
        await self.exception_filters.apply_configuration()
        self.is_loaded = True

    async def start(self) -> None:
        users = self.execution.focus.users_settings
        await settings.run_commands(users, "preRunCommands", self.config.pre_run_commands, self.listener)
        await self.checks.before_starting(self.debuggee)
        await self.target.start()
        if self.debuggee.has_device_code:
            self._tasks.start_soon(self.checks.import_ahead)

    async def close(self) -> None:
        with anyio.CancelScope(shield=True):
            await self.target.close(self.kill_at_end)

    async def serve_gdb(self) -> None:
        """Reads from cuda-gdb until it ends, and reports an end that came too early."""
        cause = await self.gdb.serve()
        if self.is_loaded and not self.execution.ended:
            self.execution.end()
            self.listener.died(cause)

    def start_task(self, work: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Runs a task for as long as the debugger lasts."""
        self._tasks.start_soon(work)

    def _warn_of_unused_sanitizer_keys(self) -> None:
        if isinstance(self.target, SanitizerTarget):
            return
        if self.config.sanitizer_checks:
            self.listener.output("compute-sanitizer's checks are not made: they need a launch on this machine.\n")
        elif self.config.sanitizer_args:
            self.listener.output("`sanitizerArgs` has no effect, since `checks` has none of compute-sanitizer's.\n")

    def _observe(self, notice: Notice) -> None:
        try:
            self.debuggee.observe(notice)
            self.breakpoints.observe(notice)
            self._driver_log.observe(notice)
            if notice.name in ("=thread-created", "=thread-exited") and not self.debuggee.dump:
                self.listener.host_thread_changed(int(notice.fields["id"]), notice.name == "=thread-created")
            elif notice.name == "*stopped":
                self.target.flush_output()
            self.execution.observe(notice)
        except (MiError, KeyError, ValueError) as error:
            self.listener.output(f"Skipped a record from cuda-gdb that can't be read ({error}): {notice.name}\n")

    async def _before_exit(self) -> None:
        self.target.flush_output()
        await self.breakpoints.explain_misses()
        self.checks.report_at_exit(self.debuggee)


def _new_debuggee(gdb: Gdb, config: Config, plan: Plan, target_class: type[Target]) -> Debuggee:
    sources = SourceMap(config.source_file_map)
    if plan.runs_python:
        sources.copies.append(plan.environment.get("CUPY_CACHE_DIR") or cupy_cache())
    return Debuggee(
        program=plan.program,
        sources=sources,
        device_code=DeviceCode(find_tool("cuobjdump", beside=gdb.path)),
        nvdisasm=find_tool("nvdisasm", beside=gdb.path),
        runs_python=plan.runs_python,
        debugs_children=config.sub_process and plan.runs_python,
        keeps_signals=config.no_debug,
        records_launch_stacks=config.cuda.get(launch_stack.SETTING) in (True, "on"),
        locate=config.locate,
        can_resume=target_class.can_resume,
        can_write=target_class.can_write,
        is_local=target_class.is_local,
    )


@asynccontextmanager
async def open_debugger(
    config: Config,
    plan: Plan,
    listener: Listener,
    trace: Trace,
    new_breakpoint_id: Callable[[], int] = lambda: 0,
    spare: Spare | None = None,
) -> AsyncIterator[Debugger]:
    """Yields a debugger that has loaded nothing yet. Leaving ends it, and a program that it launched."""
    arguments = settings.debugger_arguments(config, listener)
    command = GdbCommand(find_debugger(config.debugger), arguments, plan.environment, list(plan.files.values()))
    process = spare.take(command) if spare else None
    gdb = Gdb(command, process or command.start(), trace)
    failure: Exception | None = None
    with ExitStack() as after_tasks:
        after_tasks.callback(gdb.release)
        after_tasks.enter_context(scratch.claim(gdb.scratch))
        async with anyio.create_task_group() as outer:
            # Closing needs these tasks, so the owner's cancellation must not reach them first.
            tasks = await outer.start(_shielded_group)
            debugger = Debugger(gdb, config, plan, listener, tasks, new_breakpoint_id)
            after_tasks.push(debugger.resources)
            tasks.start_soon(debugger.serve_gdb)
            tasks.start_soon(debugger.execution.serve)
            try:
                yield debugger
            except Exception as error:  # It is raised again below, outside the task group's ExceptionGroup.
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
