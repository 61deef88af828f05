"""Finds what a name means at one instruction of a -G module, and where the variable is kept there."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from elftools.dwarf.die import DIE
from elftools.dwarf.dwarf_expr import DWARFExprParser

from cuda_dap.binary.cubin import variable_name
from cuda_dap.ptx.c_types import CType, NotCompilable
from cuda_dap.ptx.dwarf_sections import DwarfSections
from cuda_dap.ptx.dwarf_types import STRUCTS, as_type, described_by, name_of, type_of, value_of
from cuda_dap.ptx.syntax import Function, Instruction, Module, Register
from cuda_dap.ptx.variable_flow import register_at

_SPACES = {4: "const", 5: "global", 6: "local", 7: "param", 8: "shared"}
_FUNCTIONS = ("DW_TAG_subprogram", "DW_TAG_inlined_subroutine")
_VARIABLES = ("DW_TAG_variable", "DW_TAG_formal_parameter")
_TYPES = (*STRUCTS, "DW_TAG_typedef", "DW_TAG_base_type", "DW_TAG_enumeration_type")


@dataclass(frozen=True)
class InMemory:
    """The place of a variable that is not in a register."""

    space: str
    symbol: str
    offset: int


@dataclass(frozen=True)
class Variable:
    """A name's type, and the register, memory or constant that gives its value."""

    type: CType
    place: Register | InMemory | int


class DebugInfo:
    """The debug information of one module."""

    def __init__(self, module: Module) -> None:
        self.sections = DwarfSections(module)
        self._functions: dict[Function, DIE | None] = {}

    def blocks_at(self, function: Function, instruction: Instruction) -> list[DIE]:
        """Returns the blocks and inlined calls around an instruction, innermost first, and then its function."""
        if function not in self._functions:
            tops = (unit.get_top_DIE() for unit in self.sections.info.iter_CUs())
            found = (entry for top in tops for entry in _subprograms(top) if self._covers(entry, instruction))
            self._functions[function] = next(found, None)
        blocks: list[DIE] = []
        entry = self._functions[function]
        while entry:
            blocks.insert(0, entry)
            entry = next((child for child in entry.iter_children() if self._covers(child, instruction)), None)
        return blocks

    def _covers(self, entry: DIE, instruction: Instruction) -> bool:
        low, high = value_of(entry, "low_pc"), value_of(entry, "high_pc")
        return low is not None and high is not None and bool(low <= instruction.start < high)


def _subprograms(scope: DIE) -> Iterator[DIE]:
    for entry in scope.iter_children():
        if entry.tag == "DW_TAG_subprogram":
            yield entry
        elif entry.tag == "DW_TAG_namespace" or entry.tag in STRUCTS:
            yield from _subprograms(entry)


