"""The parts of a PTX module. Each keeps its place in the text, so a rewrite only inserts and changes nothing else."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from cuda_dap.system.errors import CudaDapError

_NUMBER_AT_END = re.compile(r"\d{1,9}$")
_SPACES = ("global", "shared", "local", "const", "param")
_WITHOUT_RESULT = ("bra", "brx", "bar", "barrier", "nanosleep", "stackrestore")


class PtxError(CudaDapError):
    """A module can't be rewritten. The message says why, and how to mend that where we know."""


def bits_of(type: str) -> int:
    """Returns the width of a type such as `u32` or `f16x2`. A predicate has one bit."""
    size = re.search(r"\d{1,3}", type)
    return int(size[0]) * (2 if type.endswith("x2") else 1) if size else 1


@dataclass(frozen=True)
class Register:
    """A declared register. Inline assembly uses the same names again and again, so the scope is part of it."""

    name: str
    type: str
    scope: "Scope"

    @property
    def bits(self) -> int:
        return bits_of(self.type)


@dataclass(eq=False)
class Scope:
    """A pair of braces in a function, with the types of the registers that it declares."""

    parent: "Scope | None" = None
    single: dict[str, str] = field(default_factory=dict)
    numbered: dict[str, tuple[str, int]] = field(default_factory=dict)  # `%r<10>` is the ten from `%r0` to `%r9`.

    def find(self, name: str) -> Register | None:
        if name in self.single:
            return Register(name, self.single[name], self)
        if number := _NUMBER_AT_END.search(name):
            type, count = self.numbered.get(name[: number.start()], ("", 0))
            if int(number[0]) < count:
                return Register(name, type, self)
        return self.parent.find(name) if self.parent else None


@dataclass(frozen=True)
class Operand:
    """One operand. A vector or a list has several `items`, an address has none, and anything else is its own."""

    text: str
    items: tuple[str, ...]

    @property
    def address(self) -> tuple[str, int] | None:
        """The register or variable and the offset, if it is an address such as `[%rd1+-4]`."""
        match = re.fullmatch(r"\[\s*([\w$%]+)\s*(?:\+\s*(-?(?:0[xX][0-9a-fA-F]+|[1-9]\d*|0))\s*)?\]", self.text)
        return (match[1], int(match[2] or "0", 0)) if match else None


@dataclass(frozen=True)
class Location:
    """A `.loc` directive. In inlined code it has the label of the function's name, and the place of the call."""

    file: int
    line: int
    column: int = 0
    name_label: str | None = None
    caller: "Location | None" = None


@dataclass(frozen=True)
class Position:
    """A line of source. `function` is the mangled name of the inlined function that it lies in, if any."""

    file: str
    line: int
    function: str | None = None


@dataclass(frozen=True, eq=False)
class Instruction:
    """One instruction, such as `@!%p1 add.rn.f32 %f3, %f1, %f2;`."""

    start: int
    end: int
    guard: str | None  # The predicate, with its `!` if it has one.
    name: str
    modifiers: tuple[str, ...]
    operands: tuple[Operand, ...]
    scope: Scope
    location: Location | None

    def registers_in(self, *operands: Operand) -> list[Register]:
        found = (self.scope.find(item) for operand in operands for item in operand.items)
        return [register for register in found if register]

    @property
    def ends_block(self) -> bool:
        return self.name in ("bra", "brx", "ret", "exit", "trap")

    @cached_property
    def read(self) -> list[Register]:
        """The registers of the other operands, apart from those in addresses."""
        return self.registers_in(*(self.operands[1:] if self.written else self.operands))

    @cached_property
    def written(self) -> list[Register]:
        """The registers of the first operand, which is where PTX puts results."""
        return [] if self.name in _WITHOUT_RESULT else self.registers_in(*self.operands[:1])

    @property
    def global_address(self) -> tuple[str, int] | None:
        """The register or variable and the offset of its access, if that is plain and may be to global memory."""
        address = next(filter(None, (operand.address for operand in self.operands)), None)
        register = address and self.scope.find(address[0])
        is_short = register and register.bits != 64
        return address if self.space in ("global", "generic") and not is_short else None

    @property
    def space(self) -> str:
        """The memory space that it names, such as `shared`, or `generic` if it names none."""
        spaces = (modifier.partition("::")[0] for modifier in self.modifiers)
        return next((space for space in spaces if space in _SPACES), "generic")


