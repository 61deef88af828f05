"""Arrays of any size in a host program: their summaries, `$diff`, `save-array` and `cuda/array`."""

import numpy
import pytest
from support.programs import mark

COUNT = 20 << 20


@pytest.fixture
def start(connect, default_gdb, build, tmp_path):
    def run(**capabilities):
        client = connect(default_gdb, **capabilities)
        program = build("containers.cpp", "-g", "-std=c++20")
        client.launch(mark("containers.cpp", "end"), program=program, cwd=str(tmp_path)).stopped()
        return client

    return run


def test_a_large_array_is_summarised_on_request(start):
    client = start(supportsVariablePaging=True)
    array = client.watch("data@count")
    assert (array["indexedVariables"], array["namedVariables"]) == (COUNT, 1)
    assert "min" not in array["result"]
    summary = client.children(client.children(array, filter="named")["(summary)"])
    figures = {name: summary[name]["value"] for name in ("min", "max", "NaNs", "infinities", "(first inf)")}
    assert figures == {"min": "0", "max": "999", "NaNs": "2", "infinities": "1", "(first inf)": "at [5]"}
    expected = numpy.delete(numpy.arange(COUNT) % 1000, [5, 3000001, COUNT - 1]).mean()
    assert float(summary["mean"]["value"]) == pytest.approx(expected)
    assert client.value(summary["(first NaN)"]["evaluateName"]) == "nan"
    assert client.values(summary["(first NaN)"])["[3000002]"] == "2"
    assert client.values(array, filter="indexed", start=COUNT - 2) == {f"[{COUNT - 2}]": "518", f"[{COUNT - 1}]": "nan"}


def test_a_page_may_be_larger_than_cuda_gdbs_limit_for_a_value(start):
    client = start(supportsVariablePaging=True)
    page = client.values(client.watch("(long*)points@20000"), filter="indexed", start=10000, count=10000)
    assert (len(page), page["[19999]"]) == (10000, str(1 + (2 << 32)))


def test_extreme_numbers_stay_exact(start):
    client = start()
    assert "max 9223372036854775807" in client.value("big")
    assert client.value("huge").endswith("mean 1e+308)")
    assert client.value("$diff(big, other)").startswith("1 of 9 elements differs")


def test_reading_shows_progress_and_can_be_cancelled(start):
    client = start(supportsProgressReporting=True)
    endless = "$matrix(data, 1 << 20, 1000, 0)"
    for by_progress in (True, False):
        seq = client.send("evaluate", expression=f"$diff({endless}, {endless})", frameId=client.frame["id"])
        progress = client.event("progressStart")
        assert progress["cancellable"]
        client.request("cancel", **{"progressId": progress["progressId"]} if by_progress else {"requestId": seq})
        assert client.response(seq)["message"] == "cancelled"
        client.event("progressEnd")
    assert client.value("data[7]") == "7"


def test_an_array_that_runs_off_its_memory_says_how_far_it_was_read(start):
    client = start()
    body = client.request("cuda/array", expression="(char*)big@(1 << 22)")
    assert 0 < body["statistics"]["count"] < 1 << 22
    assert "no memory to read" in body["statistics"]["unreadable"]
    assert "can't be read" in client.value("(int*)big@(1 << 20)")


def test_a_saved_array_is_numpys_own(start, tmp_path):
    client = start()
    assert "3 x 4 float32" in client.console('save-array $matrix(data + 100, 3, 4, 10) "a b.npy"')
    assert numpy.load(tmp_path / "a b.npy").tolist() == [[100 + 10 * row + k for k in range(4)] for row in range(3)]
    assert "no bfloat16" in client.console("save-array brains brains.npy")
    assert numpy.load(tmp_path / "brains.npy")[0x3FC0] == 1.5
    assert client.value('$diff(brains, "brains.npy")') == "none of 65,536 elements differs"


