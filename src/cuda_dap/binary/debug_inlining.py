"""The calls that are inlined even under -G, such as those of `__forceinline__` functions. nvdisasm leaves them out.

pyelftools is slow to import, so import this module only when needed. It also takes many seconds to go through the
entries of a large kernel, so we skip those that we don't need by a regular expression for each kind.
"""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from elftools.dwarf.compileunit import CompileUnit
from elftools.elf.elffile import ELFFile

from cuda_dap.binary.line_table import section_data

_LEB128 = rb"[\x80-\xff]*[\0-\x7f]"
_SIZES = {
    **dict.fromkeys(("flag", "data1", "ref1"), 1),
    **dict.fromkeys(("data2", "ref2"), 2),
    **dict.fromkeys(("data4", "ref4", "strp", "sec_offset"), 4),
    **dict.fromkeys(("data8", "ref8", "addr"), 8),
    "flag_present": 0,
}
_FORMS = {
    **{form: b".{%d}" % size for form, size in _SIZES.items()},
    **dict.fromkeys(("sdata", "udata"), _LEB128),
    "string": rb"[^\0]*\0",
    "block1": b"(?:%s)" % b"|".join(rb"\x%02x.{%d}" % (length, length) for length in range(256)),
}
_CODE = re.compile(_LEB128)


@dataclass(frozen=True)
class InlinedCall:
    """One call, with the addresses of the callee's code and the caller's line."""

    addresses: range
    function: str
    file: str
    line: int


def read_inlined_calls(path: str) -> list[InlinedCall]:
    """Returns a loaded cubin's inlined calls, each one before those inside it."""
    with open(path, "rb") as file:
        image = ELFFile(file)
        data = section_data(image, ".debug_info")
        dwarf, calls = image.get_dwarf_info(relocate_dwarf_sections=False), []
        for unit in dwarf.iter_CUs() if data else ():
            if table := dwarf.line_program_for_CU(unit):
                folders = [b"", *table["include_directory"]]
                files = [os.path.join(folders[entry.dir_index], entry.name) for entry in table["file_entry"]]
                calls += _calls_in(unit, data, list(map(os.fsdecode, files)))
        return calls


def _calls_in(unit: CompileUnit, data: bytes, files: list[str]) -> list[InlinedCall]:
    entries, calls = dict(_functions_and_calls(unit, data)), []
    for attributes in entries.values():
        if {"call_line", "low_pc"} <= attributes.keys():
            own = {name: int.from_bytes(value, "little") for name, value in attributes.items()}
            name = entries.get(unit.cu_offset + own["abstract_origin"], {}).get("name", b"??").rstrip(b"\0")
            addresses = range(own["low_pc"], own["high_pc"])
            calls.append(InlinedCall(addresses, os.fsdecode(name), files[own["call_file"] - 1], own["call_line"]))
    return calls


def _functions_and_calls(unit: CompileUnit, data: bytes) -> Iterator[tuple[int, dict[str, bytes]]]:
    """Yields their offsets and attributes. It stops at an entry with a form that NVIDIA's compilers don't use."""
    patterns: dict[bytes, re.Pattern[bytes] | None] = {b"\0": re.compile(b"")}
    position, end = unit.cu_die_offset, unit.cu_offset + unit.size
    while position < end and (code := _CODE.match(data, position)):
        if code[0] not in patterns:
            number = sum((byte & 0x7F) << 7 * index for index, byte in enumerate(code[0]))
            patterns[code[0]] = _pattern(unit.get_abbrev_table().get_abbrev(number))
        pattern = patterns[code[0]]
        if not (pattern and (entry := pattern.match(data, code.end()))):
            return
        if pattern.groups:
            yield position, entry.groupdict()
        position = entry.end()


def _pattern(abbreviation: Any) -> re.Pattern[bytes] | None:
    """Returns the pattern for one kind of entry. That of a function or a call has a group for each attribute."""
    is_wanted, parts = abbreviation["tag"] in ("DW_TAG_inlined_subroutine", "DW_TAG_subprogram"), []
    for name, form in abbreviation.iter_attr_specs():
        pattern = _FORMS.get(form.removeprefix("DW_FORM_"))
        if pattern is None or (name == "DW_AT_name" and form != "DW_FORM_string"):
            return None
        is_read = is_wanted and str(name).startswith("DW_AT_")
        parts.append(b"(?P<%s>%s)" % (name.removeprefix("DW_AT_").encode(), pattern) if is_read else pattern)
    return re.compile(b"".join(parts), re.DOTALL)
