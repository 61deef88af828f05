"""The pieces that the text of every report is made of."""

import os
import re

from cuda_dap.debugger.coords import Dim3
from cuda_dap.system.plurals import counted
from cuda_dap.triage.report import GroupReport, SourceLine

_SHOWN_GROUPS = 20


def printable(text: str) -> str:
    """Control characters in a file's name, or in a program's strings, must not reach the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", "?", text)


def where(file: str | None, line: int | None) -> str:
    return f"{os.path.basename(file)}:{line}" if file else "(no line information)"


def source_listing(source: list[SourceLine], marked: int | None) -> list[str]:
    return [f"{'=>' if each.line == marked else '  '} {each.line:5}  {each.text}" for each in source]


def group_lines(groups: list[GroupReport]) -> list[str]:
    lines = list(map(_group_text, groups[:_SHOWN_GROUPS]))
    if len(groups) > _SHOWN_GROUPS:
        lines.append(f"  and {len(groups) - _SHOWN_GROUPS} more; --json has them all")
    return lines


def _group_text(group: GroupReport) -> str:
    from cuda_dap.views.wording import shorten  # It is slow to import, and `cuda-dap run` seldom needs it.

    text = f"  {group.count:>9,}  {where(group.file, group.line)} of {shorten(group.kernel)}"
    text += f" in {counted(group.blocks, 'block')}"
    if group.waiting or group.barrier:
        text += f", waiting {group.waiting or 'at a barrier'}"
    if group.inside:
        text += f", inside {shorten(group.inside)}"
    if group.members:
        text += f"; {group.members}"
    elif group.block and group.thread:
        text += f"; first: block {Dim3(*group.block)} thread {Dim3(*group.thread)}"
    if group.text:
        text += f"\n{'':15}{group.text}"
    return text