class Names:
    """The names that are visible just before one instruction."""

    def __init__(self, info: DebugInfo, function: Function, instruction: Instruction) -> None:
        self._sections = info.sections
        self._function = function
        self._instruction = instruction
        blocks = info.blocks_at(function, instruction)
        end = next((index for index, block in enumerate(blocks) if block.tag in _FUNCTIONS), -1)
        self._local_scopes = blocks[: end + 1]
        self._outer_scopes: list[DIE] = []
        scope = described_by(blocks[end]).get_parent() if blocks else None
        while scope:
            self._outer_scopes.append(scope)
            scope = scope.get_parent()

    def local(self, name: str) -> Variable | None:
        return self._variable(_find(self._local_scopes, name, (*_VARIABLES, "DW_TAG_enumerator")))

    def outer(self, name: str) -> Variable | None:
        """Returns a variable or an enumerator of the file or of a namespace."""
        # nvcc lists a namespace's variables at the top, under their mangled names.
        entries = (entry for scope in self._outer_scopes[-1:] for entry in scope.iter_children())
        mangled = (entry for entry in entries if entry.tag == "DW_TAG_variable" and name_of(entry).startswith("_ZN"))
        qualified = {variable_name(name_of(entry)): entry for entry in mangled}
        namespaces = variable_name(self._function.name.replace("_ZNK", "_ZN", 1)).split("::")[:-1]
        for depth in range(len(namespaces), -1, -1):
            if entry := qualified.get("::".join([*namespaces[:depth], name])):
                return self._variable(entry)
        return self._variable(_find(self._outer_scopes, name, ("DW_TAG_variable", "DW_TAG_enumerator")))

    def type_named(self, name: str) -> CType | None:
        entry = _find([*self._local_scopes, *self._outer_scopes], name, _TYPES)
        return as_type(entry) if entry else None

    def _variable(self, entry: DIE | None) -> Variable | None:
        if not entry:
            return None
        parent = entry.get_parent()
        type = as_type(parent) if parent and entry.tag == "DW_TAG_enumerator" else type_of(entry)
        if isinstance(constant := value_of(entry, "const_value"), int):
            return Variable(type, constant)
        return Variable(type, self._place_of(entry))

    def _place_of(self, entry: DIE) -> Register | InMemory:
        location = value_of(entry, "location")
        if isinstance(location, int):
            return self._from_location_list(entry, location)
        operations = self._parse(entry, location or [])
        if register := self._register_in(operations):
            return self._with_value(entry, register)
        space = _SPACES.get(value_of(entry, "address_class"))
        is_address = [operation.op_name for operation in operations[:1]] == ["DW_OP_addr"]
        if space and is_address and all(each.op_name == "DW_OP_plus_uconst" for each in operations[1:]):
            address = sum(operation.args[0] for operation in operations)
            if symbol := self._sections.symbol_at(address):
                return InMemory(space, *symbol)
        raise NotCompilable(f"the debug information gives `{name_of(entry)}` no place that a kernel can read")

    def _from_location_list(self, entry: DIE, offset: int) -> Register:
        lists: Any = self._sections.info.location_lists()
        ranges = lists.get_location_list_at_offset(offset, entry) if lists else []
        assignments: dict[int, Register | None] = {each.end_offset: None for each in ranges}
        assignments |= {each.begin_offset: self._register_in(self._parse(entry, each.loc_expr)) for each in ranges}
        if register := register_at(self._function, assignments, self._instruction):
            return register
        raise NotCompilable(
            f"`{name_of(entry)}` has no sure value at the start of this line; a loop's variable has one in the body"
        )

    def _with_value(self, entry: DIE, register: Register) -> Register:
        if all(write.start >= self._instruction.start for write in self._function.definitions.get(register, [])):
            raise NotCompilable(f"`{name_of(entry)}` has no value at the start of this line")
        return register

    def _parse(self, entry: DIE, expression: list[int]) -> list[Any]:
        return list(DWARFExprParser(entry.cu.structs).parse_expr(expression))

    def _register_in(self, operations: list[Any]) -> Register | None:
        if [operation.op_name for operation in operations] != ["DW_OP_regx"]:
            return None
        return self._instruction.scope.find(register_name(operations[0].args[0]))


def register_name(number: int) -> str:
    """A PTX register's number in DWARF is the bytes of its name."""
    return number.to_bytes(16, "big").lstrip(b"\0").decode(errors="replace")


def _find(scopes: list[DIE], name: str, tags: tuple[str, ...]) -> DIE | None:
    """Looks a name such as `x` or `ns::x` up in each scope in turn."""
    first, separator, rest = (part.strip() for part in name.partition("::"))
    if separator and not first:
        return _find(scopes[-1:], rest, tags)
    for scope in scopes:
        entries = [entry for entry in _visible_in(scope) if name_of(entry) == first]
        if separator and entries:
            return _find(entries, rest, tags)
        if found := next((entry for entry in entries if entry.tag in tags), None):
            return found
    return None


def _visible_in(scope: DIE) -> Iterator[DIE]:
    for entry in scope.iter_children():
        yield entry
        if entry.tag == "DW_TAG_enumeration_type" or (entry.tag == "DW_TAG_namespace" and not name_of(entry)):
            yield from _visible_in(entry)
