"""Rewrites a module with the checks that were asked for."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from cuda_dap.ptx import fences
from cuda_dap.ptx.c_types import NotCompilable
from cuda_dap.ptx.condition_checks import ConditionChecks, LineCondition
from cuda_dap.ptx.emitter import CONTROL, Emitter
from cuda_dap.ptx.float_checks import FloatChecks
from cuda_dap.ptx.float_sites import FloatCheck, Sites
from cuda_dap.ptx.fusion import Fusions, find_fusions, repeat_products
from cuda_dap.ptx.layout import CONDITION_BYTES, MOST_CONDITIONS, Control, Mode
from cuda_dap.ptx.recursion import recursive_functions
from cuda_dap.ptx.syntax import Function, Insertions, Module
from cuda_dap.ptx.write_checks import add_write_checks


@dataclass(frozen=True)
class Request:
    """The checks to put into a module."""

    floats: frozenset[FloatCheck] = frozenset()
    writes: bool = False
    conditions: tuple[LineCondition, ...] = ()
    fences_exits: bool = False
    fences_accesses: bool = False
    includes_recursion: bool = False
    is_users_file: Callable[[str], bool] = lambda path: True

    @property
    def is_asked_for(self) -> bool:
        """Whether it has more than the fence at the exits, which every optimised module gets."""
        return bool(self.floats or self.writes or self.conditions or self.fences_accesses)


@dataclass
class Rewritten:
    """A module's new text, and what the debugger must know of it."""

    text: str = ""
    id: int = 0  # Its control block starts with this.
    sites: Sites = field(default_factory=Sites)
    conditions: list[LineCondition] = field(default_factory=list)  # In the order of their parts of the control block.
    refused: dict[LineCondition, str] = field(default_factory=dict)  # It has their lines, but can't test them.
    untested_floats: set[str] = field(default_factory=set)  # The names of instructions.
    recursive_functions: set[str] = field(default_factory=set)  # They have no checks.
    unseen_writes: set[str] = field(default_factory=set)

    @property
    def control_bytes(self) -> int:
        return Control.SILENCED + (self.sites.tag_count // 8 + 1) * 8


def rewrite(module: Module, request: Request) -> Rewritten:
    return _Rewriter(module, request).run()


def with_register_limits(module: Module, limits: Mapping[str, int]) -> str:
    """Returns the module's text with a limit on the registers of some kernels."""
    insertions = Insertions()
    for kernel in module.kernels:
        if kernel.name in limits:
            insertions.add(kernel.body_start, [f".maxnreg {limits[kernel.name]}"])
    return insertions.apply(module.text)


class _Rewriter:
    """Rewrites one module."""

    def __init__(self, module: Module, request: Request) -> None:
        self._module = module
        self._request = request
        self._result = Rewritten()
        self._insertions = Insertions()
        self._emitters: dict[Function, Emitter] = defaultdict(Emitter)
        self._fusions: dict[Function, Fusions] = {}

    def run(self) -> Rewritten:
        module, result = self._module, self._result
        if self._request.is_asked_for and not self._request.includes_recursion:
            result.recursive_functions = recursive_functions(module)
        conditions = ConditionChecks(module)
        for condition in self._request.conditions:
            try:
                self._add_condition(conditions, condition)
            except NotCompilable as error:
                result.refused[condition] = str(error)
        for function in module.functions:
            self._add_checks(function)
        for function, out in self._emitters.items() if self._insertions else ():
            self._insertions.add(function.body_start + 1, out.declarations(), first=True)
        result.text = self._insertions.apply(module.text)
        if CONTROL in result.text:
            result.id = self._module_id()
            head, rest = result.text[: module.header_end], result.text[module.header_end :]
            result.text = f"{head}\n{self._control_block()}\n{rest}"
        return result

    def _module_id(self) -> int:
        """Returns a number that differs for other code or other checks, and is the same in every run."""
        request = self._request
        conditions = [(each.path, each.line, each.text, each.hit_count) for each in self._result.conditions]
        checks = repr((sorted(check.value for check in request.floats), request.writes, conditions))
        return int.from_bytes(hashlib.sha256(os.fsencode(checks + self._module.text)).digest()[:7], "little")

    def _fusions_in(self, function: Function) -> Fusions:
        if function not in self._fusions:  # ptxas fuses nothing in a -G build.
            self._fusions[function] = Fusions() if self._module.is_debug else find_fusions(function)
        return self._fusions[function]

    def _add_condition(self, checks: ConditionChecks, condition: LineCondition) -> None:
        index = len(self._result.conditions)
        pieces = []
        for function, start in checks.starts_of_line(condition):
            if index == MOST_CONDITIONS:
                raise NotCompilable(f"a module can hold at most {MOST_CONDITIONS} conditions")
            if function.name in self._result.recursive_functions:
                raise NotCompilable('its function is recursive; `"instrument": "always"` risks the larger stack')
            out = self._emitters[function]
            try:
                checks.emit(condition, index, function, start, out)
            finally:
                lines = out.take()
            if position := function.instructions.index(start):
                lines += repeat_products(self._fusions_in(function), function, function.instructions[position - 1])
            pieces.append((start.start, lines))
        # Nothing is inserted unless it could be compiled in every place.
        for offset, lines in pieces:
            self._insertions.add(offset, lines)
        if pieces:
            self._result.conditions.append(condition)

    def _add_checks(self, function: Function) -> None:
        request, result, insertions = self._request, self._result, self._insertions
        out = self._emitters[function]
        if request.fences_accesses:  # These come first, so that no check's branch lies between an access and its fence.
            fences.fence_accesses(function, self._fusions_in(function), out, insertions)
        may_grow = function.name not in result.recursive_functions
        if request.writes and may_grow:
            result.unseen_writes |= add_write_checks(function, self._fusions_in(function), out, insertions)
        if request.floats and function.has_lines and may_grow:
            checks = FloatChecks(self._module, request.floats, request.is_users_file, result.sites)
            result.untested_floats |= checks.add_to(function, self._fusions_in(function), out, insertions)
        if request.fences_exits:
            fences.fence_exits(function, out, insertions)

    def _control_block(self) -> str:
        words = [0] * (Control.SILENCED // 8)
        words[Control.MODULE_ID // 8] = self._result.id
        for index, condition in enumerate(self._result.conditions):
            words[(Control.CONDITIONS + index * CONDITION_BYTES) // 8] = (
                Mode.ASK if condition.hit_count else Mode.REPORT
            )
        count = self._result.control_bytes // 8
        return f".global .align 16 .u64 {CONTROL}[{count}] = {{{', '.join(f'{word:#x}' for word in words)}}};"
