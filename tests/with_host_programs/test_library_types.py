"""The standard library's containers without pretty printers, and libraries' small floats."""

import math

import ml_dtypes
import numpy
import pytest
from support.programs import mark


def stop_at_end(client, build):
    client.launch(mark("containers.cpp", "end"), program=build("containers.cpp", "-g", "-std=c++20")).stopped()
    return client


@pytest.fixture
def stopped(client, build):
    return stop_at_end(client, build)


@pytest.fixture
def without_printers(connect, default_gdb, build):
    """The cuda-gdb that `install-debugger` fetches has no Python."""
    client = stop_at_end(connect(default_gdb), build)
    if client.response(client.send("evaluate", expression="-exec python pass"))["success"]:
        pytest.skip("this cuda-gdb has Python")
    return client


def test_containers_read_well(without_printers):
    client = without_printers
    values = client.values("Locals")
    expected = {
        "ages": 'size 2 {["al"] = 1, ["bo"] = 2}',
        "nobody": "size 0 {}",
        "primes": "size 4 {2, 3, 5, 7}",
        "halves": "size 1 {[3] = 1.5}",
        "path": "size 2 {{x = 1, y = 2}, {x = 3, y = 4}}",
        "aligned": "size 1 {{value = 2.5}}",
        "some": "{x = 5, y = 6}",
        "none": "nullopt",
        "empty": "0x0",
        "window": "float32[3] {10, 11, 12}",
        "mine": "{x = 2.5}",
        "tensor": "{rank = 3}",
    }
    assert {name: values[name] for name in expected} == expected
    assert client.values("Locals", "many", "[200..299]", "[598]") == {"x": "299", "y": "-299"}
    assert list(client.values("Locals", "repeated").values())[-2:] == ["97 'a'", "98 'b'"]
    assert client.values("Locals", "words")["[0]"].endswith('"one"')
    assert client.values("Locals", "unique") == {"x": "7", "y": "8"}
    assert client.values("Locals", "some", "value") == {"x": "5", "y": "6"}


def test_operators_work_in_hovers(without_printers):
    client = without_printers
    expected = {"unique->y": "8", "several[2]": "9", "*shared": "42", "nested[1][0]": "3", "several@3": "{0, 0, 9}"}
    assert {text: client.value(text, "hover") for text in expected} == expected
    assert client.value("window[3]").endswith("(index 3 is outside `window`, whose size is 3)")


def test_a_maps_value_can_be_set(without_printers):
    client = without_printers
    assert client.assign(client.node("Locals", "ages"), '["bo"]', "20") == "20"
    assert client.value("ages") == 'size 2 {["al"] = 1, ["bo"] = 20}'


def test_a_damaged_container_is_shown_raw(without_printers):
    client = without_printers
    client.console("set var primes._M_t._M_impl._M_header._M_parent = 8")
    assert client.value("primes").startswith("{_M_t = ")


@pytest.mark.parametrize(
    ("array", "dtype", "step"),
    [
        ("e4", ml_dtypes.float8_e4m3fn, 18),
        ("own_e4", ml_dtypes.float8_e4m3fn, 12),
        ("e5", ml_dtypes.float8_e5m2, 31),
        ("brains", ml_dtypes.bfloat16, 0x1FE0),
        ("shorts", numpy.float16, 0x1F00),
    ],
)
def test_small_floats_are_numbers_when_shown_and_in_arithmetic(stopped, array, dtype, step):
    """Each step leads to the largest number or to infinity, among others."""
    count = 1 << 8 * numpy.dtype(dtype).itemsize
    truth = numpy.arange(count, dtype=f"u{numpy.dtype(dtype).itemsize}").view(dtype)
    for bits in [1, count // 2 - 1, *range(0, count, step)]:
        wanted = pytest.approx(float(truth[bits]), rel=0.005, abs=0, nan_ok=True)
        assert (float(stopped.value(f"{array}[{bits}]")), float(stopped.value(f"{array}[{bits}] * 1"))) == (wanted,) * 2
    assert stopped.value(f"isnan({array}[{count - 1}])") == str(math.isnan(truth[-1])).lower()


def test_small_floats_inside_other_values(stopped):
    assert stopped.value("layer") == "{weight = 1.5, scale = 448, count = 7}"
    assert stopped.values("Locals")["largest"] == "448"  # cuda-gdb takes it for a NaN.
    assert stopped.value("own_e4[120]@8") == "{256, 288, 320, 352, 384, 416, 448, nan}"
    assert stopped.console("p largest").endswith("= 448")


def test_casts_to_cudas_types_that_the_program_lacks(stopped):
    assert stopped.value("((__half*)shorts)[0x3e00]") == "1.5"
    assert stopped.value("((float4*)data)[3]") == "{x = 12, y = 13, z = 14, w = 15}"
    assert stopped.value("reinterpret_cast<nv_bfloat162*>(brains)[0x1fe0].x") == "1.5"
