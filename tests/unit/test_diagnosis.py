"""The parts of diagnosis that need no cuda-gdb."""

import lzma
from pathlib import Path

import anyio
import pytest
from support.programs import dump

from cuda_dap.binary import mbarrier, sass_flow
from cuda_dap.binary.dumpfile import open_dump
from cuda_dap.binary.sass import Function, Instruction
from cuda_dap.config.paths import SourceMap
from cuda_dap.debugger.coords import Dim3, Kernel
from cuda_dap.debugger.core.symbols import tidy_name
from cuda_dap.debugger.diagnosis import barriers, register_values
from cuda_dap.debugger.diagnosis.groups import Group, same_in_each_block
from cuda_dap.debugger.diagnosis.sanitizer_xml import read_records
from cuda_dap.debugger.diagnosis.verdict import group_to_show, verdict
from cuda_dap.debugger.diagnosis.waits import Wait, WaitKind
from cuda_dap.debugger.state.users_code import is_users_file
from cuda_dap.system import limits
from cuda_dap.system.errors import SetupError
from cuda_dap.system.toolchain import find_in_wheels


def function(*texts):
    return Function({16 * n: Instruction.parse(16 * n, text) for n, text in enumerate(texts, 1)})


@pytest.mark.parametrize(
    ("bits", "text"),
    [
        (0x000003FF801FFFFE, "phase 0, 0 of 1 arrival and 1,024 bytes still owed"),
        (0x7FFD0000001FFF40, "phase 0, 96 of 96 arrivals and 0 bytes still owed"),
        (0xFFFFE800001FFF40, "phase 1, 3 of 96 arrivals and 0 bytes still owed"),
        *((bits, "None") for bits in (0, 1, 96, 0x1FFFFE, 2**64 - 1, 2**64 - 2, 0x7FF8000000000000)),
    ],
)
def test_mbarrier_bits(bits, text):
    assert str(mbarrier.decode(bits)) == text


def test_a_jump_back_from_rarely_run_code_is_no_loop():
    code = function("@P0 BRA 0x40", "STG.E [R2],R0", "EXIT", "YIELD", "@P1 BRA 0x40", "BRA 0x20")
    assert sass_flow.loop_around(code, 0x20) == []
    assert [each.address for each in sass_flow.loop_around(code, 0x40)] == [0x40, 0x50]


@pytest.mark.parametrize(
    ("test", "index"),
    [
        (("ISETP.NE.AND P0,PT,R0,0x5,PT", "NOP"), 5),
        (("ISETP.EQ.U32.AND P0,PT,R0,RZ,PT", "PLOP3.LUT P0,PT,P0,PT,PT,0x8,0x0"), 0),
        (("ISETP.EQ.AND P0,PT,R0,RZ,PT", "NOP"), None),
        (("ISETP.NE.AND P0,PT,R0,RZ,P1", "NOP"), None),
        (("LOP3.LUT R0,R0,0x1f,RZ,0xc0,!PT", "ISETP.NE.AND P0,PT,R0,RZ,PT"), None),
    ],
)
def test_the_one_thread_that_a_branch_lets_through(test, index):
    code = function("S2R R0,SR_TID.X", *test, "@P0 BRA 0x60", "UBLKCP.S.G [UR4][UR6],UR8", "EXIT")
    assert sass_flow.only_thread_x(code, 0x50) == index


@pytest.mark.parametrize(
    ("before", "is_known"),
    [
        ("MOV R2,R8", True),
        ("LD.E R2,[R8.64]", False),
        ("@P0 MOV R2,R8", False),
        ("IADD3 R2,R8,R9,RZ", False),
        ("MOV R2,0x0", False),
    ],
)
def test_an_overwritten_address_is_known_only_as_a_copy(before, is_known):
    code = function(before, "LD.E R2,[R2.64]", "NOP")
    assert bool(register_values.Tracer(code, 0x30).expression(0x20, "R2")) == is_known


@pytest.mark.parametrize(
    ("runs", "words"),
    [
        ([range(37, 38), range(101, 102), range(165, 166)], "thread 37 of every block"),
        ([range(0, 32), range(128, 160)], "threads 0 to 31 of each of 2 blocks"),
        ([range(37, 38), range(102, 103)], None),
        ([range(60, 68), range(124, 132)], None),
        ([range(0, 192)], None),
    ],
)
def test_threads_are_named_only_if_the_same_in_each_block(runs, words):
    kernel = Kernel(0, "k", 0, 1, Dim3(3, 1, 1), Dim3(64, 1, 1), "Active", None)
    assert same_in_each_block([Group(kernel, "k.cu", 1, 0, runs=runs)]) == words


def test_memory_that_was_written_since_is_not_read_again():
    for between, is_known in (("NOP", True), ("STG.E [R8.64],RZ", False)):
        code = function("LDG.E R2,[R8.64]", between, "LD.E R2,[R2.64]", "NOP")
        assert bool(register_values.Tracer(code, 0x40, may_compute=True).expression(0x30, "R2")) == is_known


