"""Thread groups as text, for the console and the terminal."""

from cuda_dap.debugger.diagnosis.groups import Group, same_in_each_block
from cuda_dap.views.wording import shorten

_SHOWN = 12


def describe_groups(groups: list[Group]) -> str:
    lines = [
        f"  {group.position} in {shorten(group.kernel.name)}: {group.description}; {_members(group)}"
        for group in (groups if len(groups) <= _SHOWN else [*groups[: _SHOWN - 1], groups[-1]])
    ]
    if len(groups) > _SHOWN:
        lines.insert(-1, f"  ({len(groups) - _SHOWN} more lines are in the GPU scope)")
    return "\n".join(["GPU threads by line, smallest group first:", *lines])


def _members(group: Group) -> str:
    return same_in_each_block([group]) or f"first {group.first}"
