"""Real clients: Microsoft's test client, Neovim and Helix."""

import shutil
import subprocess

import pytest
from support.client import ADAPTER
from support.editors import KNOWN, Helix, needs_nvim_dap, neovim
from support.programs import PROGRAMS, RECORDED_IN, dump, mark
from support.vscode import EXTENSION

PRINT, CALL = mark("host.cpp", "print"), mark("tour.cu", "call")
DUMP = {"request": "attach", "coreFile": dump("tour_call"), "sourceFileMap": {RECORDED_IN: str(PROGRAMS)}}

needs_extension = pytest.mark.skipif(
    not (EXTENSION / "cuda-dap.vsix").exists(), reason="needs scripts/package-extension"
)


@needs_extension
def test_microsofts_test_client(build):
    with subprocess.Popen([*ADAPTER, "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().rpartition(":")[2].strip()
            command = ["node", "test/testclient.mjs", port, build("host.cpp"), PRINT.path, str(PRINT.line)]
            assert subprocess.run(command, cwd=EXTENSION, timeout=90).returncode == 0
        finally:
            server.terminate()


@needs_nvim_dap
def test_neovim(tmp_path, build):
    assert neovim(tmp_path, CALL, DUMP, focus="thread 5,2,0", expression="i") == KNOWN
    seen = neovim(tmp_path, PRINT, {"program": build("host.cpp")}, step=True, expression="total")
    assert seen == {"line": PRINT.line, "stepped_to": PRINT.line + 1, "value": "285"}


@needs_nvim_dap
def test_neovims_checks_and_arrays(tmp_path, build):
    config, array = {"program": build("pictures.cpp")}, "$matrix(image, rows, columns)"
    seen = neovim(tmp_path, mark("pictures.cpp", "filled"), config, check="nan", array=array, expression="rows")
    assert (seen["checks"], seen["array"][0]) == (["nan"], f"{array}: float32, 4096 x 4096")
    assert (seen["array"][2], seen["array"][3].split()[:2]) == ("1 NaN, first at [3001][777]", ["[3001][777]", "nan"])


@pytest.mark.skipif(not shutil.which("tmux"), reason="needs tmux")
def test_helix(tmp_path, build):
    filled = mark("pictures.cpp", "filled")
    shutil.copy(CALL.path, tmp_path)
    with Helix(tmp_path, "tour.cu") as helix:
        helix.command(f"debug-start dump {DUMP['coreFile']}")
        helix.shows("stopped because of")
        helix.keys("Space", "G", "v")
        helix.shows("i: int = 128")
        helix.keys("Escape", "Escape", "Space", "G", "t", "Escape")
        helix.command(f"open {filled.path}:{filled.line}")
        helix.keys("Space", "G", "b", "Escape")
        helix.command(f"debug-start check {build('pictures.cpp')} nan")
        helix.shows("stopped because of breakpoint")
        helix.keys("Space", "G", "v")
        helix.shows("rows: int = 4096", "General = integers, addresses and flags")
        helix.keys("Escape", "Escape", "Space", "G", "n", "Escape")
        helix.shows(f"{filled.line + 1}:1")
