"""compute-sanitizer's checks. Its runs are recorded, and the real cuda-gdb opens its dumps."""

import pytest
from support.programs import mark

OPTIMISED = ("-O3", "-lineinfo", "-arch=native")


def explanation(client):
    return client.request("exceptionInfo", threadId=client.thread)["description"]


def lines_by_thread(client):
    return {name: client.stack(id)[0]["line"] for id, name in client.threads().items()}


def test_memcheck_stops_in_the_thread_that_reads_out_of_bounds(recorded):
    with recorded("crashes.cu", sanitizer=True) as client:
        assert client.launch(args=["chase"], memcheck=True).stopped()["reason"] == "exception"
        assert (client.thread_name, client.line) == ("(0,0,0) (11,0,0) chase", mark("crashes.cu", "chase").line)
        assert "Invalid __global__ read of size 8 bytes is out of bounds" in explanation(client)
        assert "can't be stepped" in client.refusal("next", threadId=client.thread)


def test_a_clean_run_says_what_each_tool_cannot_see(recorded):
    with recorded("hazards.cu", sanitizer=True) as client:
        assert client.launch(checks=["memory", "race", "uninitialized", "sync", "leaks"]).finish() == 0
        console = client.output("console")
        assert console.count("ERROR SUMMARY: 0 errors") == 3
        for tool in ("memcheck", "racecheck", "initcheck", "synccheck"):
            assert f"{tool} can't see" in console
        assert not client.events("stopped")


def test_padding_catches_a_write_into_the_next_buffer(recorded):
    with recorded("neighbour.cu", sanitizer=True) as client:
        client.launch(checks=["memory"]).stopped()
        assert (client.thread_name, client.line) == ("(1,0,0) (0,0,0) fill", mark("neighbour.cu", "store").line)
        assert client.value("i") == "128"
        assert "is 1 bytes after the nearest allocation" in explanation(client)
        assert lines_by_thread(client)["Host: launch"] == mark("neighbour.cu", "launch").line
        assert client.finish() == 0
        assert len(client.events("stopped")) == 1


def test_the_users_arguments_replace_ours(recorded):
    with recorded("neighbour.cu", sanitizer=True) as client:
        assert client.launch(checks=["memory"], sanitizerArgs=["--padding", 0]).finish() == 0
        assert "ERROR SUMMARY: 0 errors" in client.output("console")


def test_a_whole_warp_overruns(recorded):
    with recorded("everyday.cu", sanitizer=True) as client:
        client.launch(args=["row", 1056], checks=["memory"]).stopped()
        assert (client.thread_name, client.line) == ("(33,0,0) (0,0,0) rowover", mark("everyday.cu", "row").line)
        assert "is out of bounds" in explanation(client)
        assert "32 threads of this warp" in explanation(client)


@pytest.mark.parametrize(
    ("check", "kind"), [("memory", "Invalid Memory Access"), ("uninitialized", "Uninitialized Read")]
)
def test_continue_goes_to_the_next_finding(recorded, check, kind):
    with recorded("several.cu", sanitizer=True) as client:
        assert client.launch(args=[check], checks=[check]).stopped()["description"] == kind
        assert [frame["line"] for frame in client.stack()] == [mark("several.cu", m).line for m in ("helper", "first")]
        assert client.value("i") == "63"
        assert check == "memory" or "Check the index" not in explanation(client)
        assert client.resume()["description"] == kind
        assert lines_by_thread(client) == {
            "(0,0,0) (32,0,0) second": mark("several.cu", "second").line,
            "Host: launch": mark("several.cu", "launch-second").line,
        }
        assert "has 32 records of this site" in explanation(client)
        assert "without variables" in client.values("Locals")["(no variables)"]
        assert "without variables" in client.refusal("evaluate", expression="in", frameId=client.frame["id"])
        client.console("continue")
        assert client.event("exited")["exitCode"] == 0


def test_a_race_is_one_finding_with_both_accesses(recorded):
    with recorded("hazards.cu", sanitizer=True) as client:
        assert client.launch(args=["race"], checks=["race"]).stopped()["description"] == "Race"
        lines = {name.partition(": ")[2].partition(" ")[0]: line for name, line in lines_by_thread(client).items()}
        write, read = (mark("hazards.cu", f"race-{access}").line for access in ("write", "read"))
        assert lines == {"write": write, "read": read, "launch": 41}
        assert "has 2,049 records of this site" in explanation(client)
        assert client.finish() == 0
        assert len(client.events("stopped")) == 1


def test_races_beyond_the_limit_of_records_are_still_found(recorded):
    with recorded("several.cu", sanitizer=True, flags=OPTIMISED) as client:
        client.launch(args=["race"], checks=["race"], sanitizerArgs="--print-limit 10").stopped()
        sites = [set(lines_by_thread(client).values()) - {33}]
        client.resume()
        sites.append(set(lines_by_thread(client).values()) - {33})
        lines = {label: mark("several.cu", label).line for label in ("both-write", "write", "read")}
        assert sorted(sites, key=len) == [{lines["both-write"]}, {lines["write"], lines["read"]}]
        assert client.finish() == 0


def test_a_bad_mask_opens_on_the_users_line(recorded):
    with recorded("hazards.cu", sanitizer=True) as client:
        assert client.launch(args=["sync"], checks=["sync"]).stopped()["description"] == "Synchronization Error"
        assert (client.frame["name"], client.line) == ("vote", mark("hazards.cu", "sync").line)
        assert "Barrier error: invalid arguments" in explanation(client)


def test_a_leak_opens_on_its_allocation(recorded):
    with recorded("hazards.cu", sanitizer=True) as client:
        assert client.launch(args=["leak"], checks=["leaks"]).stopped()["description"] == "Memory Leak"
        assert (client.thread_name, client.line) == ("Host: allocation", mark("hazards.cu", "allocation").line)
        assert "2,048 bytes in 1 allocation" in explanation(client)


def test_findings_on_the_host_by_one_tool_after_the_other(recorded):
    """Padding would let the copy that is too long succeed."""
    with recorded("several.cu", sanitizer=True) as client:
        client.launch(args=["api"], checks=["uninitialized", "memory"], sanitizerArgs="--padding 0")
        assert client.stopped()["description"] == "CUDA API error"
        assert client.line == mark("several.cu", "copy-too-much").line
        assert client.resume()["description"] == "Uninitialized Read"
        assert client.line == mark("several.cu", "copy-unset").line


def test_a_read_past_a_shared_array(recorded):
    with recorded("reported.cu", sanitizer=True) as client:
        client.launch(args=["reduce"], checks=["memory"]).stopped()
        assert (client.thread_name, client.line) == ("(0,0,0) (8,0,0) reduce", mark("reported.cu", "reduce").line)
        assert "Invalid __shared__ read" in explanation(client)
