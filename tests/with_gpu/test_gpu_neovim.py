"""Real Neovim on a live kernel."""

import pytest
from support.editors import KNOWN, needs_nvim_dap, neovim
from support.programs import mark

pytestmark = pytest.mark.gpu

CALL = mark("tour.cu", "call")


@needs_nvim_dap
def test_neovim_steps_a_live_kernel(tmp_path, build):
    seen = neovim(tmp_path, CALL, {"program": build("tour.cu")}, focus="thread 5,2,0", step=True, expression="i")
    assert seen == {**KNOWN, "stepped_to": 31}
