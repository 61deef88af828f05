"""Reads what a dump records and cuda-gdb doesn't show: each SM's exception, and how the dump was made."""

import mmap
import struct
from dataclasses import dataclass

from cuda_dap.binary.dump_sections import Section, SectionKind, Sections

_SM = struct.Struct("<I4xIIQ")  # Its number, its exception, whether the pc is valid, and the pc. Driver 555 added them.
_SM_EXCEPTION_FIELD = 8
_LANE_EXCEPTION = struct.Struct("<32xI")
_FLAGS = struct.Struct("<24xI")
_SKIP_ABORT = 16


@dataclass(frozen=True)
class ExitedFault:
    """An exception that only the SM recorded, because its warp had exited by the time that the GPU stopped."""

    sm: int
    code: int
    pc: int | None
    field: int  # Where in the file the code is.


def exited_faults(data: mmap.mmap) -> list[ExitedFault]:
    sections, faults = Sections(data), []
    for table in sections.of_kind(SectionKind.SMS):
        if table.row_size < _SM.size:
            continue
        recorded = {}
        for row, offset in enumerate(table.rows):
            sm, code, has_pc, pc = _SM.unpack_from(data, offset)
            if code:
                recorded[row] = ExitedFault(sm, code, pc if has_pc else None, offset + _SM_EXCEPTION_FIELD)
        with_warp = _rows_with_faulted_lane(data, sections, table) if recorded else set()
        faults += [fault for row, fault in recorded.items() if row not in with_warp]
    return faults


def _rows_with_faulted_lane(data: mmap.mmap, sections: Sections, sms: Section) -> set[int]:
    """Returns the rows of the table of SMs on which some resident lane carries an exception."""
    rows = set()
    for lanes in sections.of_kind(SectionKind.LANES):
        blocks = sections.at(sections.at(lanes.link).link)
        if blocks.link == sms.number and any(_LANE_EXCEPTION.unpack_from(data, lane)[0] for lane in lanes.rows):
            rows.add(blocks.info)
    return rows


def skips_abort(data: mmap.mmap) -> bool:
    """Whether the dump was made without aborting the program. cuda-gdb never asks for that."""
    return any(
        _FLAGS.unpack_from(data, each.offset)[0] & _SKIP_ABORT for each in Sections(data).of_kind(SectionKind.METADATA)
    )
