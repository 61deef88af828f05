"""Which Python line is named as a failed kernel's launch."""

import pytest

from cuda_dap.python import launching_line
from cuda_dap.python.stacks import PythonFrame

LIBRARY = PythonFrame("embedding", "/env/lib/python3.12/site-packages/torch/nn/functional.py", 2551, {})
WAITING = PythonFrame("wait", "/usr/lib/python3.12/threading.py", 355, {})
TEST, PYTEST = PythonFrame("test", "/work/test_a.py", 8, {}), PythonFrame("<module>", "/env/bin/pytest", 8, {})


def test_the_innermost_line_of_the_users_is_named():
    stacks = {"MainThread": [LIBRARY, TEST, LIBRARY, PYTEST], "pin": [WAITING]}
    assert launching_line.explain(stacks) == "The kernel was launched from test_a.py:8."


def test_no_line_is_chosen_among_threads_or_made_up():
    both = launching_line.explain({"MainThread": [TEST], "other": [LIBRARY, TEST]})
    assert both == "The kernel was launched from one of these lines: test_a.py:8 in MainThread, test_a.py:8 in other."
    assert launching_line.explain({"MainThread": [WAITING, TEST], "other": [LIBRARY]}).endswith("functional.py:2551.")
    assert launching_line.explain({"MainThread": [WAITING, TEST]}) is None


@pytest.mark.parametrize(
    ("environment", "blocks"),
    [
        ("A=1\0CUDA_LAUNCH_BLOCKING=1\0", True),
        ("CUDA_LAUNCH_BLOCKING=0\0", False),
        ("NO_CUDA_LAUNCH_BLOCKING=1", False),
    ],
)
def test_only_the_setting_makes_launches_wait(environment, blocks):
    assert launching_line.launches_block(environment) == blocks
