"""Rewrites what nvcc makes, and has ptxas assemble it."""

import io
import re
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path

import anyio
import pytest
from elftools.elf.elffile import ELFFile
from support.conditions import generated_conditions
from support.debuggers import ptxas
from support.programs import mark
from support.ptx import assemble, fused_additions, tool

from cuda_dap.debugger.breakpoints.conditions import parse_condition
from cuda_dap.debugger.checks.condition_compiler import compile_condition
from cuda_dap.debugger.state.users_code import is_users_file
from cuda_dap.ptx.assemble import Assembler, describe_ptxas
from cuda_dap.ptx.code import code_of
from cuda_dap.ptx.condition_checks import ConditionChecks, LineCondition
from cuda_dap.ptx.debug_info import DebugInfo, Names
from cuda_dap.ptx.float_sites import FloatCheck
from cuda_dap.ptx.parser import parse
from cuda_dap.ptx.recover import recover
from cuda_dap.ptx.rewrite import Request, rewrite
from cuda_dap.ptx.syntax import PtxError

READY = mark("filters.cu", "ready")
NAN = Request(floats=frozenset([FloatCheck.NAN]), is_users_file=is_users_file)
EVERYTHING = Request(frozenset(FloatCheck), True, (), True, True, is_users_file=is_users_file)
each_level = pytest.mark.parametrize("level", ["-G", "-lineinfo"])


@pytest.fixture
def compiled(build):
    return lambda source, *flags, arch=90: Path(build(source, *flags, f"-arch=sm_{arch}")).read_bytes()


def conditions_at(place, *texts):
    emits = {text: partial(compile_condition, parse_condition(text)) for text in texts}
    return tuple(LineCondition(place.path, place.line, text, emit, ("%", 3)) for text, emit in emits.items())


@each_level
@pytest.mark.parametrize("arch", [75, 80, 86, 89, 90, "90a", 100, 120])
def test_every_check_assembles_for_every_architecture(compiled, tmp_path, level, arch):
    rewritten = rewrite(parse(compiled("floats.cu", level, "-ptx", arch=arch).decode()), EVERYTHING)
    assert b"cuda_dap_control" in assemble(rewritten.text, tmp_path).read_bytes()
    sites = {(site.operation, site.format.value) for site, _ in rewritten.sites.by_tag.values()}
    assert {("div", "f64"), ("mul", "f16"), ("cvt", "f16"), ("mul", "f32"), ("mma", "f32")} <= sites
    assert (rewritten.untested_floats, rewritten.unseen_writes) == (set(), {"wmma.store.d"})


@each_level
@pytest.mark.parametrize("source", ["healthy.cu", "silent.cu", "writers.cu", "values.cu", "crashes.cu"])
def test_other_programs_assemble(compiled, tmp_path, level, source):
    rewritten = rewrite(parse(compiled(source, level, "-ptx").decode()), EVERYTHING)
    assert b"cuda_dap_control" in assemble(rewritten.text, tmp_path).read_bytes()


@pytest.mark.parametrize(("arch", "form"), [(75, "-ptx"), (90, "-cubin"), (120, "-ptx"), (120, "-cubin")])
def test_generated_conditions_compile(compiled, tmp_path, arch, form):
    code = compiled("filters.cu", "-G", form, arch=arch)
    conditions = conditions_at(READY, *generated_conditions(arch, 28), "@grid(3) @block(1)", "q->weights[i % 4] > 1")
    rewritten = rewrite(parse(code.decode() if form == "-ptx" else recover(code)), Request(conditions=conditions))
    assert (rewritten.refused, rewritten.conditions) == ({}, list(conditions))
    assemble(rewritten.text, tmp_path)


@pytest.mark.parametrize(
    ("level", "condition", "reason"),
    [
        ("-G", "sum > 1", "`sum` has no sure value at the start of this line; a loop's variable has one in the body"),
        ("-G", "j == 3", "the kernel's debug information has no variable `j` there"),
        ("-G", "p.mass", "the kernel's debug information has no member `mass` there"),
        ("-G", "$R4 == 1", "only cuda-gdb can evaluate `$R4`"),
        ("-G", "f % 2", "`%` can't be applied there"),
        ("-lineinfo", "i == 3", "the kernel has no variables without -G"),
    ],
)
def test_a_condition_that_cannot_be_compiled_changes_nothing(compiled, level, condition, reason):
    place = READY if level == "-G" else mark("filters.cu", "before")
    module = parse(compiled("filters.cu", level, "-ptx").decode())
    rewritten = rewrite(module, Request(conditions=conditions_at(place, condition)))
    assert (list(rewritten.refused.values()), rewritten.text) == ([reason], module.text)


@pytest.mark.parametrize("request_", [NAN, Request(writes=True), EVERYTHING], ids=["nan", "writes", "everything"])
def test_ptxas_fuses_the_same_operations(compiled, tmp_path, request_):
    text = compiled("tricky.cu", "-lineinfo", "--use_fast_math", "-ptx").decode()
    before = fused_additions(text, tmp_path)
    assert len(before) >= 2
    assert fused_additions(rewrite(parse(text), request_).text, tmp_path) == before


def test_a_recursive_function_keeps_its_frame(compiled):
    module = parse(compiled("tricky.cu", "-G", "-ptx").decode())
    rewritten = rewrite(module, Request(conditions=conditions_at(mark("tricky.cu", "recursion"), "depth == 2")))
    assert rewritten.recursive_functions == {"_Z7descendPKfi", "_ZNK4Pair4areaEv"}
    assert "recursive" in "".join(rewritten.refused.values())


