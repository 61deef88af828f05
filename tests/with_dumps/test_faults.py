"""Crashes and hangs, in the editor and through `triage`."""

import json
import lzma
import sys
from pathlib import Path

import pytest
from support.programs import PROGRAMS, RECORDED_IN, cli, dump, mark, triage

FAULTS = {
    "fault_address": ("Illegal Address", mark("faults.cu", "address"), [2, 0, 0], [37, 0, 0]),
    "fault_address_light": ("Illegal Address", mark("faults.cu", "address"), [2, 0, 0], [37, 0, 0]),
    "fault_address_memcheck": ("Memory Access", mark("faults.cu", "address"), [2, 0, 0], [37, 0, 0]),
    "fault_misaligned": ("Misaligned", mark("faults.cu", "misaligned"), [0, 0, 0], [9, 0, 0]),
    "fault_shared": ("Out of range", mark("faults.cu", "shared"), [0, 0, 0], [40, 0, 0]),
    "fault_assert": ("Assert", mark("faults.cu", "assert"), [1, 0, 0], [6, 0, 0]),
    "tour_trap": ("Trap", mark("tour.cu", "trap"), [0, 1, 0], [5, 0, 0]),
    "tour_trap_lineinfo": ("Trap", mark("tour.cu", "trap"), [0, 1, 0], [5, 0, 0]),
    "crash_all": ("Illegal Address", mark("crashes.cu", "all"), [0, 0, 0], [0, 0, 0]),
    "crash_load_optimised": ("Illegal Address", mark("crashes.cu", "load"), [1, 0, 0], [11, 0, 0]),
    "crash_chase_memcheck": ("Memory Access", mark("crashes.cu", "chase"), [0, 0, 0], [11, 0, 0]),
    # These loads overwrite their own address, so no thread may be named.
    "crash_load": ("Illegal Address", mark("crashes.cu", "load"), [1, 0, 0], None),
    "crash_chase": ("Address Space", mark("crashes.cu", "chase"), [0, 0, 0], None),
    "crash_chase_optimised": ("Illegal Address", mark("crashes.cu", "chase"), [0, 0, 0], None),
}


def spelled(coordinates):
    return "({},{},{})".format(*coordinates)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_stops_on_its_line_in_its_thread(open_dump, name):
    kind, where, block, thread = FAULTS[name]
    client = open_dump(name)
    assert client.stop["reason"] == "exception"
    assert kind in client.stop["description"].replace("-", " ")
    assert (client.frame["source"]["path"], client.line) == (where.path, where.line)
    explanation = client.request("exceptionInfo", threadId=client.thread)["description"]
    if thread:
        assert client.thread_name.startswith(f"{spelled(block)} {spelled(thread)}")
        assert f"block {spelled(block)} thread {spelled(thread)}" in explanation
    else:
        assert "Only the warp is known" in explanation
        assert "memcheck" in explanation
        assert "thread" not in explanation.splitlines()[0]


def test_triage_gives_the_same_findings():
    processes = {process["source"]: process for process in triage(*map(dump, FAULTS))["processes"]}
    for name, (kind, where, block, thread) in FAULTS.items():
        fault = processes[dump(name)]["fault"]
        assert kind in fault["name"].replace("-", " ")
        assert (Path(fault["file"]).name, fault["line"]) == (Path(where.path).name, where.line)
        assert (fault["block"], fault["thread"]) == (block, thread)
        assert thread or fault["address"] is None
    for name in ("fault_address", "fault_address_light", "fault_address_memcheck"):
        assert (processes[dump(name)]["fault"]["address"], processes[dump(name)]["fault"]["size"]) == (0xDEAD0000, 4)
    assert [suspect["thread"] for suspect in processes[dump("crash_chase")]["fault"]["suspects"]] == [[11, 0, 0]]


@pytest.mark.parametrize(
    ("name", "variable", "value"),
    [("fault_address", "i", "165"), ("fault_shared", "slot", "262144"), ("tour_trap", "weight", "266")],
)
def test_the_faulting_threads_values(open_dump, name, variable, value):
    assert open_dump(name).values("Locals")[variable] == value


def test_registers_that_the_assert_handler_overwrote_are_not_shown(open_dump):
    client = open_dump("fault_assert")  # cuda-gdb says that `i` is 0. It was 70.
    assert client.values("Locals")["i"].startswith("<lost")
    assert client.values("Warp")["i"].startswith("<lost")
    assert "lost" in client.refusal("evaluate", expression="i + 1", frameId=client.frame["id"])
    assert "lost" in client.refusal("evaluate", expression="@thread(6) i", frameId=client.frame["id"])
    for command in ("info locals", "bt full", "display i", 'printf "%d", i'):
        assert "Don't trust `i` above. It is lost" in client.console(command)
    assert "trust" not in client.console("info cuda kernels") + client.console("whatis i")