@dataclass(frozen=True)
class Label:
    """A place that a branch, or the debug information, refers to."""

    name: str
    start: int
    scope: Scope  # Inline assembly uses one name again in each of its copies.

    @property
    def is_for_debugging(self) -> bool:
        return self.name.lstrip("$L_").startswith(("tmp", "func_"))

    @property
    def ends_block(self) -> bool:
        return not self.is_for_debugging


@dataclass(eq=False)
class Function:
    """A kernel or a device function that has a body."""

    name: str
    is_kernel: bool
    header: str  # All that comes before the body: the parameters, and directives such as `.maxntid`.
    body_start: int  # The offset of the opening brace.
    body_end: int = 0
    statements: list[Instruction | Label] = field(default_factory=list)

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [statement for statement in self.statements if isinstance(statement, Instruction)]

    @cached_property
    def blocks(self) -> list[list[Instruction]]:
        """Its basic blocks: the stretches of instructions that no branch enters or leaves in the middle."""
        blocks: list[list[Instruction]] = [[]]
        for statement in self.statements:
            if isinstance(statement, Instruction):
                blocks[-1].append(statement)
            if statement.ends_block:
                blocks.append([])
        return [block for block in blocks if block]

    @cached_property
    def definitions(self) -> dict[Register, list[Instruction]]:
        """The instructions that write each register."""
        found: dict[Register, list[Instruction]] = {}
        for instruction in self.instructions:
            for register in instruction.written:
                found.setdefault(register, []).append(instruction)
        return found

    @property
    def code_start(self) -> int:
        """The offset for code that runs once for each call: after the debug labels, and before any loop's."""
        statements = (each for each in self.statements if not (isinstance(each, Label) and each.is_for_debugging))
        return next((each.start for each in statements), self.body_end - 1)

    @property
    def has_lines(self) -> bool:
        """The toolkit's maths functions have none, even in a debug build."""
        return any(instruction.location for instruction in self.instructions)


@dataclass
class Module:
    """One PTX file."""

    text: str
    version: tuple[int, int] = (0, 0)
    target: str = ""
    is_debug: bool = False
    header_end: int = 0  # The offset after `.version`, `.target` and `.address_size`.
    functions: list[Function] = field(default_factory=list)
    files: dict[int, str] = field(default_factory=dict)
    sections: dict[str, str] = field(default_factory=dict)  # The text of each section of debug information.
    strings: dict[str, str] = field(default_factory=dict)  # Those of `.debug_str`, by their labels.

    @property
    def capability(self) -> int:
        """The compute capability of its target, such as 90 for `sm_90a`."""
        return int(re.sub(r"\D", "", self.target) or 0)

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions if function.is_kernel]

    @cached_property
    def functions_without_lines(self) -> set[str]:
        return {function.name for function in self.functions if not function.has_lines}

    def positions(self, location: Location | None) -> tuple[Position, ...]:
        """Returns a line and the inlined calls that lead to it, innermost first. Unknown lines are left out."""
        chain = []
        while location:
            if location.line and location.file in self.files:
                function = self.strings.get(location.name_label or "")
                chain.append(Position(self.files[location.file], location.line, function))
            location = location.caller
        return tuple(chain)


class Insertions:
    """Text to put into a module. Pieces for the same offset keep the order in which they were added."""

    def __init__(self) -> None:
        self._pieces: list[tuple[int, str]] = []

    def __bool__(self) -> bool:
        return bool(self._pieces)

    def add(self, offset: int, lines: list[str], first: bool = False) -> None:
        if lines:
            self._pieces.insert(0 if first else len(self._pieces), (offset, "\n" + "\n".join(lines) + "\n"))

    def apply(self, text: str) -> str:
        parts, copied = [], 0
        for offset, piece in sorted(self._pieces, key=lambda entry: entry[0]):
            parts += [text[copied:offset], piece]
            copied = offset
        return "".join([*parts, text[copied:]])
