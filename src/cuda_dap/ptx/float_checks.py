"""Puts the checks for NaNs and infinities into a function.

On the user's own lines of a -G build, a thread stops right after the operation, with its variables as they were.
Everywhere else a bad result may yet be thrown away, so it is followed as `float_runs.py` explains.
"""

import itertools
from collections.abc import Callable, Collection
from dataclasses import dataclass

from cuda_dap.ptx.emitter import Emitter
from cuda_dap.ptx.float_flow import MATRIX_PRODUCT, Computation, Copy, Flow, flows_of
from cuda_dap.ptx.float_runs import Runs
from cuda_dap.ptx.float_sites import FloatCheck, Site, Sites
from cuda_dap.ptx.float_tests import FloatTests
from cuda_dap.ptx.fusion import Fusions, repeat_products
from cuda_dap.ptx.matrix_checks import MatrixChecks
from cuda_dap.ptx.syntax import Function, Insertions, Instruction, Module, Position, Register

# A longer run needs fewer branches, but keeps more registers alive for its operands.
_COMPUTATIONS_PER_RUN = 8


@dataclass
class FloatChecks:
    """Adds the checks to the functions of one module, and keeps what the debugger needs to read their reports."""

    module: Module
    checks: Collection[FloatCheck]
    is_users_file: Callable[[str], bool]
    sites: Sites

    def add_to(self, function: Function, fusions: Fusions, out: Emitter, insertions: Insertions) -> set[str]:
        """Returns the names of the function's instructions that make floats which we can't test."""
        flows = flows_of(function, self.module.functions_without_lines, is_optimised=not self.module.is_debug)
        sites = self._sites_of(flows)
        # A program may use a register that it has set on only some paths, so every tag needs a first value.
        tags = {register: out.compute("b32", "mov.b32", 0) for register in _registers_with_tags(flows, sites)}
        insertions.add(function.code_start, out.take())
        tests = FloatTests(out, self.checks, self.sites)
        matrices = MatrixChecks(out, insertions, tests, self.checks, self.sites)
        writer = _BlockWriter(out, insertions, tests, Runs(out, tests, tags), tags, fusions)
        longest_run = 1 if self.module.is_debug else _COMPUTATIONS_PER_RUN
        for block in function.blocks:
            writer.write([(flows[instruction], sites.get(instruction)) for instruction in block], longest_run)
            products = [product for instruction in block if (product := flows[instruction].product)]
            for site, same_line in itertools.groupby(products, lambda product: sites[product.instruction]):
                group = list(same_line)
                matrices.add(group, site, block)
                last = group[-1].instruction
                insertions.add(last.end, repeat_products(fusions, function, last))
        return {instruction.name for instruction, flow in flows.items() if flow.is_unchecked}

    def _sites_of(self, flows: dict[Instruction, Flow]) -> dict[Instruction, Site]:
        sites = {}
        positions: tuple[Position, ...] = ()
        for instruction, flow in flows.items():
            own = self.module.positions(instruction.location)
            positions = own or positions  # The compiler gives line 0 to code that several lines share.
            if flow.product:
                sites[instruction] = Site(positions, MATRIX_PRODUCT, flow.product.d.format, (), stops_at_once=True)
            elif isinstance(computation := flow.step, Computation):
                result = computation.results[0]
                formats = tuple(number.format for number in result.inputs)
                at_once = self.module.is_debug and bool(positions) and self.is_users_file(positions[0].file)
                sites[instruction] = Site(positions, computation.operation, result.number.format, formats, at_once)
        return sites


def _registers_with_tags(flows: dict[Instruction, Flow], sites: dict[Instruction, Site]) -> list[Register]:
    """Returns the registers that can hold a bad float which has not been reported yet."""
    copies: dict[Register, list[Register]] = {}
    for instruction, flow in flows.items():
        if isinstance(flow.step, Copy):
            for source in flow.step.sources:
                copies.setdefault(source, []).extend(instruction.written)
    waiting = [register for each, site in sites.items() if not site.stops_at_once for register in each.written]
    found: dict[Register, None] = {}
    while waiting:
        if (register := waiting.pop()) not in found and register.bits > 1:
            found[register] = None
            waiting += copies.get(register, [])
    return list(found)


@dataclass
class _BlockWriter:
    """Divides basic blocks into runs, and inserts their checks."""

    out: Emitter
    insertions: Insertions
    tests: FloatTests
    runs: Runs
    tags: dict[Register, str]
    fusions: Fusions

    def write(self, block: list[tuple[Flow, Site | None]], longest_run: int) -> None:
        must_finish = False
        previous: Instruction | None = None
        for flow, site in block:
            instruction = flow.step.instruction
            at_once = bool(site and site.stops_at_once and not flow.product)
            if (
                previous
                and (must_finish or at_once or instruction.ends_block)
                and self._may_split(previous, instruction)
            ):
                self._finish_run(previous)
                must_finish = False
            if site and at_once:
                self._check_at_once(flow, site)
            else:
                must_finish |= self._add_to_run(flow, site) or self.runs.computations >= longest_run
            previous = instruction
        if previous:
            self._finish_run(previous)

    def _may_split(self, first: Instruction, second: Instruction) -> bool:
        """A call and the instructions that pass its parameters must stay together."""
        in_call = all(each.name == "call" or each.space == "param" for each in (first, second))
        return not in_call and first not in self.fusions.waiting_after

    def _finish_run(self, last: Instruction) -> None:
        if self.runs.steps:
            self.runs.finish()
            self.insertions.add(last.end, self.out.take())

    def _add_to_run(self, flow: Flow, site: Site | None) -> bool:
        """Returns whether the instruction may let a tagged value leave, which should be reported soon."""
        instruction = flow.step.instruction
        may_leave = any(register in self.tags for register in flow.leaving)
        if may_leave or any(register in self.tags for register in instruction.written):
            self.runs.before(flow, site, is_fusable=instruction in self.fusions.products)
            self.insertions.add(instruction.start, self.out.take())
            self.runs.after()
            self.insertions.add(instruction.end, self.out.take())
        return may_leave

    def _check_at_once(self, flow: Flow, site: Site) -> None:
        computation, instruction, out, tests = flow.step, flow.step.instruction, self.out, self.tests
        assert isinstance(computation, Computation)
        # A tag here comes from code that a header has inlined into the user's function.
        if tag := out.reduce("b32", "max.u32", [self.tags[each] for each in computation.sources if each in self.tags]):
            tests.report(tag, instruction.guard)
        for register in instruction.written:
            if register in self.tags:
                out.add(f"mov.b32 {self.tags[register]}, 0", guard=instruction.guard)
        overwritten = [register for register in computation.sources if register in instruction.written]
        saved = {each.name: out.compute(f"b{each.bits}", f"mov.b{each.bits}", each.name) for each in overwritten}
        self.insertions.add(instruction.start, out.take())

        results = [tests.hold(result.number, result.number.text) for result in computation.results]
        is_bad = out.reduce("pred", "or.pred", map(tests.is_bad, results))
        assert is_bad
        with out.only_if(instruction.guard), out.only_if(is_bad):
            origins = []
            for result, held in zip(computation.results, results, strict=True):
                inputs = [tests.hold(number, saved.get(number.text, number.text)) for number in result.inputs]
                origins.append(tests.origin(site, held, inputs))
            tests.report(out.reduce("b32", "max.u32", origins) or "0")
        self.insertions.add(instruction.end, out.take())