def test_inlined_calls_are_frames(open_dump):
    client = open_dump("tour_trap_lineinfo")
    assert [(frame["name"], frame["line"]) for frame in client.stack()] == [("weigh [inlined]", 17), ("tour", 30)]
    chain = [(frame["name"], frame["line"]) for frame in open_dump("crash_inlined_optimised").stack()]
    assert [line for _, line in chain] == [mark("crashes.cu", label).line for label in ("put", "scatter", "inlined")]
    assert [name for name, _ in chain] == ["put [inlined]", "scatter [inlined]", "inlined"]


def test_without_lines_there_are_registers_and_sass(open_dump):
    client = open_dump("tour_trap_noG")
    assert "source" not in client.frame
    listing = client.request(
        "disassemble", memoryReference=client.frame["instructionPointerReference"], instructionCount=1
    )
    assert listing["instructions"][0]["instruction"].startswith("BPT.TRAP")
    fault = triage(dump("tour_trap_noG"))["processes"][0]["fault"]
    assert (fault["kernel"], fault["line"], fault["thread"], fault["registers"]["R16"]) == (
        "tour",
        None,
        [5, 0, 0],
        "0x85",
    )


def test_a_hang_shows_who_waits_for_whom(open_dump):
    client = open_dump("hang_small")
    assert (client.thread_name, client.line) == ("(0,0,0) (37,0,0) hang", mark("hang.cu", "spin").line)
    assert client.stop["text"].startswith("254 threads wait at the barrier at hang.cu:18 for 2 threads, one per block")
    assert list(client.values("GPU", "Threads by line").items()) == [
        ("hang.cu:16", "2 threads (1 in each of 2 blocks)"),
        ("hang.cu:18", "254 threads in 2 blocks, waiting at a barrier"),
    ]
    others = [client.stack(thread)[0] for thread in client.threads() if thread != client.thread]
    assert {(frame["name"], frame["line"]) for frame in others} == {("hang (waiting at a barrier)", 18)}


@pytest.mark.parametrize("name", ["twins", "twins_optimised"])
def test_two_hung_kernels(name):
    groups = triage(dump(name))["processes"][0]["groups"]
    producer = [(g["count"], g["barrier"], g["thread"]) for g in groups if g["kernel"] == "producer"]
    assert producer == [(1, False, [3, 0, 0]), (63, True, [0, 0, 0])]
    assert {group["line"] for group in groups if group["barrier"]} == {mark("twins.cu", "barrier").line}
    assert sum(group["count"] for group in groups if group["kernel"] == "consumer") == 128


def test_a_dump_made_at_a_breakpoint_has_no_fault():
    (process,) = triage(dump("tour_call"))["processes"]
    assert process["fault"] is None
    assert [(group["line"], group["count"], group["barrier"]) for group in process["groups"]] == [(30, 256, False)]


def test_the_text_report_shows_the_source():
    text = cli("triage", "--source-map", f"{RECORDED_IN}={PROGRAMS}", dump("fault_address")).stdout
    assert "=>     9      *target = i;" in text
    assert "block (2,0,0) thread (37,0,0)" in text
    assert "write of 4 bytes at address 0xdead0000" in text


def broken_dumps():
    packed = Path(dump("fault_address_light")).read_bytes()
    plain = lzma.decompress(packed)
    return {
        "is empty": b"",
        "is truncated: it has": plain[: len(plain) // 2],
        "and needs at least": plain[:-1],
        "compressed stream ends early": packed[:-100],
        "is corrupt": packed[:100] + bytes(200) + packed[300:],
        "not an ELF file": b"hello",
        "an executable": Path(sys.executable).read_bytes(),
        "a CPU core file": plain[:18] + b"\x3e\0" + plain[20:],
    }


def test_bad_files_say_what_they_are_and_spoil_nothing(tmp_path, connect):
    paths = {}
    for number, (complaint, data) in enumerate(broken_dumps().items()):
        paths[complaint] = tmp_path / f"{number}.nvcudmp"
        paths[complaint].write_bytes(data)
    done = cli("triage", "--json", *paths.values(), tmp_path / "absent", dump("hang_small"))
    processes = {process["source"]: process for process in json.loads(done.stdout)["processes"]}
    assert done.returncode == 1
    for complaint, path in paths.items():
        assert complaint in processes[str(path)]["error"]
    assert "No such file" in done.stderr
    assert processes[dump("hang_small")]["groups"]
    assert "truncated" in connect().refusal("launch", coreFile=str(paths["and needs at least"]))