def test_saving_never_loses_a_file_or_leaves_half_of_one(start, tmp_path):
    client = start()
    (tmp_path / "old.npy").write_text("precious")
    for command, words in {
        "save-array big old.npy": "exists already",
        "save-array (int*)big@(1 << 20) cut.npy": "Nothing was saved",
        "save-array big absent/big.npy": "No such file or directory",
        "save-array big": "save-array EXPR FILE.npy",
        "save-array data data.npy": "`data@N`",
        "save-array points@4 points.npy": "no array of numbers",
    }.items():
        assert words in client.refusal("evaluate", expression=command, context="repl")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old.npy": "precious"}


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<f2", "<i8", "<u2"])
def test_a_file_in_any_type_and_order_compares_alike(start, tmp_path, dtype):
    expected = numpy.asfortranarray(numpy.arange(100, 200).reshape(10, 10).astype(dtype))
    expected[2:4, 5:8] += 1
    expected[3, 6] += 4
    numpy.save(tmp_path / "expected.npy", expected)
    client = start()
    found = "6 of 100 elements differ; rows 2..3; columns 5..7; first [2][5]: 125 against 126; "
    for first in ("$matrix(data + 100, 10, 10)", "data[100]@100", "data + 100"):
        assert client.value(f'$diff({first}, "expected.npy")') == found + "worst [3][6]: 136 against 141, off by 5"
    assert client.value('$diff(data + 100, "expected.npy", 1)').startswith("1 of 100 elements differs by more than 1;")


def test_a_nan_on_one_side_is_the_worst_difference(start):
    text = start().value("$diff(data@4000000, data + 1000, 1e30)")
    assert text.startswith("3 of 4,000,000 elements differ")
    assert text.endswith("first [5]: -inf against 5; worst [2999001]: 1 against nan")


def test_bad_comparisons_name_their_cause(start, tmp_path):
    (tmp_path / "text.npy").write_text("1, 2, 3")
    numpy.savez(tmp_path / "zipped.npz", a=[1])
    numpy.save(tmp_path / "complex.npy", [1j])
    numpy.save(tmp_path / "objects.npy", numpy.array([None]))
    client = start()
    for arguments, words in {
        "big": "Write `$diff(A, B)`",
        "data, data": "has no length",
        "big, data@8": "different shapes: 9 and 8",
        "$matrix(data, 2, 3), $matrix(data, 3, 2)": "2 x 3 and 3 x 2",
        "big, other, -1": "0 or more",
        'big, "absent.npy"': "There is no file",
        'big, "text.npy"': ".npy format",
        'big, "zipped.npz"': ".npy format",
        'big, "objects.npy"': ".npy format",
        'big, "complex.npy"': "complex128",
        "big, {1, 2}": "not an array in the program",
        "big, absent": 'No symbol "absent"',
        "$matrix(data, 0, 3), data": "A matrix has 1 to",
        "data++@4, data": "only reading",
    }.items():
        assert words in client.refusal("evaluate", expression=f"$diff({arguments})")


def test_the_request_gives_a_window(start):
    client = start()
    body = client.request(
        "cuda/array", expression="$matrix(data, 4096, 1000)", start=[0, 3], count=[2, 3], step=[3000, 1]
    )
    assert (body["type"], body["shape"], body["values"]) == ("float32", [4096, 1000], [3, 4, "-inf", 3, 4, 5])
    statistics = body["statistics"]
    assert (statistics["nanCount"], statistics["firstNan"], statistics["maximum"]) == (1, [3000, 1], 999)
    edge = client.request("cuda/array", expression="big", start=[0], count=[50], statistics=False)
    assert (edge["count"], edge["values"][0], "statistics" in edge) == ([9], 2**63 - 1, False)
    assert client.request("cuda/array", expression="$diff(big, other)")["values"][:2] == [1, 0]
    assert "at most 262,144" in client.refusal("cuda/array", expression="data@count", count=[1 << 20])
    assert "one number for each axis" in client.refusal("cuda/array", expression="big", start=[0, 0])


def test_an_array_inside_an_expression_is_made_of_elements_too(start):
    client = start()
    assert [client.value(text) for text in ("(data@20)[3]", "data@2@2")] == ["3", "{{0, 1}, {2, 3}}"]
    assert "Give it one, as in `(float*)" in client.refusal("evaluate", expression="(void*)data@4")


def test_a_vector_behind_an_alias(start):
    client = start()
    assert [client.value(text, "hover") for text in ("aliased[2]", "aliased@2")] == ["3", "{1, 2}"]
    assert client.value("$matrix(aliased, 2, 2)") == "float32[2, 2] {{1, 2}, …} (1 NaN at [1][1], min 1, max 3, mean 2)"


def test_what_lies_past_a_known_end_is_never_taken_for_elements(start):
    client = start()
    for text in ("aliased@16", "$matrix(aliased, 4, 4)", "window@16", "$matrix(big, 4, 4)"):
        assert "(index 15 is outside" in client.value(text)
        assert "min" not in client.value(text)
        assert "Index 15 is outside" in client.refusal("cuda/array", expression=text)
