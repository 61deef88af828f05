"""The names of a release kernel's parameters, from its source."""

import pytest

from cuda_dap.debugger.values.signatures import _in_source

SOURCE = """\
__global__ void scale(float* __restrict__ out,
                      int n) {
    int i = threadIdx.x;
    if (i < n) {
        out[i] *= 2;
    }
}
__device__ int helper(int a) {
    return a;
}
"""


@pytest.mark.parametrize(("line", "names"), [(1, ["out", "n"]), (3, ["out", "n"]), (5, ["out", "n"]), (9, [])])
def test_the_entry_may_be_on_any_line_of_the_kernel(tmp_path, line, names):
    (tmp_path / "k.cu").write_text(SOURCE)
    assert [each.name for each in _in_source(str(tmp_path / "k.cu"), line, "scale")] == names
