"""Whole arrays, libraries' types, release builds and long inlined calls, on a live GPU."""

import importlib.util

import numpy
import pytest
from support import real_code
from support.programs import BUILDS, mark, python_program
from support.real_code import check

pytestmark = pytest.mark.gpu


def with_frameworks(build, name):
    found = [importlib.util.find_spec(package) for package in ("torch", "cutlass_library")]
    if not all(found):
        pytest.skip("needs torch and nvidia-cutlass")
    torch, cutlass = (spec.submodule_search_locations[0] for spec in found)
    return build(name, "-g", "-G", "-w", "-std=c++17", f"-I{torch}/include", f"-I{cutlass}/source/include")


def test_arrays_from_a_host_frame_and_from_the_kernel(client, build, tmp_path):
    points = mark("matrices.cu", "host"), mark("matrices.cu", "device")
    client.launch(*points, program=build("matrices.cu"), cwd=str(tmp_path)).stopped()
    assert client.value("$diff(on_host@49152, reference)") == "none of 49,152 elements differs"
    client.console("save-array $matrix(reference, 256, 192) reference.npy")
    assert numpy.load(tmp_path / "reference.npy").min() > 0
    real_code.check_wrong_tile(client)
    real_code.check_every_type(client)
    client.resume()
    real_code.check_wrong_tile(client)
    real_code.check_every_type(client)
    assert "rows 144..159" in client.value('$diff(c, "reference.npy")')
    assert client.value("$matrix(staged, 1, 32)").endswith("(min 0, max 31, mean 15.5)")


def test_tensors(client, build):
    points = mark("tensor_types.cu", "host"), mark("tensor_types.cu", "tensors")
    client.launch(*points, program=with_frameworks(build, "tensor_types.cu")).stopped()
    check(client, {"cube[1][2][3]": "102", "wrapped[5]": "5", "brain[6]": "1.5"})
    client.resume()
    real_code.check_tensors(client)
    real_code.check_inherited_members(client)


def test_casts_in_a_program_that_uses_thrust(client, build):
    program = build("library_types.cu", "-g", "-G", "-std=c++17", "--extended-lambda")
    client.launch(mark("library_types.cu", "host"), mark("library_types.cu", "types"), program=program).stopped()
    check(client, {"((__half*)p.h)[1]": "1.625", "dp[7]": "7", "managed[9]": "9"})
    assert "1 NaN at [777777]" in client.value("p.w@p.n")
    assert "max 1023" in client.value("managed@1024")
    client.resume()
    check(client, {"((float4*)row)[1]": "{x = 112, y = 113, z = 114, w = 115}", "((__nv_bfloat16*)p.h)[6]": "1.5"})
    assert "(min 108, max 147" in client.value("row@40")


def test_a_release_build(client, build):
    client.launch(mark("arguments.cu", "callee"), program=build("arguments.cu", *BUILDS["lineinfo"])).stopped()
    real_code.check_arguments(client)
    assert client.values("Locals")["mode"] == "Mode::fast"  # The host's symbols have its type.


def test_device_output_is_shown_at_a_stop(client, build):
    client.launch(mark("arguments.cu", "use"), program=build("arguments.cu")).stopped()
    if not client.response(client.send("evaluate", expression="-exec show cuda printf_flushing"))["success"]:
        pytest.skip("this cuda-gdb can't flush a kernel's output")
    client.wait_for_output("count is -5")


def test_numba(client):
    client.launch(mark("numba_matrix.py", "store"), **python_program("numba_matrix.py", "numba")).stopped()
    real_code.check_numba_matrix(client)


def test_tritons_arguments_when_it_leaves_one_out(client):
    config = python_program("triton_arguments.py", "triton")
    client.launch(mark("triton_arguments.py", "store"), args=["one"], **config).stopped()
    values = client.values("Locals")
    assert (values["count"], values["factor"], "stride" in values) == ("100", "2.5", False)
    assert client.value("x_ptr@256").startswith("{0, 1, 2, 3, 4, 5, 6, 7, …} (min 0, max 255, mean 127.5)")


@pytest.mark.alone
def test_a_step_over_a_long_inlined_call_keeps_its_thread_in_a_large_grid(client, build):
    client.launch(mark("inlined_calls.cu", "reduce"), program=build("inlined_calls.cu"), args=["4096"]).stopped()
    first = int(client.value("threadIdx.x"))  # Either warp may arrive first, and the other may not be there yet.
    client.focus(f"cuda thread {first + 5}")
    thread = client.thread
    assert client.resume("next")["reason"] == "step"
    assert (client.thread, client.line) == (thread, mark("inlined_calls.cu", "twice").line)
    assert client.value("sum") == str(sum(range(first, first + 32)))


def test_a_page_that_the_driver_hides_never_reads_as_zeros(client, build):
    client.launch(mark("tail.cu", "device"), program=build("tail.cu")).stopped()
    assert client.value("data[1249279]") == "1249279"
    assert "hides from debuggers" in client.refusal("evaluate", expression="data[1249999]")
    assert "in the first 1,249,280 of 1,250,000: min 0, max 1249279" in client.value("data@count")
