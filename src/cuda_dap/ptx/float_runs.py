"""Checks a short run of instructions with one branch, and follows bad floats through it by their tags.

A correct program makes NaNs and throws them away: maths functions do, and so does an optimised `b ? a / b : 0`. So a
register that can hold a computed float has a second one, its *tag*, which names the site that made it bad, or is 0.
A thread reports only when a tagged value leaves its registers.

After a run, one test says whether anything in it is bad. Only then are the tags worked out, from copies of the
operands, and otherwise they are all 0.
"""

from dataclasses import dataclass, field

from cuda_dap.ptx.emitter import Emitter, negated
from cuda_dap.ptx.float_flow import Computation, Copy, Flow, Number
from cuda_dap.ptx.float_sites import Site
from cuda_dap.ptx.float_tests import FloatTests, Held
from cuda_dap.ptx.syntax import Instruction, Register


@dataclass
class Step:
    """An instruction of a run, with copies of the registers as they were before and after it."""

    flow: Flow
    site: Site | None
    guard: str | None
    before: dict[Register, str] = field(default_factory=dict)
    after: dict[Register, str] = field(default_factory=dict)


class Runs:
    """Collects one run after another. `tags` has the tag of each register that can have one."""

    def __init__(self, out: Emitter, tests: FloatTests, tags: dict[Register, str]) -> None:
        self.steps: list[Step] = []
        self._out = out
        self._tests = tests
        self._tags = tags
        self._twins: dict[Register, str] = {}  # Stand-ins for the products that we must not read.

    @property
    def computations(self) -> int:
        return sum(isinstance(step.flow.step, Computation) for step in self.steps)

    def before(self, flow: Flow, site: Site | None, is_fusable: bool) -> None:
        """Adds an instruction to the run, and emits what goes before it."""
        action, instruction = flow.step, flow.step.instruction
        step = Step(flow, site, self._out.copy_of_guard(instruction.guard) if instruction.guard else None)
        self.steps.append(step)
        if isinstance(action, Computation):
            step.before = {register: self._copy(register) for register in action.sources}
        elif instruction.name == "selp":
            step.before = {register: self._copy(register) for register in instruction.read if register.bits == 1}
        twin = self._twin_of(instruction) if is_fusable else None
        for register in instruction.written:
            self._twins.pop(register, None)
            if twin:
                self._twins[register] = twin

    def after(self) -> None:
        """Emits what goes after the latest instruction."""
        step = self.steps[-1]
        action = step.flow.step
        if isinstance(action, Computation) or (action.sources and not action.is_whole):
            step.after = {register: self._copy(register) for register in action.instruction.written}

    def finish(self) -> None:
        """Emits the check of the run, and starts a new one."""
        out = self._out
        is_suspect = out.reduce("pred", "or.pred", [*self._bad_results(), *self._tagged_inputs()])
        clean, end = out.new_label(), out.new_label()
        if is_suspect:
            out.add(f"bra {clean}", guard=negated(is_suspect))
            for step in self.steps:
                self._follow(step)
            out.add(f"bra {end}")
            out.place(clean)
        for step in self.steps:
            for tag in filter(None, map(self._tags.get, step.flow.step.instruction.written)):
                out.add(f"mov.b32 {tag}, 0", guard=step.guard)
        if is_suspect:
            out.place(end)
        self.steps = []

    def _copy(self, register: Register) -> str:
        type = "pred" if register.bits == 1 else f"b{register.bits}"
        return self._out.compute(type, f"mov.{type}", self._twins.get(register, register.name))

    def _twin_of(self, instruction: Instruction) -> str:
        """Computes a product again. With a stated rounding, ptxas keeps it apart from the one that it fuses."""
        type, name, modifiers = f"b{instruction.written[0].bits}", instruction.name, instruction.modifiers
        sources = [(operand.text, instruction.scope.find(operand.text)) for operand in instruction.operands[1:]]
        operands = [self._twins.get(register, text) if register else text for text, register in sources]
        if name == "div":
            name, modifiers = "mul", tuple(each for each in modifiers if each not in ("approx", "full"))
            operands[1] = self._out.compute(type, ".".join(["rcp.approx", *modifiers]), operands[1])
        rounding = ["rn"] if name == "mul" else []
        return self._out.compute(type, ".".join([name, *rounding, *modifiers]), *operands)

    def _bad_results(self) -> list[str]:
        """Tests the results, except those that would show in a later one."""
        untested: list[tuple[Step, Number]] = []
        latest: dict[Register | None, Step] = {}
        for step in self.steps:
            action = step.flow.step
            if isinstance(action, Computation):
                if action.passes_bad_inputs_on:
                    inputs = [(latest.get(each.register), each) for result in action.results for each in result.inputs]
                    untested = [
                        (maker, n) for maker, n in untested if not any(maker is m and n == i for m, i in inputs)
                    ]
                untested += [(step, result.number) for result in action.results]
            latest.update(dict.fromkeys(action.instruction.written, step))
        return [self._tests.is_bad(self._held(number, step.after)) for step, number in untested]

    def _tagged_inputs(self) -> list[str]:
        """Tests the tags from before the run that it copies or lets leave."""
        written: set[Register] = set()
        incoming: list[Register] = []
        for step in self.steps:
            action = step.flow.step
            sources = [*step.flow.leaving, *(action.sources if isinstance(action, Copy) else [])]
            incoming += [register for register in sources if register in self._tags and register not in written]
            if not step.guard:
                written.update(action.instruction.written)
        union = self._out.reduce("b32", "or.b32", [self._tags[register] for register in dict.fromkeys(incoming)])
        return [self._out.is_nonzero(union)] if union else []

    def _follow(self, step: Step) -> None:
        action = step.flow.step
        if leaving := self._highest_tag(step.flow.leaving):
            self._tests.report(leaving, step.guard)
        if isinstance(action, Computation):
            new_tags = self._tags_of_results(step, action)
        else:
            new_tags = {register: self._tag_of_copy(step, action, register) for register in action.instruction.written}
        for register, tag in new_tags.items():
            if register in self._tags:
                self._out.add(f"mov.b32 {self._tags[register]}, {tag}", guard=step.guard)

    def _tags_of_results(self, step: Step, computation: Computation) -> dict[Register, str]:
        assert step.site
        tags: dict[Register, str] = {}
        for result in computation.results:
            inputs = [self._held(number, step.before) for number in result.inputs]
            tag = self._tests.origin(step.site, self._held(result.number, step.after), inputs)
            if register := result.number.register:
                tags[register] = self._out.compute("b32", "max.u32", tag, tags[register]) if register in tags else tag
        return tags

    def _tag_of_copy(self, step: Step, copy: Copy, written: Register) -> str:
        instruction = copy.instruction
        if written not in self._tags or not (tag := self._highest_tag(copy.sources)):
            return "0"
        if instruction.name == "selp" and step.before:
            sources = [instruction.scope.find(operand.text) for operand in instruction.operands[1:3]]
            choices = [self._tags.get(source, "0") if source else "0" for source in sources]
            return self._out.compute("b32", "selp.b32", *choices, *step.before.values())
        may_be_bad = None if copy.is_whole else self._tests.may_be_bad(step.after[written], written.bits)
        return self._out.compute("b32", "selp.b32", tag, 0, may_be_bad) if may_be_bad else tag

    def _highest_tag(self, registers: list[Register]) -> str | None:
        return self._out.reduce("b32", "max.u32", [self._tags[each] for each in registers if each in self._tags])

    def _held(self, number: Number, copies: dict[Register, str]) -> Held:
        if not number.register:
            return self._tests.hold(number, number.text)
        return self._tests.hold(number, copies[number.register], self._tags.get(number.register))