def test_a_loops_remainder_is_tested_too(compiled):
    module = parse(compiled("tricky.cu", "-lineinfo", "-ptx").decode())
    (counted,) = conditions_at(mark("tricky.cu", "unrolled"), "threadIdx.x == 3")
    assert rewrite(module, Request(conditions=(replace(counted, hit_count=None),))).text.count("brkpt") == 2
    assert "unrolled" in rewrite(module, Request(conditions=(counted,))).refused[counted]


@pytest.mark.parametrize("form", ["-ptx", "-cubin"])
@pytest.mark.parametrize(
    ("source", "label", "name", "assigned_on"),
    [
        ("branches.cu", "else", "x", 3),
        ("branches.cu", "returned", "y", 3),
        ("branches.cu", "loop", "z", 3),
        ("stale.cu", "store", "i", 3),
    ],
)
def test_a_variable_is_read_where_its_path_has_put_it(compiled, form, source, label, name, assigned_on):
    code = compiled(source, "-G", form)
    module = parse(code.decode() if form == "-ptx" else recover(code))
    ((function, start),) = ConditionChecks(module).starts_of_line(conditions_at(mark(source, label), name)[0])
    register = Names(DebugInfo(module), function, start).local(name).place
    assert [write.location.line for write in function.definitions[register]] == [assigned_on]


def test_a_name_is_looked_up_in_the_functions_namespace_first(compiled):
    module = parse(compiled("tricky.cu", "-G", "-ptx").decode())
    ((function, start),) = ConditionChecks(module).starts_of_line(conditions_at(mark("tricky.cu", "namespace"), "1")[0])
    names = Names(DebugInfo(module), function, start)
    symbols = [names.outer(name).place.symbol for name in ("limit", "inner::limit", "::limit")]
    assert symbols == ["_ZN5inner5limitE", "_ZN5inner5limitE", "limit"]


def registers_of(kernel, cubin, folder):
    (folder / "counted.cubin").write_bytes(cubin)
    usage = subprocess.check_output([tool("cuobjdump"), "-res-usage", folder / "counted.cubin"], text=True)
    return int(re.search(rf"{kernel}\S*:\s+REG:(\d+)", usage)[1])


def test_a_kernel_keeps_its_largest_block_and_is_cached(compiled, tmp_path, monkeypatch):
    async def build_twice():
        code = await code_of(compiled("tricky.cu", "-lineinfo", "-fatbin"), 90, cuobjdump)
        module = parse(code.ptx_text())
        text = rewrite(module, NAN).text
        assembler = Assembler((await describe_ptxas([assembler_path]))[0], cuobjdump, code, module, 90)
        first = await assembler.assemble(text)
        monkeypatch.setattr(anyio, "run_process", None)
        return code.cubin, text, first, await assembler.assemble(text)

    cuobjdump, assembler_path = tool("cuobjdump"), ptxas()
    with monkeypatch.context() as patched:
        patched.setenv("XDG_CACHE_HOME", str(tmp_path))
        original, text, limited, cached = anyio.run(build_twice)
    monkeypatch.undo()
    count = partial(registers_of, "crowded", folder=tmp_path)
    assert 64 < count(original) <= count(limited) <= 128 < count(assemble(text, tmp_path).read_bytes())
    assert cached == limited


@each_level
@pytest.mark.parametrize("source", ["silent.cu", "filters.cu"])
def test_recovered_ptx_assembles_to_the_same_code_and_variables(compiled, tmp_path, level, source):
    def sections(cubin):
        found = ELFFile(io.BytesIO(cubin)).iter_sections()
        return {
            each.name: each.data() for each in found if each.name.startswith((".text", ".debug_info", ".debug_loc"))
        }

    cubin = compiled(source, level, "-cubin")
    assert sections(assemble(recover(cubin), tmp_path).read_bytes()) == sections(cubin)


@each_level
def test_recovered_ptx_has_the_lines_of_its_operations(compiled, level):
    def sites(text):
        found = (site for site, _ in rewrite(parse(text), NAN).sites.by_tag.values())
        return {(site.operation, *(each.line for each in site.positions)) for site in found if site.operation in kinds}

    kinds = ("mul", "div", "sqrt", "mma")
    assert sites(recover(compiled("floats.cu", level, "-cubin"))) == sites(
        compiled("floats.cu", level, "-ptx").decode()
    )


def test_the_code_that_the_driver_would_take(build):
    flags = "-lineinfo", "-fmad=false", "-arch=sm_80", "-gencode=arch=compute_90,code=sm_90", "-fatbin"
    image, cuobjdump = Path(build("wide.cu", *flags)).read_bytes(), tool("cuobjdump")
    hopper, ampere, later = (anyio.run(code_of, image, capability, cuobjdump) for capability in (90, 86, 120))
    assert (hopper.ptx, parse(hopper.ptx_text()).target, hopper.options) == (b"", "sm_90", ["-fmad", "false"])
    assert (bool(ampere.cubin), parse(ampere.ptx_text()).target, ampere.kernels) == (True, "sm_80", ["_Z4widePfi"])
    assert (later.cubin, later.has_lines, later.is_debug) == (b"", True, False)
    with pytest.raises(PtxError, match="-arch=sm_75"):
        anyio.run(code_of, image, 75, cuobjdump)