def test_a_barrier_is_found_although_its_copy_for_diverged_warps_jumps_back():
    code = function("@P0 BRA 0x50", "BAR.SYNC 0x0", "STG.E [R2],R0", "EXIT", "BAR.SYNC R4,R4", "BSYNC B1", "BRA 0x30")
    assert barriers.barrier_near(code, 0x30) == 0x20
    skipping = function("@P0 BRA 0x30", "BAR.SYNC 0x0", "STG.E [R2],R0")
    assert barriers.barrier_near(skipping, 0x30) is None


def test_a_wait_for_the_cluster_is_not_put_on_the_barrier_before_it():
    assert barriers.barrier_near(function("BAR.SYNC 0x0", "IMAD R0,R1,R2,R3", "UCGABAR_WAIT"), 0x30) is None


def test_threads_wait_only_for_those_of_their_own_blocks():
    kernel = Kernel(0, "k", 0, 1, Dim3(4, 1, 1), Dim3(64, 1, 1), "Active", None)
    late = Group(kernel, "k.cu", 16, 0, runs=[range(0, 129)])
    groups = [Group(kernel, "k.cu", 18, 0, Wait(WaitKind.BLOCK), [range(129, 192)]), late]
    assert verdict(groups) == "63 threads wait at the barrier at k.cu:18 for 1 thread still at k.cu:16."
    assert group_to_show(groups).first.block == (2, 0, 0)


def test_no_block_is_said_to_be_missing_from_a_whole_grid():
    kernel = Kernel(0, "k", 0, 1, Dim3(2, 1, 1), Dim3(64, 1, 1), "Active", None)
    groups = [Group(kernel, "k.cu", 5, 0, Wait(WaitKind.GRID), [range(128)])]
    assert verdict(groups) == "128 threads wait at the grid's barrier at k.cu:5."


def test_toolkit_headers_are_told_by_what_their_folder_holds(tmp_path):
    for name in ("sdk/include/cuda_runtime.h", "sdk/include/mma.h", "cuda_ops/include/a.cuh", "cuda-2/include/b.cuh"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    assert not is_users_file(f"{tmp_path}/sdk/include/mma.h")
    assert is_users_file(f"{tmp_path}/cuda_ops/include/a.cuh")
    assert is_users_file(f"{tmp_path}/cuda-2/include/b.cuh")
    assert is_users_file("/elsewhere/cuda_ops/include/a.cuh")
    assert not is_users_file("/elsewhere/lib/python3.12/site-packages/nvidia/cu13/include/cuda_fp16.hpp")
    assert not is_users_file("/elsewhere/cuda/12.4/include/mma.h")


def test_a_kernel_finds_its_source_among_those_of_one_name(tmp_path):
    sources = SourceMap({})
    for number, text in enumerate(["// Several", "void fill(int *out) {}", "void poke (int *out) {} // refill("]):
        (tmp_path / str(number)).mkdir()
        (tmp_path / str(number) / "default_program").write_text(text)
        sources.copies.append(str(tmp_path / str(number)))
    found = [sources.among_namesakes("/gone/default_program", kernel) for kernel in ("fill", "ns::poke<int>", "other")]
    assert found == [f"{tmp_path}/1/default_program", f"{tmp_path}/2/default_program", "/gone/default_program"]


def test_a_tool_is_found_in_the_programs_wheels(tmp_path):
    tool = tmp_path / "lib/python3.12/site-packages/nvidia/cu13/bin/compute-sanitizer"
    tool.parent.mkdir(parents=True)
    tool.touch(0o755)
    assert find_in_wheels("compute-sanitizer", f"{tmp_path}/bin/python") == str(tool)


def test_records_before_the_end_of_a_cut_file_are_kept(tmp_path):
    record = "<record><kind>Leak</kind><what><text>Leaked 8 bytes</text><size>8</size></what></record>"
    (tmp_path / "cut.xml").write_text(f"<ComputeSanitizerOutput>{record}{record[:40]}")
    assert [finding.size for finding in read_records(str(tmp_path / "cut.xml"))] == [8]


def test_a_truncated_dump_names_the_drivers_fault(tmp_path):
    (tmp_path / "cut").write_bytes(lzma.decompress(Path(dump("last_store")).read_bytes())[:64])
    with pytest.raises(SetupError, match=r"Driver 580 .*=skip_global_memory"):
        anyio.run(open_dump, str(tmp_path / "cut"))


def test_a_large_dump_that_needs_repair_is_copied_without_global_memory(tmp_path, monkeypatch):
    (tmp_path / "large").write_bytes(lzma.decompress(Path(dump("last_store_with_memory")).read_bytes()))
    monkeypatch.setattr(limits, "COPIED_DUMP_BYTES", limits.MIB)
    opened = anyio.run(open_dump, str(tmp_path / "large"))
    assert (opened.is_abridged, "global" in opened.spaces, len(opened.exited_faults)) == (True, False, 1)
    assert Path(opened.path).stat().st_blocks * 512 < (tmp_path / "large").stat().st_size / 2
    opened.close()


@pytest.mark.parametrize(
    ("name", "tidy"),
    [
        ("__raygen__main_0x262ef20c5e9aca29_ss_1", "__raygen__main"),
        ("typeinfo name for app::Scale<float>", "app::Scale<float>"),
        ("scaled(float) [clone void mix<float>(float*)]", "scaled(float)"),
    ],
)
def test_names_lose_what_compilers_add(name, tidy):
    assert tidy_name(name) == tidy
