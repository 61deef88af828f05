"""The PTX parser, C++'s types of literals, the choice of ptxas, and the cache."""

import os
import time
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_dap.ptx import c_types, cache
from cuda_dap.ptx.assemble import Ptxas, choose_ptxas
from cuda_dap.ptx.parser import parse
from cuda_dap.ptx.syntax import Position, PtxError
from cuda_dap.ptx.variable_flow import register_at
from cuda_dap.system import limits

HEAD = ".version 8.4\n.target sm_90a\n.address_size 64\n"
MODULE = (
    HEAD
    + r"""
.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.global .align 1 .b8 text[3] = {104, 105}; // .entry commented() { ; }
.visible .entry k(.param .u64 p) .maxntid 128, 1, 1
{
    .reg .pred %p<2>; .reg .f32 %f<4>; .reg .b64 %rd1, other;
    .loc 1 7 2
    ld.global.L1::no_allocate.v2.f32 {%f1, %f2}, [%rd1+-8]; /* ; } */
    .loc 2 30 1, function_name $L__info_string0, inlined_at 1 7 2
$L__BB0_1:
    { .reg .f16x2 %f1; @!%p1 add.f16x2 %f1, %f1,
        %f1; }
    shfl.sync.bfly.b32 %f3|%p1, %f2, 1, 31, -1;
    @%p1 bra $L__BB0_1;
}
.file 1 "/a; b//c\303\251.cu"
.file 2 "h.h", 17, 4
.section .debug_str { $L__info_string0: .b8 102,0 }
"""
)


def test_statements_scopes_and_lines():
    module = parse(MODULE)
    (kernel,) = module.functions
    load, add, shuffle, branch = kernel.instructions
    assert (module.version, module.capability, kernel.name, kernel.is_kernel) == ((8, 4), 90, "k", True)
    assert (load.space, load.global_address, load.modifiers[1]) == ("global", ("%rd1", -8), "L1::no_allocate")
    assert [(each.name, each.type) for each in load.written] == [("%f1", "f32"), ("%f2", "f32")]
    assert (add.guard, add.written[0].type, add.written[0] in load.written) == ("!%p1", "f16x2", False)
    assert [each.name for each in shuffle.written] == ["%f3", "%p1"]
    assert module.positions(add.location) == (Position("h.h", 30, "f"), Position("/a; b//cé.cu", 7))
    assert kernel.blocks == [[load], [add, shuffle, branch]]
    assert MODULE[branch.start : branch.end] == "@%p1 bra $L__BB0_1;"


def test_a_comment_that_never_ends_takes_the_rest():
    assert parse(MODULE + "/* " * 50_000).functions[0].name == "k"


def test_windows_line_ends_change_nothing():
    assert len(parse(MODULE.replace("\n", "\r\n")).functions[0].instructions) == 4


def test_an_error_names_its_line():
    with pytest.raises(PtxError, match=r"Line 6 .* a statement"):
        parse(HEAD + ".entry k() {\nret;\n!")


EDITS = st.tuples(st.integers(0, len(MODULE)), st.integers(0, 12), st.text('{}[]()<>;:,."\\/*@!%$ \n0a\0é', max_size=4))


@given(st.lists(EDITS, min_size=1, max_size=4))
def test_damaged_text_parses_or_is_refused(edits):
    text = MODULE
    for start, length, inserted in edits:
        text = text[:start] + inserted + text[start + length :]
    with suppress(PtxError):
        module = parse(text)
        for instruction in (each for function in module.functions for each in function.instructions):
            assert text[instruction.end - 1] == ";"
            assert {*instruction.read, *instruction.written} <= set(instruction.registers_in(*instruction.operands))


@pytest.mark.parametrize("piece", ["{", "a.b ", '"', ".entry k ", "mov [", ".reg .b32 a", "a: ", " "])
@pytest.mark.parametrize("start", ["", ".entry k() {"])
def test_endless_repetition_is_refused_quickly(start, piece):
    began = time.monotonic()
    with pytest.raises(PtxError):
        parse(HEAD + start + piece * 50_000 + "?")
    assert time.monotonic() - began < 5


@pytest.mark.parametrize(
    ("literal", "value", "type"),
    [
        ("2147483647", 2**31 - 1, c_types.INT),
        ("2147483648", 2**31, c_types.LONG),
        ("0x80000000", 2**31, c_types.UNSIGNED),
        ("1'000u", 1000, c_types.UNSIGNED),
        ("017ULL", 15, c_types.UNSIGNED_LONG),
        ("1e-3f", 0.001, c_types.FLOAT),
        (".5", 0.5, c_types.DOUBLE),
        ("'A'", 65, c_types.INT),
    ],
)
def test_literals_have_the_types_of_cpp(literal, value, type):
    assert c_types.number_of(literal) == (value, type)


def test_the_usual_arithmetic_conversions():
    short = c_types.built_in("unsigned short")
    assert c_types.common_type(short, short) == c_types.INT
    assert c_types.common_type(c_types.INT, c_types.UNSIGNED) == c_types.UNSIGNED
    assert c_types.common_type(c_types.UNSIGNED, c_types.LONG) == c_types.LONG
    assert c_types.common_type(c_types.UNSIGNED_LONG, c_types.FLOAT) == c_types.FLOAT


def test_ptxas_must_suit_the_module_and_the_driver():
    old, fitting, new = (Ptxas(str(release), release, "") for release in ((12, 2), (12, 9), (13, 0)))
    module = parse(HEAD)
    assert choose_ptxas([new, old, fitting], module, 13) is fitting
    assert choose_ptxas([new, old], module, None) is new
    with pytest.raises(PtxError, match=r"install-debugger --version 12\.9"):
        choose_ptxas([new, old], module, 12)


def test_the_cache_drops_what_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(limits, "MODULE_CACHE_BYTES", 25)
    for age, key in ((200, "used again"), (100, "unused")):
        cache.write(key, b"0123456789")
        os.utime(tmp_path / "cuda-dap" / "modules" / key, (0, time.time() - age))
    cache.read("used again")
    cache.write("new", b"0123456789")
    assert [bool(cache.read(key)) for key in ("used again", "unused", "new")] == [True, False, True]


def test_a_branch_goes_to_the_label_in_its_own_copy_of_inline_assembly():
    wait = "{ .reg .pred done; AGAIN: setp.eq.u32 done, %r2, 0; @done bra DONE; bra AGAIN; DONE: }"
    body = f".reg .b32 %r<4>; mov.u32 %r1, 7; {wait} add.u32 %r3, %r2, 1; {wait} ret;"
    (function,) = parse(f".version 8.0\n.target sm_90\n.entry k() {{ {body} }}").functions
    second, between = function.instructions[1], next(each for each in function.instructions if each.name == "add")
    register = between.scope.find("%r1")
    assert register_at(function, {second.start: register}, between) == register
