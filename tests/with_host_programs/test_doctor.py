"""`doctor` against real cuda-gdb and real binaries."""

import lzma
import re
import shutil
import subprocess
from pathlib import Path

import anyio
import pytest
from support.programs import dump

from cuda_dap.binary.device_code import DeviceCode
from cuda_dap.doctor import tools
from cuda_dap.doctor.program import check_program
from cuda_dap.system.gpus import Gpu
from cuda_dap.system.toolchain import find_tool

H100 = Gpu("0", "H100", 90, "580", drives_display=False)


def test_versions_and_displays(gdb):
    banner = subprocess.run([gdb, "-nx", "-batch", "-ex", "show version"], capture_output=True, text=True).stdout
    major, minor = re.search(r"NVIDIA\D+(\d+)\.(\d+)", banner).groups()
    assert anyio.run(tools.debugger_version, gdb) == (int(major), int(minor))
    assert "older than the driver" in tools.check_debugger("x", (12, 9), (13, 0)).detail
    desktop = Gpu("1", "RTX", 89, "580", drives_display=True)
    assert [check.fix for check in tools.check_gpus([H100, desktop])] == [None, "Set CUDA_VISIBLE_DEVICES=0."]


def examine(path, gdb, debugger=(13, 2)):
    checks = anyio.run(check_program, str(path), DeviceCode(find_tool("cuobjdump", beside=gdb)), [H100], debugger)
    return "\n".join(f"{check.status} {check.name}: {check.detail} {check.fix}" for check in checks)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (("-g", "-G"), "ok device code of tour.cu: built with -G"),
        (("-g", "-lineinfo"), "warning device code of tour.cu: built with -lineinfo"),
        (("-O2",), "neither -G nor -lineinfo: its breakpoints can't bind"),
        (("-O2",), "warning host code"),
        (
            ("-G", "-arch=sm_120"),
            "blocker architectures: Built for sm_120, compute_120, none of which runs on the H100",
        ),
    ],
)
def test_how_a_binary_was_built(build, default_gdb, flags, expected):
    assert expected in examine(build("tour.cu", *flags), default_gdb)


def test_files_that_cannot_be_launched(build, default_gdb, tmp_path):
    (tmp_path / "dump").write_bytes(lzma.decompress(Path(dump("fault_address_light")).read_bytes()))
    assert "is a core dump" in examine(tmp_path / "dump", default_gdb)
    assert "is not executable" in examine(shutil.copyfile(build("host.cpp"), tmp_path / "copy"), default_gdb)


@pytest.mark.parametrize(("mark", "advice"), [("libsycl.so.8", "-fsycl"), ("libnvoptix.so.1", "--optix-ir")])
def test_other_toolchains_are_recognised(tmp_path, default_gdb, mark, advice):
    subprocess.run(
        ["gcc", "-xc", "-", "-o", tmp_path / "a"],
        input=f'char name[] = "{mark}"; int main() {{}}',
        text=True,
        check=True,
    )
    assert advice in examine(tmp_path / "a", default_gdb)


@pytest.mark.parametrize(
    ("flags", "status", "detail"),
    [
        (["-lineinfo"], "ok", "1 of 1 kernel can be checked"),
        (["-O3"], "warning", "No kernel has line information"),
        (["-G", "-rdc=true"], "warning", "-rdc"),
    ],
)
def test_whether_kernels_can_be_checked(default_gdb, build, flags, status, detail):
    code = DeviceCode(find_tool("cuobjdump", beside=default_gdb))
    check = anyio.run(check_program, build("wide.cu", *flags), code, [H100], (13, 2))[-1]
    assert (check.name, check.status, detail in check.detail) == ("checks in kernels", status, True)


def test_builds_that_cannot_have_variables_get_advice_that_works(build, gdb):
    assert "without -dopt" in examine(build("tour.cu", "-g", "-G", "-dopt", "on"), gdb)
    report = examine(build("tour.cu", "-g", "-dlto", "-dc"), gdb)
    assert "replace -dlto by -G" in report
    assert "blocker device code" not in report


def test_device_code_is_found_where_sycl_keeps_it(build, gdb, tmp_path):
    section = "__CLANG_OFFLOAD_BUNDLE__sycl-nvptx64"
    add = f"--add-section={section}={build('tour.cu', '-G', '-fatbin')}"
    subprocess.run(["objcopy", add, build("host.cpp"), tmp_path / "sycl"], check=True)
    assert "ok device code of tour.cu: built with -G" in examine(tmp_path / "sycl", gdb)


def test_files_of_one_base_name_both_keep_their_device_code(gdb, tmp_path):
    if not (nvcc := find_tool("nvcc")):
        pytest.skip("needs nvcc")
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "k.cu").write_text(f"__device__ int of_{name}; __global__ void {name}() {{ of_{name}++; }}")
        subprocess.run(
            [nvcc, "-G", "-Xcompiler=-fPIC", "-c", f"{name}/k.cu", "-o", f"{name}.o"], cwd=tmp_path, check=True
        )
    subprocess.run([nvcc, "-shared", "a.o", "b.o", "-o", "both.so"], cwd=tmp_path, check=True)
    units = anyio.run(DeviceCode(find_tool("cuobjdump", beside=gdb)).units, str(tmp_path / "both.so"))
    assert {name for unit in units if not unit.is_ptx for name in unit.variables} == {"of_a", "of_b"}


def test_a_file_without_lines_is_named_once_by_its_kernels(build, gdb):
    report = examine(build("floats.cu", "-O2"), gdb)
    assert re.findall(r"device code of (.*?):", report) == ["guarded and 12 other kernels"]
