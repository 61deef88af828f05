"""Which of a module's files a breakpoint is in."""

import pytest

from cuda_dap.system.source_paths import is_same_file


@pytest.mark.parametrize(
    ("built", "named", "is_same"),
    [
        ("/build/src/k.cu", "k.cu", True),
        ("/build/src/k.cu", "src/k.cu", True),
        ("../src/k.cu", "/build/src/k.cu", True),
        ("src/k.cu", "k.cu", True),
        ("/build/src/ok.cu", "k.cu", False),
        ("/build/src/k.cu", "lib/k.cu", False),
        ("/build/src/k.cu", "/other/src/k.cu", False),
    ],
)
def test_a_relative_path_names_every_file_that_ends_with_it(built, named, is_same):
    assert is_same_file(built, named) == is_same
