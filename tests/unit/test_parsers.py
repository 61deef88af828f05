"""Seeded property tests and fuzzing of everything that we parse or quote."""

import ast
import lzma
import os
import subprocess
from contextlib import suppress

import anyio
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.programs import dump

from cuda_dap.binary.dumpfile import open_dump
from cuda_dap.binary.sass import Instruction
from cuda_dap.config.envfile import read_env_file
from cuda_dap.debugger.breakpoints import conditions
from cuda_dap.debugger.coords import Dim3, GpuThread
from cuda_dap.debugger.diagnosis import faulting_lanes
from cuda_dap.mi.quoting import quote
from cuda_dap.mi.records import parse_fields
from cuda_dap.protocol.framing import Deframer, decode, encode, frame
from cuda_dap.system.errors import CudaDapError

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")

TEXT = st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0"))


def soup(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


@given(st.lists(st.dictionaries(TEXT, TEXT), max_size=3), st.data())
def test_framing_survives_any_split(messages, data):
    stream = b"".join(frame(encode(message)) for message in messages)
    cuts = sorted(data.draw(st.lists(st.integers(0, len(stream)))))
    deframer = Deframer()
    pieces = (stream[start:end] for start, end in zip([0, *cuts], [*cuts, len(stream)], strict=True))
    assert [decode(body) for piece in pieces for body in deframer.feed(piece)] == messages


@given(soup("Content-Length:", "content-", " ", "\r\n", "\r\n\r\n", "2", "-", "{}", "[", '"', "\xff"))
def test_framing_refuses_junk_in_words(text):
    with suppress(CudaDapError):
        assert all(isinstance(decode(body), dict) for body in Deframer().feed(text.encode("latin-1")))


def test_quoting_round_trips_any_text_through_cuda_gdb(gdb):
    command = [gdb, "-q", "-nx", "--interpreter=mi4"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        @given(TEXT)
        def round_trip(text):
            process.stdin.write(f"-inferior-tty-set {quote('/' + text)}\n1-inferior-tty-show\n".encode())
            process.stdin.flush()
            reply = next(line for line in process.stdout if line.startswith(b"1^done"))
            assert parse_fields(reply[6:-1].decode())["inferior_tty_terminal"] == "/" + text

        round_trip()


C_SOUP = soup(*"a1 ()[]{}*&.=,@>\"'", "&&", "||", "->", "++", "sizeof", "static_cast<", "int", "@block(", "threadIdx.x")


@given(C_SOUP | TEXT)
def test_expression_parsers_never_crash(text):
    for parse in (conditions.parse_condition, conditions.parse_hit_condition, conditions.parse_log_message):
        with suppress(CudaDapError):
            parse(text)


TERMS = st.builds(
    "{} {} {}".format,
    st.sampled_from(["blockIdx.x", "threadIdx.y", "2", "i"]),
    st.sampled_from(["==", "<", ">=", "!="]),
    st.sampled_from(["1", "threadIdx.x", "0x2"]),
)


@given(
    st.recursive(
        TERMS,
        lambda inner: st.builds(str.format, st.sampled_from(["{} && {}", "{} || {}", "({}) && ({})"]), inner, inner),
        max_leaves=5,
    ),
    st.lists(st.integers(0, 2), min_size=4, max_size=4),
)
def test_splitting_a_condition_keeps_its_meaning(text, numbers):
    thread = GpuThread(0, Dim3(numbers[0]), Dim3(numbers[1], numbers[2]))

    def truth(code):
        names = {"blockIdx": thread.block, "threadIdx": thread.thread, "i": numbers[3]}
        return eval(compile(ast.parse(code.replace("&&", "and").replace("||", "or"), mode="eval"), "", "eval"), names)

    condition = conditions.parse_condition(text)
    assert (condition.admits(thread) and truth(condition.rest or "1")) == truth(text) == truth(condition.whole)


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


def test_damaged_dumps_open_or_are_refused_in_words(tmp_path):
    with lzma.open(dump("fault_address_light")) as packed:
        whole = packed.read()
    places = st.integers(0, 63) | st.integers(len(whole) - 30_000, len(whole) - 1)

    @given(st.dictionaries(places, st.integers(0, 255), max_size=6), st.sampled_from([len(whole), 5, 63, 1000]))
    def check(changes, length):
        data = bytearray(whole)
        for offset, byte in changes.items():
            data[offset] = byte
        (tmp_path / "dump").write_bytes(data[:length])
        try:
            anyio.run(open_dump, str(tmp_path / "dump")).close()
        except CudaDapError as error:
            assert str(tmp_path) in str(error)

    check()


@given(soup("A", "=", '"', "'", "\n", "\r", " ", "#", "export ", "unset ", "\\", "é"))
def test_env_files_are_read_or_refused_by_line(text):
    with open(os.memfd_create("env"), "wb", buffering=0) as file:
        file.write(text.encode())
        try:
            assert all(name and "=" not in name for name in read_env_file(f"/proc/self/fd/{file.fileno()}"))
        except CudaDapError as error:
            assert ", line " in str(error)
