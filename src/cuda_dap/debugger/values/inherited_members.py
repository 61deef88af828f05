"""Finds inherited members in device code. Its debug information has each base class as a member with a mangled name."""

import re
from dataclasses import dataclass

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.state import frames
from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.syntax import Expression, Kind
from cuda_dap.debugger.values.type_names import definition_of
from cuda_dap.system.errors import CudaDapError

BASE_PREFIX = "__b_"
_MEMBER = re.compile(r"(?m)^    \S.*?(\w+)(?:\[\d*\])*(?: : \d+)?;$")
_LENGTH = re.compile(r"\d+")


@dataclass(frozen=True)
class _Found:
    """A member, and the base classes that lead to it."""

    expression: Expression
    bases: tuple[str, ...] = ()


def base_name(member: str) -> str:
    """Returns the class that a member such as `__b_N2ns4BaseIiEE` stands for, without namespaces and arguments."""
    mangled, name = re.sub(rf"^{BASE_PREFIX}(?:N?St|N)?", "", member), "base"
    while length := _LENGTH.match(mangled):
        end = length.end() + int(length[0])
        name, mangled = mangled[length.end() : end], mangled[end:]
    return name


async def spelled_out(snapshot: Snapshot, place: Place, node: Expression) -> Expression:
    """Returns an inherited member with the base classes that lead to it, and any other node as it is."""
    if not isinstance(place.thread, GpuThread):
        return node
    if node.kind is Kind.NAME and await _may_be_of_this(snapshot, place, node.text):
        found = await _in_bases(snapshot, place, syntax.name("this"), node.text, arrow=True)
    elif node.kind is Kind.MEMBER and not node.member_name.startswith(BASE_PREFIX):
        found = await _in_bases(snapshot, place, node.operands[0], node.member_name, node.is_arrow)
    else:
        return node
    if len(found) > 1:
        choices = " or ".join(f"`{each.bases[-1]}::{each.expression.member_name}`" for each in found)
        raise CudaDapError(f"`{node}` is inherited more than once. Name it as {choices}.")
    return found[0].expression if found else node


async def path_to(
    snapshot: Snapshot, place: Place, path: Expression, source: Expression, name: str, arrow: bool
) -> Expression:
    """Returns what the user would type for a member of the struct that has this path and this source.

    A base class goes by its plain name, as in `ring.Circle`. It is left out where C++ finds the same member without it.
    """
    if name.startswith(BASE_PREFIX):
        names = list(map(base_name, _MEMBER.findall(await definition_of(snapshot, place, source))))
        return syntax.member(path, base_name(name) if names.count(base_name(name)) == 1 else name, arrow)
    wanted, shortest = syntax.member(source, name, arrow), syntax.member(path, name, arrow)
    while source.kind is Kind.MEMBER and source.member_name.startswith(BASE_PREFIX) and path.kind is Kind.MEMBER:
        arrow, source, path = source.is_arrow, source.operands[0], path.operands[0]
        if [each.expression.text for each in await _in_bases(snapshot, place, source, name, arrow)] == [wanted.text]:
            shortest = syntax.member(path, name, arrow)
    return shortest


async def _may_be_of_this(snapshot: Snapshot, place: Place, name: str) -> bool:
    variables = {row["name"] for row in await frames.variables(snapshot, place)}
    return "this" in variables and name not in variables


async def _in_bases(snapshot: Snapshot, place: Place, owner: Expression, name: str, arrow: bool) -> list[_Found]:
    """The name may be qualified, as in `Base::x`."""
    *classes, name = name.split("::")
    found = await _search(snapshot, place, _Found(owner), name, classes[-1] if classes else None, arrow)
    return [each for each in found if each.bases]


async def _search(
    snapshot: Snapshot, place: Place, owner: _Found, name: str, in_class: str | None, arrow: bool = False
) -> list[_Found]:
    """As in C++, a class's own member hides those of its bases."""
    members = _MEMBER.findall(await definition_of(snapshot, place, owner.expression))
    if name in members and (not in_class or in_class in owner.bases):
        return [_Found(syntax.member(owner.expression, name, arrow), owner.bases)]
    found = []
    for member in members:
        if member.startswith(BASE_PREFIX):
            base = _Found(syntax.member(owner.expression, member, arrow), (*owner.bases, base_name(member)))
            is_named = base.bases[-1] == name
            found += [base] if is_named else await _search(snapshot, place, base, name, in_class)
    return found
