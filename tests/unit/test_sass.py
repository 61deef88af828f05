"""What a SASS instruction accesses and writes."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.strategies import soup

from cuda_dap.binary.sass import Instruction
from cuda_dap.debugger.diagnosis import faulting_lanes


@given(
    soup(
        "@", "!", "P0 ", "LDG", "ST", "BRA", ".E", ".64", " ", "R2", "UR4", "RZ", ",", "[", "]", "desc", "+", "-", "0x8"
    )
)
def test_sass_parsing_never_crashes(text):
    """Junk is never taken for an instruction that we understand."""
    instruction = Instruction.parse(0, text)
    if not instruction.opcode:
        assert (instruction.leaves, instruction.may_write(), instruction.access()) == (True, set(), None)
    if "[" not in text:
        assert instruction.access() is None
    if instruction.opcode in ("ST", "BRA") or not re.search(r"R[24]|P0", text):
        assert instruction.may_write() == set()


@given(
    guard=st.sampled_from(["", "@P0 ", "@!P1 "]),
    is_load=st.booleans(),
    width=st.sampled_from([(".U8", 1), (".S16", 2), ("", 4), (".64", 8), (".128", 16)]),
    data=st.integers(0, 200),
    base=st.integers(0, 200),
    offset=st.integers(-0x8000, 0x8000),
    pointer=st.integers(0, 2**64 - 1),
)
def test_any_global_load_or_store_is_read_exactly(guard, is_load, width, data, base, offset, pointer):
    modifier, size = width
    place = f"desc[UR4][R{base}.64+{offset:#x}]"
    text = f"LDG.E{modifier} R{data},{place}" if is_load else f"STG.E{modifier} {place},R{data}"
    instruction = Instruction.parse(0, guard + text)
    access = instruction.access()
    assert (instruction.guard, instruction.guard_negated) == (guard.strip("@! ") or None, "!" in guard)
    assert (access.space, access.verb, access.size) == ("global", "read" if is_load else "write", size)
    registers = {f"R{base}": pointer % 2**32, f"R{base + 1}": pointer >> 32}
    assert access.address(registers) == (pointer + offset) % 2**64
    loaded = {f"R{data + step}" for step in range(max(size // 4, 1))}
    assert instruction.may_write() == (loaded if is_load else set())


@pytest.mark.parametrize(
    ("text", "space", "size", "address"),
    [
        ("ST.E desc[UR4][R2.64],R0", "generic", 4, 0x3_00000002),
        ("@!P1 LDG.E.128.CONSTANT R4,desc[UR8][R2.64+-0x2]", "global", 16, 0x3_00000000),
        ("LDG.E.U8.SYS R0,[R2+0x10]", "global", 1, 0x3_00000012),
        ("STG.E [R2.U32+UR4],R0", "global", 4, 0x5_00000006),
        ("STS.64 [R3.X8+0x400],R6", "shared", 8, 0x418),
        ("LDGSTS.E.BYPASS.128 desc[UR6][R2.64][R9]", "global", 16, 0x3_00000002),
        ("@P0 LDGSTS.E.64 [R9+0x10],[R2.64+0x8],P1", "global", 8, 0x3_0000000A),
        ("UBLKCP.S.G [UR8][UR4],UR6", "global", 0, 0x5_00000004),
        ("UBLKCP.G.S [UR4],[UR8],UR6", "global", 0, 0x5_00000004),
        ("SYNCS.PHASECHK.TRANS64.TRYWAIT P0[R3+URZ],R5", "shared", 8, 3),
        ("LDG.E.ENL2.256 R8,R4,desc[UR4][R2.64]", "global", 32, 0x3_00000002),
        ("ATOMG.E.ADD.F64.RN.STRONG.GPU PT,R8,desc[UR4][R2.64],R6", "global", 8, 0x3_00000002),
    ],
)
def test_sass_addresses(text, space, size, address):
    access = Instruction.parse(0, text).access()
    assert (access.space, access.size, access.address({"R2": 2, "R3": 3, "UR4": 4, "UR5": 5})) == (space, size, address)


@pytest.mark.parametrize(
    ("following", "trusted"),
    [
        ("MOV R2,R2", True),
        ("IADD3 R4,P0,R2,0x1,RZ", True),
        ("ISETP.NE.AND P0,PT,R2,RZ,PT", True),
        ("IMAD.MOV.U32 R3,RZ,RZ,RZ", False),
        ("LDG.E.128 R0,desc[UR4][R8.64]", False),
        ("LDG.E.ENL2.256 R8,R0,desc[UR4][R12.64]", False),
        ("LDG.E.ENL2.256 R8,R4,desc[UR4][R12.64]", True),
        ("LDGSTS.E.128 [R2],desc[UR6][R8.64]", True),
        ("SHFL.IDX PT,R2,R5,RZ,0x1f", False),
        ("@P0 BRA 0x0", False),
        ("CALL.ABS.NOINC 0x0", False),
        ("@P0 EXIT", False),
    ],
)
def test_registers_are_trusted_only_if_nothing_since_could_write_them(following, trusted):
    function = {
        16 * n: Instruction.parse(16 * n, text) for n, text in enumerate(["NOP", "ST.E [R2.64],R0", following, "NOP"])
    }
    assert (faulting_lanes.untrusted(function, 16, 48, {"R2", "R3"}) == "") == trusted
