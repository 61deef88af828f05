"""The tree of an expression: what it calls, changes and reads."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_dap.debugger.values import syntax
from cuda_dap.debugger.values.parser import parse
from cuda_dap.debugger.values.syntax import Kind
from cuda_dap.debugger.values.watch import parse_watch
from cuda_dap.system import limits
from cuda_dap.system.errors import CudaDapError


def objects(text):
    return [part.text for part in parse(text).objects_read()]


@pytest.mark.parametrize(
    "text",
    [
        *("f()", "make<int>()", "std::get<0>(t)", "(*fp)(3)", "table[i](3)", "p->next()->x", "v.at(2) + 1"),
        *("ns::f<a::b, 3>(x)", "o.template get<1>()", "o.operator[](2)", "'file.cu'::f(1)", "$_strlen(s)"),
        *("(o.*method)(1)", "f(p[0]@4)", "(fp)(1, 2)", "(@global float*)f()"),
    ],
)
def test_calls_are_seen(text):
    assert parse(text).contains(Kind.CALL)
    assert not parse(text).assigns


@pytest.mark.parametrize(
    "text", ["x = 1", "p[i++]", "--x", "a <<= 2", "(n = 1, 2)", "c ? x : y = 2", "$R4 += 1", "{int}p = 4", "x = = 1"]
)
def test_assignments_are_seen(text):
    assert parse(text).assigns


@pytest.mark.parametrize(
    "text",
    [
        *("a == b", "a <= b", "a - -b", "sizeof(f())", "(float)(x)", "(my_type)(x)", "float(x)", "(ns::T*)(p)"),
        *("static_cast<int>(x)", "i < n && x > (y)", "a < b || c > (d)", '"f(x) = 1"', "'='", "p[0]@(n + 1)"),
        *("decltype(x)", "(__typeof__(x))-1", "{1, 2}", "{float}0x10", "'a.cu'::x", "*(@shared int*)0x400"),
        "(P){1, 2}",
    ],
)
def test_what_only_looks_like_an_effect_is_none(text):
    assert not parse(text).has_effects


@pytest.mark.parametrize(
    ("text", "read"),
    [
        ("p[i]", ["p", "i", "p[i]"]),
        ("&p[i]", ["p", "i"]),
        ("s.a.b", ["s.a.b"]),
        ("p->a.b[1]", ["p", "p->a.b", "p->a.b[1]"]),
        ("*p@4", ["p", "*p", "*p@4"]),
        ("sizeof(*p) + n", ["n"]),
        ("(T)(p)[1]", ["p", "(p)[1]"]),
        ("(T)*p", ["T", "p", "*p"]),
        ("(ns::flags) & mask", ["ns::flags", "mask"]),
        ("i < n >> 1", ["i", "n"]),
        ("p->n < d[0] >> 1", ["p", "p->n", "d", "d[0]"]),
        ("(a[i]) - b", ["a", "i", "a[i]", "b"]),
        ("(T(*)[4])&x", []),
        ("{int}p", ["p", "{int}p"]),
        ("é[0] + ü", ["é", "é[0]", "ü"]),
    ],
)
def test_the_objects_that_an_expression_reads(text, read):
    assert objects(text) == read


# Each generated expression comes with the objects that it reads, and with whether it calls.
NAMES = st.sampled_from(["a", "idx", "ns::v"]).map(lambda name: (name, {name}, False))
NUMBERS = st.sampled_from(["1", "0x1f", "2.5e-3f", "'c'", "$R4"]).map(lambda text: (text, set(), False))
FORMS = {
    **dict.fromkeys(("({})[{}]", "(*({} + {}))", "({} + {})->x"), "object"),
    **dict.fromkeys(("{} + {}", "{} < {}", "({} > {})", "{} && {}", "{} == ({})", "({}) - {}", "{} ? 1 : {}"), "value"),
    **dict.fromkeys(("(int)({}) - {}", "!{} | ~{}", "static_cast<long>({}) / {}", "(@global T*)({}) != {}"), "value"),
    **dict.fromkeys(("f({}, {})", "g<int>({}, {})", "(*$fp)({}, {})"), "call"),
}


def combine(form, left, right):
    text = form.format(left[0], right[0])
    read = left[1] | right[1]
    if FORMS[form] == "object":
        read = read | {text[1:-1] if text.startswith("(*(") and form.startswith("(*") else text}
    return text, read, left[2] or right[2] or FORMS[form] == "call"


# `>` stands in parentheses, because `a < b > (c)` can't be told from a call without knowing what `a` is.
EXPRESSIONS = st.recursive(
    NAMES | NUMBERS, lambda inner: st.builds(combine, st.sampled_from(list(FORMS)), inner, inner), max_leaves=6
)


@given(EXPRESSIONS)
def test_no_object_or_call_of_a_generated_expression_is_missed(generated):
    text, read, calls = generated
    assert set(objects(text)) >= read
    assert parse(text).contains(Kind.CALL) == calls


PIECES = [
    *"a1 ()[]{}*&.=,@<>\"'é",
    "&&",
    "||",
    "->",
    "++",
    "sizeof",
    "static_cast<",
    "int",
    "@global",
    "/*",
    "//",
    "\n",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join) | st.text())
def test_a_tree_keeps_every_character_of_any_text(text):
    assert parse(text).text == text.strip()
    assert all(part.lstrip("*(").rstrip(")") in text for part in objects(text))


def test_limits_are_named_and_a_long_sum_is_not_deep():
    assert len(parse(" + ".join(["a"] * 5000)).operands) == 5000
    with pytest.raises(CudaDapError, match=f"nested more than {limits.EXPRESSION_DEPTH} levels"):
        parse("(" * 5000 + "a" + ")" * 5000)
    with pytest.raises(CudaDapError, match="longer than 65,536 characters"):
        parse("a" * (limits.EXPRESSION_CHARACTERS + 1))


def test_built_trees_get_the_parentheses_that_they_need():
    total = parse("p + 1")
    assert syntax.member(syntax.element(total, 2), "a.b").text == "(p + 1)[2].a.b"
    assert syntax.member(syntax.dereference(total), "x", arrow=True).text == "(*(p + 1))->x"
    assert syntax.element(syntax.elements(parse("p"), 0, parse("n")), 7).text == "p[7]"


@pytest.mark.parametrize(
    ("text", "selectors", "expression", "hex", "across"),
    [
        (" a[1] , x", "", "a[1]", True, None),
        ("f(a, x)", "", "f(a, x)", False, None),
        ("@block(1,2) @frame(1) p,4", "@block(1,2) @frame(1) ", "p,4", False, None),
        ("@thread(3)$lanes(p@4),h", "@thread(3)", "p@4", True, "lanes"),
        ("$block (a +)", "", "a +", False, "block"),
    ],
)
def test_the_forms_of_a_watch(text, selectors, expression, hex, across):
    watch = parse_watch(text)
    assert (watch.selectors.text, watch.expression.text, watch.hex, watch.across) == (
        selectors,
        expression,
        hex,
        across,
    )


@pytest.mark.parametrize("text", ["$lanes(a) + 1", "$lanes(a) + (b)", "1 + $block(a)"])
def test_a_watch_across_threads_stands_alone(text):
    with pytest.raises(CudaDapError, match="stand alone"):
        parse_watch(text)


def test_the_grammar_is_loaded_only_for_more_than_a_name():
    script = """
import sys, cuda_dap.adapter.dispatch
from cuda_dap.debugger.values.parser import parse
for text in ("name", "a + b"):
    parse(text)
    print("tree_sitter" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["False", "True"]


@pytest.mark.parametrize("target", ["(int)p", "{int}p", "*(int*)p", "*p@2", "-x", "a + b", "::x"])
def test_an_assignment_binds_loosest(target):
    tree = parse(f"{target} >>= ::y = 1")
    assert (tree.kind, [operand.text for operand in tree.operands]) == (Kind.ASSIGNMENT, [target, "::y = 1"])
