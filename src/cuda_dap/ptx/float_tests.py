"""The PTX that tests floats, and that works out where a bad one comes from."""

from collections.abc import Collection
from dataclasses import dataclass

from cuda_dap.ptx.emitter import CONTROL, Emitter, in_note, negated
from cuda_dap.ptx.float_flow import NAN_CONSTANT, Number
from cuda_dap.ptx.float_sites import PASSED_ON, FloatCheck, Site, Sites
from cuda_dap.ptx.floats import Format
from cuda_dap.ptx.layout import OPERAND_BYTES, Control, Note, Reason

_INFINITY = {Format.F16: "0x7C00", Format.BF16: "0x7F80", Format.F32: "0f7F800000", Format.F64: "0d7FF0000000000000"}


@dataclass(frozen=True)
class Held:
    """A register that holds exactly one float, and the register with that float's tag, if it can have one."""

    register: str
    format: Format
    tag: str | None = None


class FloatTests:
    """Emits tests of floats for the checks that were asked for."""

    def __init__(self, out: Emitter, checks: Collection[FloatCheck], sites: Sites) -> None:
        self._out = out
        self._checks = checks
        self._sites = sites

    def hold(self, number: Number, source: str, tag: str | None = None) -> Held:
        """Takes one float out of a literal or a register, which may be wider than it."""
        out, bits = self._out, number.format.bits
        type = f"b{bits}"
        if number.half is not None:
            halves = out.new_register(type), out.new_register(type)
            out.add(f"mov.b{bits * 2} {{{halves[0]}, {halves[1]}}}, {source}")
            source = halves[number.half]
        elif not number.register:
            source = out.compute(type, "mov.b16" if bits == 16 else f"mov.f{bits}", source)
        elif number.register.bits > bits:
            source = out.compute(type, f"cvt.u{bits}.u{number.register.bits}", source)
        elif number.register.type[0] != "b" and number.register.type not in ("f32", "f64"):
            source = out.compute(type, f"mov.{type}", source)
        return Held(source, number.format, tag)

    def is_bad(self, number: Held) -> str:
        """Whether the number is one that the checks look for."""
        return self._is_not_finite(number) if FloatCheck.INF in self._checks else self._is_nan(number)

    def may_be_bad(self, register: str, bits: int) -> str | None:
        """Whether a register of unknown format may hold a NaN or an infinity. None means that it always may."""
        if bits not in (16, 32):
            return None
        # The exponent of every format starts with these five bits, in one half of the register or the other.
        masks = ["0x7C00"] if bits == 16 else ["0x7C00", "0x7C000000"]
        exponents = {mask: self._out.compute(f"b{bits}", f"and.b{bits}", register, mask) for mask in masks}
        tests = [self._out.compute("pred", f"setp.eq.b{bits}", value, mask) for mask, value in exponents.items()]
        return self._out.reduce("pred", "or.pred", tests)

    def origin(self, site: Site, result: Held, inputs: list[Held]) -> str:
        """Returns a register with a result's tag: the site's own, an input's, or 0 if the result is fine."""
        out = self._out
        tag = out.compute("b32", "mov.b32", 0)
        # The NaN comes last, because it is the better answer when an infinite input gives one.
        for check in (FloatCheck.INF, FloatCheck.NAN):
            if check not in self._checks:
                continue
            test = self._is_nan if check is FloatCheck.NAN else self._is_not_finite
            is_bad, bad_inputs = test(result), [test(number) for number in inputs]
            inherited = out.compute("b32", "mov.b32", PASSED_ON if check is FloatCheck.NAN else 0)
            for number, is_bad_input in zip(inputs, bad_inputs, strict=True):
                if number.tag:
                    out.add(f"max.u32 {inherited}, {inherited}, {number.tag}", guard=is_bad_input)
            out.add(f"mov.b32 {tag}, {inherited}", guard=is_bad)
            if check is FloatCheck.INF:  # A NaN from finite inputs is the other check's.
                bad_inputs.append(self._is_nan(result))
            is_born = is_bad
            if is_excused := out.reduce("pred", "or.pred", bad_inputs):
                is_born = out.compute("pred", "and.pred", is_bad, out.compute("pred", "not.pred", is_excused))
            out.add(f"mov.b32 {tag}, {self._sites.tag_of(site, check)}", guard=is_born)
            if site.operation != NAN_CONSTANT:
                self._note_operands(tag, inputs, is_born)
        return tag

    def report(self, tag: str, guard: str | None = None) -> None:
        """Traps until the debugger has silenced the tag, unless that is 0."""
        out = self._out
        with out.only_if(guard), out.only_if(out.is_nonzero(tag)), out.only_if(negated(self._is_silenced(tag))):
            out.wait(Reason.FLOAT, tag, lambda answer: self._is_silenced(tag))

    def _is_silenced(self, tag: str) -> str:
        out = self._out
        address = out.compute("b64", "mad.wide.u32", tag, 1, out.compute("b64", "mov.u64", CONTROL))
        return out.is_nonzero(out.compute("b32", "ld.volatile.global.u8", f"[{address}+{Control.SILENCED:d}]"))

    def _note_operands(self, tag: str, inputs: list[Held], is_born: str) -> None:
        self._out.add(f"st.local.u32 {in_note(Note.ORIGIN)}, {tag}", guard=is_born)
        for index, number in enumerate(inputs):
            address = in_note(Note.OPERANDS + index * OPERAND_BYTES)
            self._out.add(f"st.local.b{number.format.bits} {address}, {number.register}", guard=is_born)

    def _is_nan(self, number: Held) -> str:
        if number.format.bits == 16:
            return self._compare_bits(number, "gt")
        return self._out.compute("pred", f"setp.nan.{number.format.value}", number.register, number.register)

    def _is_not_finite(self, number: Held) -> str:
        if number.format.bits == 16:
            return self._compare_bits(number, "ge")
        type = number.format.value
        size = self._out.compute(f"b{number.format.bits}", f"abs.{type}", number.register)
        return self._out.compute("pred", f"setp.geu.{type}", size, _INFINITY[number.format])

    def _compare_bits(self, number: Held, comparison: str) -> str:
        """Compares a 16-bit float with infinity. Not every GPU has instructions for these formats."""
        size = self._out.compute("b16", "and.b16", number.register, "0x7FFF")
        return self._out.compute("pred", f"setp.{comparison}.u16", size, _INFINITY[number.format])
