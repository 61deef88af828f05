"""An object of a library's class, and the questions that finding its elements takes."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core import symbols
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import classes, inherited_members, printed_values, syntax, template_names, type_names
from cuda_dap.debugger.values.printed_structs import without_failed_strings
from cuda_dap.debugger.values.printed_values import Part
from cuda_dap.debugger.values.shapes import Shape
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.template_names import TypeName
from cuda_dap.system.errors import CudaDapError


class NotUnderstood(CudaDapError):
    """An object isn't built as we expect of its class, or can't be read. It is then shown as the struct that it is."""


@dataclass(frozen=True)
class Elements:
    """Where a container's elements are: the one at offset k is `data[k]`."""

    data: Expression
    shape: Shape
    takes_call: bool = False  # Whether its indices are written as `a(i, j)`, and not as `a[i][j]`.
    takes_one_index: bool = False  # Whether a single index counts through all its axes, the first one fastest.
    layout: str = ""  # In the library's own notation.


@dataclass(frozen=True)
class LibraryObject:
    """An object in one frame. Its expression has no effects."""

    snapshot: Snapshot
    place: Place
    source: Expression
    type: TypeName

    async def has(self, name: str) -> bool:
        return bool(await self.definition_of(await self._member(name)))

    async def member(self, *names: str) -> Expression:
        """Returns the first of these members that it has, or inherits."""
        for name in names:
            if await self.has(name):
                return await self._member(name)
        raise NotUnderstood()

    async def definition_of(self, expression: Expression) -> str:
        return await type_names.definition_of(self.snapshot, self.place, expression)

    async def length_of(self, array: Expression) -> int:
        lengths = re.search(r"\[(\d+)\](?:\[\d+\])*$", await self.definition_of(array))
        if not lengths:
            raise NotUnderstood()
        return int(lengths[1])

    async def printed(self, expression: Expression) -> Part:
        text = await self.snapshot.text(self.place, f"with print max-depth unlimited -- output/r {expression}")
        text = without_failed_strings(text)
        if not text or "<optimized out>" in text or "<error" in text:
            raise NotUnderstood()
        return printed_values.parse(text)

    async def integer(self, expression: Expression) -> int:
        numbers = (await self.printed(expression)).numbers
        if len(numbers) != 1:
            raise NotUnderstood()
        return numbers[0]

    async def exact_type(self, base: Part) -> TypeName:
        """Returns a base class's type. In device code its mangled name is the only one in which no alias hides one."""
        if base.name.startswith("<"):
            return template_names.parse(base.name[1:-1])
        mangled = base.name.replace(inherited_members.BASE_PREFIX, "_Z", 1)
        return template_names.parse(await symbols.demangled(self.snapshot.gdb, mangled))

    def at(self, steps: tuple[str, ...]) -> Expression:
        """Returns the member that `Part.walk` has given the way to. Several base classes may have one of its name."""
        found = self.source
        for step in steps:
            found = classes.as_class(found, step[1:-1]) if step.startswith("<") else syntax.member(found, step)
        return found

    async def _member(self, name: str) -> Expression:
        first, _, rest = name.partition(".")
        own = Expression(Kind.MEMBER, syntax.as_operand(self.source), f".{first}")
        found = await inherited_members.spelled_out(self.snapshot, self.place, own)
        return syntax.member(found, rest) if rest else found


async def of(snapshot: Snapshot, place: Place, value: Expression) -> LibraryObject | None:
    """Returns the value as an object, if it is of a class."""
    if value.has_effects or value.kind in (Kind.LITERAL, Kind.TYPE, Kind.UNPARSED):
        return None
    name = template_names.of_class(await type_names.definition_of(snapshot, place, value))
    return LibraryObject(snapshot, place, value, template_names.parse(name)) if name else None
