"""Puts a breakpoint's condition and hit count at the start of its line.

All the lanes that run together trap together, as they would at a breakpoint of cuda-gdb's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from cuda_dap.ptx.arithmetic import COMPARISONS
from cuda_dap.ptx.c_types import NotCompilable
from cuda_dap.ptx.emitter import Emitter, in_control, in_note, negated
from cuda_dap.ptx.layout import CONDITION_BYTES, Answer, ConditionField, Control, Mode, Note, Reason
from cuda_dap.ptx.safe_reads import SafeReads
from cuda_dap.ptx.syntax import Function, Instruction, Location, Module
from cuda_dap.system.source_paths import is_same_file

if TYPE_CHECKING:
    from elftools.dwarf.die import DIE

    from cuda_dap.ptx.debug_info import DebugInfo, Names


@dataclass(frozen=True)
class LineCondition:
    """A condition to compile. `emit` evaluates it and returns a predicate; it asks for the names only if it has any."""

    path: str
    line: int
    text: str
    emit: Callable[[SafeReads, Callable[[], "Names"]], str]
    hit_count: tuple[str, int] | None = None  # A comparison or `%`, and its number.


class ConditionChecks:
    """Adds conditions to the functions of one module."""

    def __init__(self, module: Module) -> None:
        self._module = module

    @cached_property
    def _debug_info(self) -> "DebugInfo":
        from cuda_dap.ptx.debug_info import DebugInfo  # pyelftools is slow to import.

        return DebugInfo(self._module)

    def starts_of_line(self, condition: LineCondition) -> list[tuple[Function, Instruction]]:
        """Returns the instructions before which to test the condition."""
        files = {number for number, name in self._module.files.items() if is_same_file(name, condition.path)}

        def is_on_line(instruction: Instruction) -> bool:
            at = instruction.location
            return bool(at and at.line == condition.line and at.file in files)

        starts = []
        for function in self._module.functions:
            if self._has_variables:
                found = self._first_in_each_scope(function, list(filter(is_on_line, function.instructions)))
            else:
                found = _first_of_each_copy([list(filter(is_on_line, block)) for block in function.blocks])
                if condition.hit_count and len({each.location for each in found}) < len(found):
                    raise NotCompilable("the optimiser has unrolled its line, so no count of it is exact")
            starts += [(function, instruction) for instruction in found]
        return starts

    def emit(self, condition: LineCondition, index: int, function: Function, start: Instruction, out: Emitter) -> None:
        def names() -> "Names":
            from cuda_dap.ptx.debug_info import Names

            if not self._has_variables:
                raise NotCompilable("the kernel has no variables without -G")
            return Names(self._debug_info, function, start)

        _Check(out, index, condition).emit(lambda reads: condition.emit(reads, names), self._module)

    @property
    def _has_variables(self) -> bool:
        return self._module.is_debug and ".debug_info" in self._module.sections

    def _first_in_each_scope(self, function: Function, on_line: list[Instruction]) -> list[Instruction]:
        """This is where cuda-gdb would put the breakpoint. It skips the prologue, and blocks that declare nothing."""
        starts: dict[int | None, Instruction] = {}
        for instruction in on_line:
            at = instruction.location
            if at and (at.column or at != function.instructions[0].location):
                blocks = self._debug_info.blocks_at(function, instruction)
                starts.setdefault(next((block.offset for block in blocks if _is_scope(block)), None), instruction)
        return list(starts.values())


def _is_scope(block: "DIE") -> bool:
    return block.tag != "DW_TAG_lexical_block" or any(each.tag == "DW_TAG_variable" for each in block.iter_children())


def _first_of_each_copy(by_block: list[list[Instruction]]) -> list[Instruction]:
    """An optimiser copies a line for each inlined call, and for a loop's remainder. A copy starts as the first does."""
    firsts: dict[Location | None, Location | None] = {}  # By the inlined call.
    starts: list[Instruction] = []
    for on_line in by_block:
        in_block: dict[Location | None, Instruction] = {}
        for instruction in on_line:
            call = instruction.location and instruction.location.caller
            if firsts.setdefault(call, instruction.location) == instruction.location:
                in_block.setdefault(call, instruction)
        starts += in_block.values()
    return starts


