"""Checks the results of a tensor core's product, D = A * B + C.

Kernels unroll thousands of these, and a branch after each would keep ptxas busy for minutes. So the products of one
line in one basic block are checked together: what goes into the group, and what comes out of it.
"""

import itertools
from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

from cuda_dap.ptx.emitter import Emitter
from cuda_dap.ptx.float_flow import Fragment, MatrixProduct
from cuda_dap.ptx.float_sites import PASSED_ON, FloatCheck, Site, Sites
from cuda_dap.ptx.float_tests import FloatTests
from cuda_dap.ptx.floats import Format
from cuda_dap.ptx.syntax import Insertions, Instruction

_INFINITY = {Format.F16: 0x7C00, Format.BF16: 0x7F80}
_SIGN = 0x8000
_BOTH_HALVES = 0x10001


class _Role(Enum):
    """What a fragment is to a group of products."""

    FACTOR = auto()
    ADDEND = auto()
    RESULT = auto()


def _fragments_to_test(
    group: list[MatrixProduct], block: list[Instruction]
) -> dict[MatrixProduct, dict[_Role, list[Fragment]]]:
    """Leaves out a factor that has been tested already, and a result that a later product adds to."""
    products = {product.instruction: product for product in group}
    tests: dict[MatrixProduct, dict[_Role, list[Fragment]]] = {}
    tested: set[str] = set()
    makers: dict[str, MatrixProduct] = {}  # By the registers that still hold their results.
    for instruction in block:
        if product := products.get(instruction):
            factors = [each for each in (product.a, product.b) if not tested.issuperset(each.items)]
            tested.update(product.a.items + product.b.items)
            earlier = makers.get(product.c.items[0])
            is_chained = (
                earlier
                and earlier.d == product.c
                and not instruction.guard
                and all(makers.get(item) is earlier for item in product.c.items)
            )
            if earlier and is_chained:
                tests[earlier][_Role.RESULT] = []
            tests[product] = {
                _Role.FACTOR: factors,
                _Role.ADDEND: [] if is_chained else [product.c],
                _Role.RESULT: [product.d],
            }
        for register in instruction.written:
            tested.discard(register.name)
            makers.pop(register.name, None)
            if product:
                makers[register.name] = product
    return tests


@dataclass
class MatrixChecks:
    """Adds the checks of one function's products."""

    out: Emitter
    insertions: Insertions
    tests: FloatTests
    checks: Collection[FloatCheck]
    sites: Sites

    def add(self, group: list[MatrixProduct], site: Site, block: list[Instruction]) -> None:
        out = self.out
        # The NaN comes last, because it is the better answer when an infinite input gives one.
        checks = [check for check in (FloatCheck.INF, FloatCheck.NAN) if check in self.checks]
        found = {(role, check): out.compute("pred", "mov.pred", 0) for role in _Role for check in checks}
        for product, fragments in _fragments_to_test(group, block).items():
            for role in _Role:
                for fragment, check in itertools.product(fragments[role], checks):
                    flag = found[role, check]
                    out.add(f"or.pred {flag}, {flag}, {self._has(check, fragment)}", product.instruction.guard)
                offset = product.instruction.end if role is _Role.RESULT else product.instruction.start
                self.insertions.add(offset, out.take())

        with out.only_if(out.any_lane(found[_Role.RESULT, checks[0]])):
            tag = out.compute("b32", "mov.b32", 0)
            for check in checks:
                # Each lane's part of A and B goes into other lanes' results.
                is_passed_on = out.compute(
                    "pred", "or.pred", out.any_lane(found[_Role.FACTOR, check]), found[_Role.ADDEND, check]
                )
                passed_on, own = PASSED_ON if check is FloatCheck.NAN else 0, self.sites.tag_of(site, check)
                out.add(f"selp.b32 {tag}, {passed_on}, {own}, {is_passed_on}", guard=found[_Role.RESULT, check])
            self.tests.report(tag)
        self.insertions.add(group[-1].instruction.end, out.take())

    def _has(self, check: FloatCheck, fragment: Fragment) -> str:
        """Whether a fragment has a NaN, or for the other check anything that is not finite."""
        out, format = self.out, fragment.format
        if format.bits == 16:
            return self._has_in_halves(check, fragment)
        values = [out.compute(f"b{format.bits}", f"mov.b{format.bits}", item) for item in fragment.items]
        if check is FloatCheck.INF:  # An infinity minus itself is a NaN.
            values = [out.compute(f"b{format.bits}", f"sub.rn.{format.value}", each, each) for each in values]
        found = out.compute("pred", "mov.pred", 0)
        for index in range(0, len(values), 2):
            pair = values[index : index + 2]
            out.add(f"setp.nan.or.{format.value} {found}, {pair[0]}, {pair[-1]}, {found}")
        return found

    def _has_in_halves(self, check: FloatCheck, fragment: Fragment) -> str:
        """Adds just enough to each half's magnitude that a bad one carries into the bit of the sign."""
        out = self.out
        least_bad = _INFINITY[fragment.format] + (check is FloatCheck.NAN)
        carries = out.compute("b32", "mov.b32", 0)
        for item in fragment.items:
            magnitudes = out.compute("b32", "and.b32", out.compute("b32", "mov.b32", item), (_SIGN - 1) * _BOTH_HALVES)
            raised = out.compute("b32", "add.u32", magnitudes, (_SIGN - least_bad) * _BOTH_HALVES)
            out.add(f"or.b32 {carries}, {carries}, {raised}")
        return out.is_nonzero(out.compute("b32", "and.b32", carries, _SIGN * _BOTH_HALVES))
