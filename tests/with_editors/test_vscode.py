"""Real VS Code. Each test prepares a project, and the scenario of its name in vscode-extension/test uses it."""

import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from support.programs import PROGRAMS, RECORDED_IN, dump, mark
from support.vscode import EXTENSION, drive, make_project

from cuda_dap.system.toolchain import cache_folder

pytestmark = [
    pytest.mark.skipif(not (EXTENSION / "cuda-dap.vsix").exists(), reason="needs scripts/package-extension"),
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium"),
    pytest.mark.timeout(600),
]


def dumps(*names):
    return {f"{name}.nvcudmp.xz": dump(name) for name in names}


def sources(*names):
    return {name: PROGRAMS / name for name in names}


def test_the_gpu_view(tmp_path):
    hang = os.environ.get("CUDA_DAP_TEST_HANG", dump("hang_small"))
    files = {**dumps("tour_call", "tour_trap"), "hang.nvcudmp.xz": hang, **sources("tour.cu", "hang.cu")}
    moved = {RECORDED_IN: "${workspaceFolder}"}
    tour = {"name": "Tour", "request": "attach", "coreFile": "tour_call.nvcudmp.xz", "sourceFileMap": moved}
    assert drive("gpuView", make_project(tmp_path / "project", files, tour)) == 0


def test_the_array_view(tmp_path, build):
    moved = {str(PROGRAMS): "${workspaceFolder}"}
    host = {"name": "Host", "request": "launch", "program": build("pictures.cpp"), "sourceFileMap": moved}
    project = make_project(tmp_path / "project", {**dumps("matrices"), **sources("pictures.cpp", "matrices.cu")}, host)
    assert drive("arrayView", project, line=mark("pictures.cpp", "filled").line) == 0
    assert np.load(project / "array.npy").reshape(-1).tolist() == [*range(40), -7, *range(41, 60)]


def test_dumps_have_no_dead_ends(tmp_path):
    files = {**dumps("tour_trap_noG", "tour_trap", "hang_small"), "src/tour.cu": PROGRAMS / "tour.cu"}
    files |= {f"{folder}/hang.cu": PROGRAMS / "hang.cu" for folder in ("old", "new")}
    assert drive("dumps", make_project(tmp_path / "project", files)) == 0


@pytest.mark.skipif(not shutil.which("nvcc"), reason="needs nvcc")
def test_a_lone_file(tmp_path):
    project = make_project(tmp_path / "project", {})
    lines = [
        "#include <cstdio>",
        "int main() {",
        "    int typed, version = nope;",
        '    printf("ready %d\\n", version);',
    ]
    lines += ['    while (scanf("%d", &typed) == 1)', "        version += typed;", "}"]
    (project / "lone.cu").write_text("\n".join(lines))
    assert drive("loneFile", project, {"cuda-dap.nvccFlags": ["-arch=sm_90"]}) == 0


@pytest.mark.skipif(os.path.exists("/usr/local/cuda/bin/cuda-gdb"), reason="needs a machine without cuda-gdb")
@pytest.mark.skipif((Path.home() / ".local/bin/cuda-dap").exists(), reason="needs a machine without cuda-dap")
def test_installing_after_a_failure(tmp_path):
    """The cache is a file at first, so that cuda-gdb can't be installed there."""
    cache = tmp_path / "cache"
    cache.mkdir()
    (cache / "cuda-dap").touch()
    folders = [
        each
        for each in os.get_exec_path()
        if not {"cuda-dap", "cuda-gdb"} & {f.name for f in Path(each).glob("cuda-*")}
    ]
    environment = {"XDG_CACHE_HOME": cache, "CUDA_DAP_GDB": None, "CUDA_HOME": None, "PATH": os.pathsep.join(folders)}
    tour = {"name": "Tour", "request": "attach", "coreFile": "tour_call.nvcudmp.xz"}
    project = make_project(tmp_path / "project", {**dumps("tour_call"), **sources("tour.cu")}, tour)
    facts = {"cache": str(cache / "cuda-dap"), "goodCache": cache_folder()}
    assert drive("install", project, {"cuda-dap.command": []}, environment, **facts) == 0