@dataclass
class _Check:
    """The code of one condition at one place."""

    out: Emitter
    index: int
    condition: LineCondition

    def emit(self, evaluate: Callable[[SafeReads], str], module: Module) -> None:
        out = self.out
        answer, again = out.compute("b32", "mov.b32", Answer.NONE.value), out.new_label()
        out.place(again)
        reads = SafeReads(out, module)
        holds = out.compute("pred", "mov.pred", evaluate(reads))
        is_open = None
        if reads.is_undecided:
            is_answered = out.is_nonzero(answer)
            out.add(f"mov.pred {holds}, 0", guard=reads.is_undecided)
            out.add(f"setp.eq.u32 {holds}, {answer}, {Answer.CONDITION_HOLDS.value}", guard=is_answered)
            is_open = out.compute("pred", "and.pred", reads.is_undecided, out.compute("pred", "not.pred", is_answered))
        with out.only_if(out.any_lane(out.compute("pred", "or.pred", holds, is_open) if is_open else holds)):
            if is_open and reads.wanted_address:
                self._ask_debugger(is_open, reads.wanted_address, answer, again)
            if self.condition.hit_count:
                self._count(holds, *self.condition.hit_count)
            self._report(holds)

    def _field(self, field: ConditionField) -> str:
        return in_control(Control.CONDITIONS + self.index * CONDITION_BYTES + field)

    def _load(self, field: ConditionField) -> str:
        return self.out.compute("b32", "ld.volatile.global.u32", self._field(field))

    def _is_in(self, mode: Mode, comparison: str = "eq") -> str:
        return self.out.compute("pred", f"setp.{comparison}.u32", self._load(ConditionField.MODE), mode.value)

    def _wait(self, reason: Reason, lanes: str, *watched: str) -> str:
        """Traps the warp until the debugger answers a lane, switches the condition off, or changes a watched word."""
        out = self.out
        before = [out.compute("b32", "ld.volatile.global.u32", word) for word in watched]

        def is_over(answer: str) -> str:
            result = out.compute("pred", "or.pred", out.any_lane(out.is_nonzero(answer)), self._is_in(Mode.OFF))
            for word, old in zip(watched, before, strict=True):
                new = out.compute("b32", "ld.volatile.global.u32", word)
                result = out.compute("pred", "setp.ne.or.u32", new, old, result)
            return result

        out.add(f"st.local.u32 {in_note(Note.LANES)}, {out.lanes_where(lanes)}")
        return out.wait(reason, self.index, is_over)

    def _ask_debugger(self, is_open: str, address: str, answer: str, again: str) -> None:
        """The debugger either answers for each lane, or makes the address known, and then the lanes try again."""
        out = self.out
        with out.only_if(out.any_lane(is_open)), out.only_if(negated(self._is_in(Mode.OFF))):
            round = self._load(ConditionField.ROUND)
            out.add(f"st.local.u64 {in_note(Note.ADDRESS)}, {address}")
            watched = self._field(ConditionField.ROUND), in_control(Control.LOOKUPS)
            out.add(f"mov.b32 {answer}, {self._wait(Reason.UNDECIDED, is_open, *watched)}", guard=is_open)
            out.add(f"bra {again}", guard=out.compute("pred", "setp.eq.u32", round, self._load(ConditionField.ROUND)))

    def _count(self, holds: str, relation: str, number: int) -> None:
        out = self.out
        turn = self._field(ConditionField.TURN)
        out.ask_once(Reason.WHO_COUNTS, self.index, turn, lambda: self._is_in(Mode.ASK, "ne"))
        mode = self._load(ConditionField.MODE)
        out.add(f"st.local.u32 {in_note(Note.MODE)}, {mode}")
        counts = out.compute("pred", "setp.eq.and.u32", mode, Mode.COUNT.value, holds)
        count = out.compute("b64", "mov.b64", 0)
        out.add(f"atom.global.add.u64 {count}, {self._field(ConditionField.COUNT)}, 1", guard=counts)
        out.add(f"add.u64 {count}, {count}, 1")
        if relation == "%":
            count, relation, number = out.compute("b64", "rem.u64", count, number), "==", 0
        out.add(f"setp.{COMPARISONS[relation]}.u64 {holds}, {count}, {number}", guard=counts)

    def _report(self, holds: str) -> None:
        out = self.out
        with out.only_if(out.any_lane(holds)), out.only_if(negated(self._is_in(Mode.OFF))):
            self._wait(Reason.CONDITION_HOLDS, holds, self._field(ConditionField.ROUND))
