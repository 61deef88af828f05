"""The demo runs from an installed copy, outside the checkout."""

import subprocess
import sys

import pytest
from support.programs import ROOT


@pytest.mark.timeout(900)
@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_the_installed_demo(tmp_path, origin):
    requirement = f"git+{ROOT.as_uri()}"
    if origin == "wheel":
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, ROOT], check=True)
        (requirement,) = tmp_path.glob("*.whl")
    elif not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    subprocess.run([tmp_path / "env/bin/pip", "install", "--quiet", "--no-compile", requirement], check=True)
    (tmp_path / "queue.py").write_text("raise SystemExit('The demo imported a module of the user.')")
    shown = subprocess.run(
        [tmp_path / "env/bin/cuda-dap", "demo"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    for text in (
        "* (1,1,0) (5,2,0) tour",
        "tour at tour.cu:30",
        "i = 229",
        "i = 224..255",
        "(229) holds i",
        "Trap at tour.cu:17",
    ):
        assert text in shown.stdout
