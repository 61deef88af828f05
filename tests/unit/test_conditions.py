"""Splitting a breakpoint's condition into its coordinates and the rest."""

import ast
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_dap.debugger.breakpoints import conditions
from cuda_dap.debugger.coords import Dim3, GpuThread
from cuda_dap.system.errors import CudaDapError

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


@pytest.mark.parametrize(
    ("text", "bounds", "rest"),
    [
        ("(8 > threadIdx.x && (x > 0 && blockIdx.y == 0x2))", ["threadIdx.x < 8", "blockIdx.y == 2"], "x > 0"),
        ("@thread(5,2) a || b", ["threadIdx.x == 5", "threadIdx.y == 2", "threadIdx.z == 0"], "a || b"),
        ("a && @block(3) && b", ["blockIdx.x == 3", "blockIdx.y == 0", "blockIdx.z == 0"], "a && b"),
        ("@block(3) || a", [], "(blockIdx.x == 3 && blockIdx.y == 0 && blockIdx.z == 0) || a"),
        ("threadIdx.x == 1 + n", [], "threadIdx.x == 1 + n"),
        ("threadIdx.x < n >> 1", [], "threadIdx.x < n >> 1"),
        ("count++ > 5", [], "count++ > 5"),
        ("  ", [], ""),
    ],
)
def test_bounds_are_the_required_comparisons_of_coordinates(text, bounds, rest):
    condition = conditions.parse_condition(text)
    assert (list(map(str, condition.bounds)), condition.rest) == (bounds, rest)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("x = 1", "assigns"),
        ("f((x = 1, 2))", "assigns"),
        ("a &&", "lacks an operand"),
        ("@block(1) &&", "lacks an operand"),
        ("@warp(3)", "unknown selector"),
        ("@block(x)", "one to three whole numbers"),
    ],
)
def test_a_bad_condition_is_refused_with_its_problem(text, problem):
    with pytest.raises(CudaDapError, match=problem):
        conditions.parse_condition(text)


PIECES = [*"a1 ()[]{}*&.=,@>\"'", "&&", "||", "->", "sizeof", "int", "@block(", "@thread(2)", "threadIdx.x"]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_a_condition_that_is_accepted_loses_no_name(text):
    with suppress(CudaDapError):
        assert conditions.parse_condition(text).whole.count("sizeof") == text.count("sizeof")


@pytest.mark.parametrize(
    ("text", "hits"), [("3", [3]), (">=5", [5, 6]), (" % 2 ", [2, 4, 6]), ("<2", [1]), ("!=1", [2, 3, 4, 5, 6])]
)
def test_hit_counts(text, hits):
    assert list(filter(conditions.parse_hit_condition(text), range(1, 7))) == hits


@given(st.lists(st.tuples(st.text(), st.sampled_from(["x", "p,4", "a[i] + 1"])), max_size=3))
def test_a_log_message_keeps_its_text_around_its_expressions(parts):
    parts = [(text.replace("\\", ""), expression) for text, expression in parts]
    escaped = [(text.replace("{", "{{").replace("}", "}}"), expression) for text, expression in parts]
    message = conditions.parse_log_message("".join(f"{text}{{{expression}}}" for text, expression in escaped))
    assert message.render(message.expressions) == "".join(text + expression for text, expression in parts)
