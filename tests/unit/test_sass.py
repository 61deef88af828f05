"""What a SASS instruction accesses and writes."""

import pytest
from hypothesis import given
from support.strategies import soup

from cuda_dap.binary.sass import Instruction
from cuda_dap.debugger.diagnosis import faulting_lanes


@given(
    soup(
        "@", "!", "P0 ", "LDG", "ST", "BRA", ".E", ".64", " ", "R2", "UR4", "RZ", ",", "[", "]", "desc", "+", "-", "0x8"
    )
)
def test_sass_parsing_never_crashes(text):
    instruction = Instruction.parse(0, text)
    assert isinstance(instruction.may_write(), set)
    if access := instruction.access():
        assert access.address(dict.fromkeys(access.registers, 1)) >= 0


@pytest.mark.parametrize(
    ("text", "space", "size", "address"),
    [
        ("ST.E desc[UR4][R2.64],R0", "generic", 4, 0x3_00000002),
        ("@!P1 LDG.E.128.CONSTANT R4,desc[UR8][R2.64+-0x2]", "global", 16, 0x3_00000000),
        ("LDG.E.U8.SYS R0,[R2+0x10]", "global", 1, 0x3_00000012),
        ("STG.E [R2.U32+UR4],R0", "global", 4, 0x5_00000006),
        ("STS.64 [R3.X8+0x400],R6", "shared", 8, 0x418),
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
