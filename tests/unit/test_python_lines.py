"""Where a breakpoint in a Python file belongs."""

import pytest

from cuda_dap.python.code_lines import CodeLines
from cuda_dap.system.errors import CudaDapError

SOURCE = '''\
def first(x):
    """A docstring."""
    global y
    # A comment.
    if (x and
            y):
        print(
            x,
        )
    else:
        try:
            pass
        except OSError:

            return
    match x:

        case 1:
            pass

@decorator
def second():
    if x:
        ...
        # This ends a branch.
    else:
        pass
    # This ends a function.
second()
'''
MOVED = {2: 5, 3: 5, 4: 5, 10: 11, 14: 15, 17: 18, 26: 27}
WITHOUT_CODE = [20, 25, 28, 30, 700]


@pytest.fixture(params=["utf-8", "utf-8-sig"])
def lines(request, tmp_path):
    (tmp_path / "script.py").write_text(SOURCE, encoding=request.param, newline="\r\n")
    return CodeLines(str(tmp_path / "script.py"))


def test_only_a_line_without_code_moves_and_only_forwards(lines):
    asked = [line for line in range(1, 30) if line not in WITHOUT_CODE]
    assert {line: lines.line_for(line) for line in asked} == {line: MOVED.get(line, line) for line in asked}


@pytest.mark.parametrize("line", WITHOUT_CODE)
def test_it_never_moves_to_another_function_or_branch(lines, line):
    with pytest.raises(CudaDapError, match=f"Line {line} has no code"):
        lines.line_for(line)


def test_a_file_that_cannot_be_parsed_is_left_to_debugpy(tmp_path):
    (tmp_path / "newer.py").write_text("\n\nnew syntax\n")
    assert [CodeLines(str(tmp_path / name)).line_for(2) for name in ("newer.py", "absent.py")] == [2, 2]
