"""Writes the PTX that goes into one function: new registers and labels, and traps."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from cuda_dap.ptx.layout import NOTE_MARK, Note, Reason

CONTROL = "cuda_dap_control"
_NOTE = "cuda_dap_note"
_PATIENCE_NANOSECONDS = 500_000_000


def in_note(offset: int) -> str:
    return f"[{_NOTE}+{int(offset)}]"


def in_control(offset: int) -> str:
    return f"[{CONTROL}+{int(offset)}]"


def negated(predicate: str) -> str:
    return predicate[1:] if predicate.startswith("!") else f"!{predicate}"


class Emitter:
    """Collects lines of PTX. Its registers are declared at the top of the function, so every scope sees them."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self._counts: Counter[str] = Counter()
        self._labels = itertools.count()
        self._has_note = False

    def add(self, instruction: str, guard: str | None = None) -> None:
        self._has_note |= _NOTE in instruction
        self._lines.append(f"@{guard} {instruction};" if guard else f"{instruction};")

    def take(self) -> list[str]:
        """Returns the lines that were added since the last call."""
        lines, self._lines = self._lines, []
        return lines

    def declarations(self) -> list[str]:
        registers = [f".reg .{type} %cuda_dap_{type}_<{count}>;" for type, count in self._counts.items()]
        # With a larger alignment, ptxas would round the stack pointer, and cuda-gdb could not find the callers.
        return [f".local .align 8 .b8 {_NOTE}[{Note.SIZE:d}];", *registers] if self._has_note else registers

    def new_register(self, type: str) -> str:
        self._counts[type] += 1
        return f"%cuda_dap_{type}_{self._counts[type] - 1}"

    def compute(self, type: str, opcode: str, *operands: str | int) -> str:
        """Adds an instruction, and returns the new register that has its result."""
        result = self.new_register(type)
        self.add(f"{opcode} {result}" + "".join(f", {operand}" for operand in operands))
        return result

    def reduce(self, type: str, opcode: str, registers: Iterable[str]) -> str | None:
        """Combines registers with an instruction such as `or.pred`. Returns None if there are none."""
        result = None
        for register in registers:
            result = self.compute(type, opcode, result, register) if result else register
        return result

    def is_nonzero(self, register: str) -> str:
        return self.compute("pred", "setp.ne.u32", register, 0)

    def copy_of_guard(self, guard: str) -> str:
        """Returns a new predicate with the value of an instruction's guard."""
        return self.compute("pred", "not.pred" if guard.startswith("!") else "mov.pred", guard.removeprefix("!"))

    def new_label(self) -> str:
        return f"$cuda_dap_{next(self._labels)}"

    def place(self, label: str) -> None:
        self._lines.append(f"{label}:")

    def start_loop(self) -> str:
        """Places a loop's label and returns it. Our loops run seldom, and unrolled they would cost registers."""
        label = self.new_label()
        self.place(label)
        self.add('.pragma "nounroll"')
        return label

    @contextmanager
    def only_if(self, predicate: str | None) -> Iterator[None]:
        """Brackets lines that run only where the predicate holds, or always if there is none."""
        end = self.new_label()
        if predicate:
            self.add(f"bra {end}", guard=negated(predicate))
        yield
        if predicate:
            self.place(end)

    def any_lane(self, predicate: str) -> str:
        """Returns whether the predicate holds in any of the lanes that run together here."""
        return self.compute("pred", "vote.sync.any.pred", predicate, self.compute("b32", "activemask.b32"))

    def lanes_where(self, predicate: str) -> str:
        return self.compute("b32", "vote.sync.ballot.b32", predicate, self.compute("b32", "activemask.b32"))

    def ask_once(self, reason: Reason, subject: int, turn: str, is_settled: Callable[[], str]) -> None:
        """Waits until the debugger has settled a question that every warp has. `turn` is a word that is 0 at first.

        cuda-gdb takes seconds over thousands of trapped warps, so only the first to come traps. The others follow it
        after a while, since it may never get to run while the user steps one of them.
        """
        with self.only_if(negated(is_settled())):
            is_first = self.any_lane(
                self.compute("pred", "setp.eq.u32", self.compute("b32", "atom.global.exch.b32", turn, 1), 0)
            )
            deadline = self.compute(
                "b64", "add.u64", self.compute("b64", "mov.u64", "%globaltimer"), _PATIENCE_NANOSECONDS
            )
            with self.only_if(negated(is_first)):
                again = self.start_loop()
                self.add("nanosleep.u32 10000")
                now = self.compute("b64", "mov.u64", "%globaltimer")
                self.add(f"bra {again}", self.compute("pred", "setp.lt.and.u64", now, deadline, negated(is_settled())))
            with self.only_if(negated(is_settled())):
                self.wait(reason, subject, lambda answer: is_settled())

    def wait(self, reason: Reason, subject: int | str, is_over: Callable[[str], str]) -> str:
        """Traps until a predicate holds, which `is_over` emits from the debugger's `Answer`. Returns that answer."""
        self.add(f"st.local.u32 {in_note(Note.REASON)}, {reason.value}")
        self.add(f"st.local.u32 {in_note(Note.SUBJECT)}, {subject}")
        self.add(f"st.local.u32 {in_note(Note.ANSWER)}, 0")
        self.add(f"st.local.u64 {in_note(Note.CONTROL)}, {self.compute('b64', 'mov.u64', CONTROL)}")
        self.add(f"st.local.u64 {in_note(Note.MARK)}, {NOTE_MARK:#x}")
        again = self.start_loop()
        self.add("brkpt")
        answer = self.compute("b32", "ld.local.u32", in_note(Note.ANSWER))
        self.add(f"bra {again}", guard=negated(is_over(answer)))
        self.add(f"st.local.u64 {in_note(Note.MARK)}, 0")
        return answer
