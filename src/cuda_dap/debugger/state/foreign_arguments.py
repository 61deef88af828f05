"""The arguments of Numba's and SYCL's kernels, whose debug information gives 0 or garbage for them."""

import ast
import re

from cuda_dap.debugger.coords import GpuThread, Place
from cuda_dap.debugger.core.snapshot import Snapshot, per_stop
from cuda_dap.debugger.state import frames, launch_arguments, python_sources

_NUMBA_TYPES = {"float32": "float", "float64": "double", "bool": "bool"}
_NUMBA_INTEGERS = {8: "char", 16: "short", 32: "int", 64: "long"}
_NUMBERS_IN_ARRAY = 5  # Numba passes an array as these, and then a length and a stride for each axis.


@per_stop
async def true_values(snapshot: Snapshot, place: Place) -> dict[str, str]:
    """Returns an expression for each argument that still has the value of the launch, in such a kernel's own frame."""
    assert isinstance(place.thread, GpuThread)
    stack = await frames.rows(snapshot, place.thread)
    is_numba, is_sycl = stack[-1].get("file", "").endswith(".py"), stack[-1].get("func", "").startswith("_ZTS")
    if place.level != len(stack) - 1 or not (is_numba or is_sycl):
        return {}
    launch = await launch_arguments.of_thread(snapshot, place.thread)
    rows = [row for row in await frames.variables(snapshot, place) if "arg" in row]
    widths = [_numba_width(row.get("type", "")) if is_numba else 1 for row in rows]
    if not launch or sum(widths) != len(launch.arguments):
        return {}
    changed = _assigned_names(snapshot, stack[-1]) if is_numba else set()
    values = {}
    for index, row in enumerate(rows):
        argument, type_name = launch.arguments[sum(widths[:index])], _c_type(row.get("type", ""))
        if type_name and argument.data and changed is not None and row["name"] not in changed:
            values[row["name"]] = argument.as_number(type_name)
    return values


def _numba_width(type_name: str) -> int:
    array = re.search(r"array\(\w+, (\d+)d", type_name)
    return _NUMBERS_IN_ARRAY + 2 * int(array[1]) if array else 1


def _c_type(type_name: str) -> str | None:
    name = re.sub(r"@\w+|\bconst\b", "", type_name).strip()
    if integer := re.fullmatch(r"(u?)int(8|16|32|64)", name):
        return f"{'unsigned' if integer[1] else 'signed'} {_NUMBA_INTEGERS[int(integer[2])]}"
    is_plain = re.fullmatch(r"((un)?signed|char|short|int|long|float|double|size_t| )+", name)
    if re.fullmatch(r"[\w ]+\*", name):
        return f"@global {name}"
    return name if is_plain else _NUMBA_TYPES.get(name)


def _assigned_names(snapshot: Snapshot, frame: dict[str, str]) -> set[str] | None:
    """Returns the names that the kernel assigns to anywhere, or None without its source."""
    function = python_sources.function_at(snapshot.debuggee.sources, frame.get("fullname", ""), int(frame["line"]))
    if not function:
        return None
    return {node.id for node in ast.walk(function) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
