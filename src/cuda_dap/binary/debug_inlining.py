"""The calls that are inlined even under -G, such as those of `__forceinline__` functions. nvdisasm leaves them out.

pyelftools is slow to import, so import this module only when needed.
"""

import os
from dataclasses import dataclass

from elftools.elf.elffile import ELFFile

from cuda_dap.system import limits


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
        entries = image.get_section_by_name(".debug_info")
        if not entries or entries["sh_size"] > limits.DEBUG_INFO_BYTES:
            return []
        dwarf, calls = image.get_dwarf_info(relocate_dwarf_sections=False), []
        for unit in dwarf.iter_CUs():
            table = dwarf.line_program_for_CU(unit)
            if not table:
                continue
            folders = [b"", *table["include_directory"]]
            files = [os.path.join(folders[entry.dir_index], entry.name) for entry in table["file_entry"]]
            for entry in unit.iter_DIEs():
                if entry.tag == "DW_TAG_inlined_subroutine" and "DW_AT_low_pc" in entry.attributes:
                    own = {name: attribute.value for name, attribute in entry.attributes.items()}
                    callee = entry.get_DIE_from_attribute("DW_AT_abstract_origin").attributes.get("DW_AT_name")
                    addresses = range(own["DW_AT_low_pc"], own["DW_AT_high_pc"])
                    name = os.fsdecode(callee.value) if callee else "??"
                    caller = os.fsdecode(files[own["DW_AT_call_file"] - 1])
                    calls.append(InlinedCall(addresses, name, caller, own["DW_AT_call_line"]))
        return calls
