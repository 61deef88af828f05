"""Values as cuda-gdb prints them, and their pattern across threads."""

from decimal import Decimal

import pytest

from cuda_dap.debugger.core import reading
from cuda_dap.debugger.core.debuggee import DumpFacts
from cuda_dap.debugger.core.reading import Cause
from cuda_dap.debugger.diagnosis.value_patterns import find_pattern, outliers
from cuda_dap.views import wording
from cuda_dap.views.patterns import describe_pattern


def samples(pairs):
    return [(position, reading.from_text(str(value))) for position, value in pairs]


def summary(pairs):
    return describe_pattern(find_pattern(samples(pairs)))


@pytest.mark.parametrize(
    ("text", "number", "shown"),
    [
        ("-12", "-12", "-12"),
        ("1.5e-07", "1.5e-7", "1.5e-07"),
        ("65 'A'", "65", "65 'A'"),
        ('0x10 "text"', "16", '0x10 "text"'),
        ("true", "1", "true"),
        ("-inf", "-inf", "-inf"),
        ("(cached) 7", "7", "7 (may be stale: cached)"),
        ("Infinity", None, "Infinity"),  # An enumerator.
        ("{x = -nan(0x400000)}", None, "{x = nan}"),
    ],
)
def test_a_value_has_its_number(text, number, shown):
    value = reading.from_text(text)
    assert (value.number, wording.describe(value)) == (number and Decimal(number), shown)


@pytest.mark.parametrize(
    ("text", "dump", "cause"),
    [
        ("<optimized out>", None, Cause.OPTIMIZED_OUT),
        ("<error reading variable: Cannot access memory at address 0x8>", None, Cause.OTHER),
        ("<error: Cannot access memory at address 0x8>", DumpFacts(True, False), Cause.HOST_MEMORY_IN_DUMP),
        ("<error: Cannot access memory at address 0x8>", DumpFacts(False, False), Cause.DUMP_WITHOUT_MEMORY),
    ],
)
def test_a_missing_value_has_its_cause(text, dump, cause):
    assert reading.from_text(text, dump).cause is cause


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([7] * 8, "all 7"),
        (range(8, 0, -1), "8..1 step -1"),
        ([0] * 30 + ["nan(0x400000)", "-nan(0x1)"], "30 x 0, 2 x nan"),
        ([0, 1, 2, 3, "inf", 5, 6, 7], "0..7, lane 4: inf"),
        ([5, 1, 9, 2, "-inf", 8, "nan"], "7 different values, min 1, max 9, 1 x nan, 1 x -inf"),
        (["0x10", "0x14", "0x18"], "0x10..0x18 step 4"),
        (["97 'a'", "98 'b'", "99 'c'"], "97..99"),
        (["false", "true", "true"], "2 x true, 1 x false"),
    ],
)
def test_summaries(values, expected):
    assert summary(enumerate(values)) == expected


def test_a_summary_implies_no_value_that_no_thread_holds():
    assert summary([(1, 5), (4, 6), (7, 7)]) == "5..7"
    assert summary([(0, 0), (1, 1), (2, 2), (9, 9)]) == "0..9 step 1 per lane"
    assert summary([(0, 0), (2, 1), (4, 2), (10, 5)]) == "0..5 step 1 per 2 lanes"


def test_outliers_are_few():
    assert [lane for lane, _ in outliers(samples(enumerate([0, 4, 8, 99, 16, 20])))] == [3]
    assert outliers(samples(enumerate([0, 0, 0, 1, 1, 1]))) == []
