"""Decides which checks a loading module gets, and swaps it for one that has them."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial

from cuda_dap.debugger.breakpoints.model import Breakpoint, Kind, Spec
from cuda_dap.debugger.breakpoints.table import Breakpoints
from cuda_dap.debugger.checks import coverage
from cuda_dap.debugger.checks.builder import Builder
from cuda_dap.debugger.checks.code_space import CodeSpace
from cuda_dap.debugger.checks.condition_compiler import compile_condition
from cuda_dap.debugger.checks.images import LoaderCall
from cuda_dap.debugger.checks.modules import LoadedModule
from cuda_dap.debugger.checks.wanted import Wanted
from cuda_dap.debugger.core.output import Output
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state.users_code import is_users_file
from cuda_dap.mi.records import DebuggerDied
from cuda_dap.ptx.code import Code, code_of
from cuda_dap.ptx.condition_checks import LineCondition
from cuda_dap.ptx.float_sites import FloatCheck
from cuda_dap.ptx.rewrite import Request
from cuda_dap.system import limits
from cuda_dap.system.errors import RequestAborted

# A fatbin without lines is opened only to count its kernels, which is not worth it for a library's large ones.
_COUNTED_FATBIN_BYTES = 256 * limits.KIB


class Loader:
    """Handles the halts at the driver's loaders. Whatever goes wrong, the original module loads."""

    def __init__(
        self,
        debugger_path: str,
        wanted: Wanted,
        breakpoints: Breakpoints,
        output: Output,
        space: CodeSpace,
        resources: ExitStack,
    ) -> None:
        self.modules: list[LoadedModule] = []
        self._builder = Builder(debugger_path)
        self._wanted = wanted
        self._breakpoints = breakpoints
        self._output = output
        self._space = space
        self._resources = resources
        self._replacements: set[int] = set()
        self._said: set[str] = set()

    async def load(self, snapshot: Snapshot, call: LoaderCall) -> None:
        await call.read_argument()
        if not call.address or call.address in self._replacements:  # One loader may call another.
            return
        module = LoadedModule("a module")
        try:
            await self._inspect(snapshot, call, module)
        except (DebuggerDied, RequestAborted):
            raise
        except Exception as error:  # Even a fault of ours must not keep the program from running.
            module.failure = str(error) or repr(error)
        self.modules.append(module)
        if (line := coverage.describe_load(module, self._is_asked_for)) and line not in self._said:
            self._said.add(line)
            self._output.output(line + "\n")

    @property
    def _is_asked_for(self) -> bool:
        return bool(self._wanted.floats) or self._wants_writes

    @property
    def _wants_writes(self) -> bool:
        return self._wanted.writes or any(point.binding.device_watch for point in self._breakpoints)

    async def _inspect(self, snapshot: Snapshot, call: LoaderCall, module: LoadedModule) -> None:
        image = await call.read_image(_COUNTED_FATBIN_BYTES if self._is_asked_for else 0)
        if not image:
            return
        code = await code_of(image, await self._builder.capability(snapshot), self._builder.cuobjdump)
        module.is_opened, module.kernels = True, code.kernels
        if not (code.has_lines and code.kernels):
            return
        module.code, module.name = code, await coverage.name_of(snapshot, code.kernels)
        conditions = {_line_condition(point): point.spec for point in self._breakpoints if _may_compile(point, code)}
        module.request = self._request(code, tuple(conditions))
        if module.request.is_asked_for or module.request.fences_exits:
            with self._output.progress(f"Adding checks to {module.name}"):
                await self._swap(snapshot, call, module, code, conditions)

    def _request(self, code: Code, conditions: tuple[LineCondition, ...]) -> Request:
        return Request(
            floats=frozenset(map(FloatCheck, self._wanted.floats)),
            writes=self._wants_writes,
            conditions=conditions,
            fences_exits=not code.is_debug,  # A -G kernel's warps stay until their stores have landed.
            fences_accesses=self._wanted.is_always,
            includes_recursion=self._wanted.is_always,
            is_users_file=is_users_file,
        )

    async def _swap(
        self, snapshot: Snapshot, call: LoaderCall, module: LoadedModule, code: Code, specs: dict[LineCondition, Spec]
    ) -> None:
        parsed, rewritten, cubin = await self._builder.build(snapshot, code, module.request)
        if own_files := [path for path in parsed.files.values() if path.endswith((".cu", ".py"))]:
            module.name = os.path.basename(own_files[0])
        if cubin:
            self._replacements.add(await call.replace(cubin, self._space, self._resources))
        module.rewritten = replace(rewritten, text="")
        module.conditions = [specs[condition] for condition in rewritten.conditions]
        left_out = (condition for condition in specs if condition not in rewritten.conditions)
        module.left_out = {specs[condition]: rewritten.refused.get(condition) for condition in left_out}


def _may_compile(breakpoint: Breakpoint, code: Code) -> bool:
    binding = breakpoint.binding
    is_set = breakpoint.spec.kind is Kind.SOURCE and bool(binding.number)
    return is_set and breakpoint.filter.picks_threads and code.may_be_built_from(binding.built_path)


def _line_condition(breakpoint: Breakpoint) -> LineCondition:
    spec, count = breakpoint.spec, breakpoint.filter.meets_hit_count
    emit = partial(compile_condition, breakpoint.filter.condition)
    hit_count = (count.relation, count.number) if count else None
    return LineCondition(
        breakpoint.binding.built_path, spec.line, f"{spec.condition} {spec.log_message}", emit, hit_count
    )
