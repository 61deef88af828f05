"""Splitting a breakpoint's condition into its coordinates and the rest."""

import ast

from hypothesis import given
from hypothesis import strategies as st

from cuda_dap.debugger.breakpoints import conditions
from cuda_dap.debugger.coords import Dim3, GpuThread

TERMS = st.builds(
    "{} {} {}".format,
    st.sampled_from(["blockIdx.x", "threadIdx.y", "2", "i"]),
    st.sampled_from(["==", "<", ">=", "!="]),
    st.sampled_from(["1", "threadIdx.x", "0x2"]),
)


@given(
    st.recursive(
        TERMS,
        lambda inner: st.builds(str.format, st.sampled_from(["{} && {}", "{} || {}", "({}) && ({})"]), inner, inner),
        max_leaves=5,
    ),
    st.lists(st.integers(0, 2), min_size=4, max_size=4),
)
def test_splitting_a_condition_keeps_its_meaning(text, numbers):
    thread = GpuThread(0, Dim3(numbers[0]), Dim3(numbers[1], numbers[2]))

    def truth(code):
        names = {"blockIdx": thread.block, "threadIdx": thread.thread, "i": numbers[3]}
        return eval(compile(ast.parse(code.replace("&&", "and").replace("||", "or"), mode="eval"), "", "eval"), names)

    condition = conditions.parse_condition(text)
    assert (condition.admits(thread) and truth(condition.rest or "1")) == truth(text) == truth(condition.whole)
