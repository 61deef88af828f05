"""Whole arrays, libraries' types and release builds, in dumps."""

import pytest
from support import real_code
from support.programs import PROGRAMS, RECORDED_IN, dump, mark
from support.real_code import check


def test_a_wrong_tile_is_found_by_diff_alone(open_dump):
    real_code.check_wrong_tile(open_dump("matrices"))


def test_every_type_of_number_is_summarised(open_dump):
    real_code.check_every_type(open_dump("matrices"))


def test_shared_and_local_arrays_are_read_in_bulk_too(open_dump):
    client = open_dump("matrices")
    assert client.value("$matrix(staged, 1, 32)").endswith("(min 0, max 31, mean 15.5)")
    assert client.value("$matrix(staged, 2, 4, 16)[1][3]") == "19"
    assert client.request("cuda/array", expression="own")["values"] == [3, "-inf", 4, 1, 5, 9]
    assert client.request("cuda/array", expression="staged", start=[3, 6])["values"] == [30, 31]


def test_a_million_elements(open_dump):
    client = open_dump("library_types")
    array = client.watch("p.w@p.n")
    assert array["result"] == "{0, 1, 2, 3, 4, 5, 6, 7, …} (1 NaN at [777777], min 0, max 1048575, mean 524287.3)"
    assert client.children(array)["(first NaN)"]["evaluateName"] == "p.w[777777]"
    assert "1 NaN at [759][561]" in client.value("$matrix(p.w, 1024, 1024)")
    assert "The dump has no memory" in client.value("$diff(p.w@(1 << 24), p.w)")


def test_tensors(open_dump):
    real_code.check_tensors(open_dump("tensor_types"))


def test_inherited_members(open_dump):
    real_code.check_inherited_members(open_dump("tensor_types"))


def test_pytorchs_and_cutlasss_types(open_dump):
    real_code.check_framework_types(open_dump("framework_types"))


def test_numbas_matrices_and_scalars(open_dump):
    real_code.check_numba_matrix(open_dump("numba_matrix"))


def test_numbas_scalars_are_unknown_without_the_source_that_may_change_them(client, tmp_path):
    client.launch(coreFile=dump("numba"), cwd=str(tmp_path)).stopped()
    assert client.values("Locals")["factor"].startswith("<unknown")


def test_casts_to_cudas_types(open_dump):
    client = open_dump("library_types")
    check(client, {"((__nv_bfloat16*)p.h)[6]": "1.5", "((__half*)p.h)[1]": "1.625", "((uchar2*)p.idx)[0].x": "63 '?'"})


def test_casts_where_cuda_gdb_knows_thrusts_namespace_generic(client, build):
    """Listing `main` makes cuda-gdb read the host's symbols, as running the program does."""
    program = build("library_types.cu", "-g", "-G", "-std=c++17", "--extended-lambda")
    commands = [f"file {program}", "list main"]
    client.launch(coreFile=dump("library_types"), initCommands=commands, sourceFileMap={RECORDED_IN: str(PROGRAMS)})
    client.stopped()
    check(client, {"((float4*)row)[1].y": "113", "((float4*)p.w)[1].y": "5", "(float*)vec@2": "{100, 101}"})


def test_the_arguments_of_a_release_build(open_dump):
    real_code.check_arguments(open_dump("arguments_lineinfo"))


def test_a_kernel_without_a_mangled_name_is_typed_from_its_source(open_dump, connect, gdb, tmp_path):
    client = open_dump("arguments_plain")
    assert (client.values("Locals")["count"], client.node("Locals", "out")["type"]) == ("9", "float *")
    without_source = connect(gdb).launch(coreFile=dump("arguments_plain"), cwd=str(tmp_path))
    without_source.stopped()
    assert without_source.values("Locals")["arg1"] == "0x9"


@pytest.mark.parametrize(("name", "count"), [("tour_trap_lineinfo", "n"), ("tour_trap_noG", "arg2")])
def test_arguments_are_named_if_there_is_a_source(open_dump, name, count):
    values = open_dump(name).values("Locals")
    assert (values[count], values["(shared memory)"].partition(",")[0]) == ("256", "256 bytes")


def test_arguments_that_a_dump_lacks(open_dump):
    assert open_dump("everyday_assert_light").values("Locals")["arg0"] == "<not in this dump>"


def test_tritons_arguments(open_dump):
    values = open_dump("triton_arguments").values("Locals")
    assert [values[name] for name in ("stride", "count", "factor")] == ["2", "100", "2.5"]


def test_a_sycl_kernel_has_a_name_and_true_arguments(open_dump):
    client = open_dump("sycl_double")
    kernel = client.stack()[-1]
    assert (kernel["name"], client.thread_name) == ("main::{lambda #1}", "(8,0,0) (0,0,0) main::{lambda #1}")
    values = client.values("Locals", frame=kernel)
    assert (values["_arg_factor"], values["_arg_bad"]) == ("2", "1024")
    assert values["__SYCLKernel"].startswith("<not known")


def test_asking_for_host_threads_does_not_end_the_session(open_dump):
    client = open_dump("tour_call")
    assert "no host threads" in client.refusal("evaluate", expression="info threads", context="repl")
    assert client.value("n") == "256"


def test_a_callers_pointers_and_references_are_its_own(open_dump):
    """cuda-gdb 13 reads the innermost frame's registers for them. Two callers have the barrier as their `this`."""
    client = open_dump("wait_barrier")
    stack = client.stack()
    (poll,), waits = [
        [each for each in stack if name in each["name"][:60]] for name in ("poll_with_backoff", "barrier<…>::")
    ]
    barrier = client.values("Locals", "__f", frame=poll)["__this"]
    assert barrier.endswith("00400")
    assert [client.values("Locals", frame=frame)["this"] for frame in waits] == [barrier] * 2
    assert client.value("$lanes(this)", frame=waits[0]) == f"all {barrier} (3 exited)"


def test_a_long_function_is_never_disassembled_whole(open_dump, tmp_path):
    client = open_dump("long_kernel", {"logFile": str(tmp_path / "log")})
    pc = client.frame["instructionPointerReference"]
    listing = client.request("disassemble", memoryReference=pc, instructionOffset=-50, instructionCount=51)
    store = listing["instructions"][-1]
    assert (store["instruction"].split()[0], store["line"]) == ("ST.E", mark("long_kernel.cu", "store").line)
    assert store["location"]["path"] == str(PROGRAMS / "long_kernel.cu")
    assert "-data-disassemble" not in (tmp_path / "log").read_text()
