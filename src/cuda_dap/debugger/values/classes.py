"""Expressions for the parts of a host object: the derived class that it really is, and its base classes.

cuda-gdb's `print object` is off, because with it `base->id` means the derived class's `id`, against C++'s rule.
"""

import re

from cuda_dap.debugger.coords import Place
from cuda_dap.debugger.core.snapshot import Snapshot
from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.syntax import Expression, Kind, as_operand
from cuda_dap.mi.quoting import console, evaluate


def spelled(name: str) -> str:
    """Returns a class's name as cuda-gdb can parse it."""
    return name if re.fullmatch(r"[\w:]+", name) else f"'{name}'"


def as_class(expression: Expression, name: str) -> Expression:
    """Returns the object as another class, by a cast of its address.

    A cast of the value can't be assigned to and loses virtual bases, and 12.9's `dynamic_cast` gives garbage.
    """
    return Expression(Kind.DEREFERENCE, "*", syntax.cast(f"{spelled(name)}*", syntax.address_of(expression)))


async def derived_class(snapshot: Snapshot, place: Place, expression: Expression) -> str | None:
    """Returns the class that the object really is, or None if that is its declared class."""
    asked = console(f"output &*&{as_operand(expression)}")
    on, off = (f"-gdb-set print object {state}" for state in ("on", "off"))
    _, real, _, declared = await snapshot.read(place, on, asked, off, asked)
    match = re.match(r"\((?:const )?(.+) \*\) (0x[0-9a-f]+)", real.output)
    if not match or real.output == declared.output:
        return None
    (cast,) = await snapshot.read(place, evaluate(f"&{as_class(expression, match[1])}"))
    return match[1] if cast.ok and cast.value.endswith(match[2]) else None
