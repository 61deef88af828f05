"""Telling the lines of a Python file's kernels from its other lines."""

from support.programs import PROGRAMS, mark

from cuda_dap.python.kernels import kernel_lines


def test_which_lines_are_kernels():
    for name, label in (("numba_scale.py", "store"), ("triton_add.py", "store")):
        lines = kernel_lines((PROGRAMS / name).read_bytes())
        assert mark(name, label).line in lines
        assert mark(name, "launch").line not in lines
    aliased = b"from triton import jit as j\nfrom numba import jit, cuda as c\n@j\ndef a(): 1\n"
    aliased += b"@jit\ndef b(): 2\ndef k(): 3\nc.jit(debug=True)(k)"
    assert kernel_lines(aliased) == {4, 7}
    assert kernel_lines(b"def (") == set()
