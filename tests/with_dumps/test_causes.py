"""The true cause of each kind of crash and hang, in its dump."""

import lzma
import re
import struct
from pathlib import Path

import pytest
from support.bugs import FAULTS, HANGS
from support.programs import cli, dump, dump_as_paused, mark, triage

from cuda_dap.binary.dump_sections import SectionKind, Sections
from cuda_dap.debugger.diagnosis import exceptions


def explanation(client):
    return client.request("exceptionInfo", threadId=client.thread)["description"]


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_has_its_own_cause(open_dump, name):
    FAULTS[name].check_fault(open_dump(name))


@pytest.mark.parametrize("name", HANGS)
def test_a_hang_says_what_each_group_waits_for(open_dump, name):
    HANGS[name].check_hang(open_dump(name).output("console"))


@pytest.mark.parametrize("instructions_back", [3, 10, 15, 20])
def test_an_mbarrier_is_found_from_anywhere_in_its_loop(connect, tmp_path, instructions_back):
    """A pause can catch warps anywhere in the loop, so this moves them from where the dump caught them."""
    data = bytearray(lzma.decompress(Path(dump("mbarrier_hang")).read_bytes()))
    for lanes in Sections(data).of_kind(SectionKind.LANES):
        for row in lanes.rows if len(lanes.rows) == 32 else ():
            pcs = struct.unpack_from("<2Q", data, row)
            struct.pack_into("<2Q", data, row, *(pc - 16 * instructions_back for pc in pcs))
    (tmp_path / "moved.nvcudmp").write_bytes(data)
    client = connect().launch(coreFile=str(tmp_path / "moved.nvcudmp"))
    client.stopped()
    HANGS["mbarrier_hang"].check_hang(client.output("console"))


def test_an_mbarrier_is_found_from_a_helper_that_its_loop_calls(connect, tmp_path):
    client = connect().launch(coreFile=dump_as_paused("mbarrier_hang_in_helper", tmp_path))
    client.stopped()
    HANGS["mbarrier_hang"].check_hang(client.output("console"))


@pytest.mark.parametrize(
    ("name", "kernel", "where"),
    [
        ("last_store", "scatter", mark("last_store.cu", "store")),
        ("triton_overflow", "stamp", mark("triton_overflow.py", "fault")),
    ],
)
def test_a_warp_that_has_exited_gives_its_line_and_blames_no_other(open_dump, name, kernel, where):
    client = open_dump(name)
    assert (client.thread_name, client.frame["name"]) == ("The faulting warp (exited)", kernel)
    assert (client.frame["source"]["path"], client.line) == (where.path, where.line)
    assert "No block or thread is known" in explanation(client)
    assert not re.search(r"\(\d+,\d+,\d+\)", explanation(client))
    assert "exited" in client.values("Locals")["(no variables)"]
    assert "exited" in client.refusal("evaluate", expression="threadIdx.x", frameId=client.frame["id"])
    assert kernel in client.console("info cuda kernels")
    fault = triage(dump(name))["processes"][0]["fault"]
    assert (fault["kernel"], fault["line"], fault["block"], fault["thread"]) == (kernel, where.line, None, None)


def test_an_unpacked_dump_is_repaired_in_a_copy(tmp_path):
    data = lzma.decompress(Path(dump("last_store")).read_bytes())
    (tmp_path / "plain").write_bytes(data)
    assert triage(tmp_path / "plain")["processes"][0]["fault"]["line"] == mark("last_store.cu", "store").line
    assert (tmp_path / "plain").read_bytes() == data


def test_an_assert_has_its_message_without_lines_or_memory(open_dump):
    assert "the assertion `row < 100` failed at everyday.cu:9" in explanation(open_dump("everyday_assert_light"))
    assert "the assertion `i != 70` failed" in explanation(open_dump("fault_assert"))


def test_a_sanitizers_dump_of_a_whole_warp(open_dump):
    client = open_dump("everyday_row_memcheck")
    assert (client.thread_name, client.line) == ("(33,0,0) (0,0,0) rowover", mark("everyday.cu", "row").line)
    assert "32 threads of this warp" in explanation(client)


def test_a_sanitizers_dump_does_not_guess_its_tool(open_dump):
    client = open_dump("hazard_uninit")
    assert (client.thread_name, client.line) == ("(3,0,0) (127,0,0) pairs", mark("hazards.cu", "uninit").line)
    assert "never written" in explanation(client)
    assert "Next:" not in explanation(client)


def test_an_overwritten_address_is_worked_out_again(open_dump):
    suspects = re.findall(r"Suspect: thread (\S+), where the address works out", explanation(open_dump("crash_load")))
    assert suspects == ["(11,0,0)"]


def test_too_little_dynamic_shared_memory(open_dump):
    client = open_dump("reported_dynamic")
    assert (client.thread_name, client.line) == ("(0,0,0) (128,0,0) dynamic", mark("reported.cu", "dynamic").line)
    assert "the number of bytes that the launch asks for" in explanation(client)


def test_a_forced_inline_keeps_its_frame(open_dump):
    client = open_dump("wide_copy")
    assert [(frame["name"], frame["line"]) for frame in client.stack()] == [("move<16> [inlined]", 3), ("unpack", 7)]
    assert client.values("Locals", frame=client.stack()[1])["at"] == "1"


def test_a_trap_is_called_the_programs_own_only_on_proof():
    assert "the kernel called __trap()" in cli("triage", dump("tour_trap")).stdout
    assert "or from the compiler" in cli("triage", dump("reported_atomic")).stdout  # Its source is not given here.


def test_the_same_thread_of_every_block_is_named(open_dump):
    assert open_dump("hang_small").stop["text"].endswith("still at hang.cu:16: thread 37 of every block.")
    assert triage(dump("hang_small"))["processes"][0]["groups"][0]["members"] == "thread 37 of every block"


def test_a_variable_shows_its_mbarriers_state(open_dump):
    client = open_dump("mbarrier_hang")
    owed = "phase 0, 0 of 1 arrival and 1,024 bytes still owed"
    assert owed in client.values("Locals", frame=client.stack()[1])["full"]
    assert "96 of 96 arrivals" in client.value("*barrier")
    client = open_dump("wait_barrier")
    assert "phase 1, 3 of 96 arrivals" in client.value("ready", frame=client.stack()[-1])


def test_a_cooperative_launch_has_all_its_blocks(open_dump):
    """The dump says that its grid has one block."""
    groups = open_dump("reported_grid").values("GPU", "Threads by line")
    assert "192 threads in 3 blocks, waiting at the grid's barrier" in groups.values()


def test_every_exception_of_cuda_gdb_has_a_cause_of_its_own(gdb):
    binary = max(Path(gdb).parent.glob("cuda-gdb*"), key=lambda path: path.stat().st_size).read_bytes()
    names = {name.decode() for name in re.findall(rb"CUDA_EXCEPTION_\d+\0([A-Z][a-z][\w -]+)\0", binary)}
    assert len(names) >= 10
    assert [name for name in names if not exceptions.cause_of(name)] == []
    causes = [each.cause for each in exceptions.EXCEPTIONS if "User Stack Overflow" not in each.name]
    assert len(set(causes)) == len(causes) >= 30
