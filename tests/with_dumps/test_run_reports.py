"""What `cuda-dap run` says of a stop on the GPU. A dump takes the place of the program."""

import json

from support.programs import PROGRAMS, RECORDED_IN, cli, dump, dump_as_paused, mark


def explain(name, *options):
    return explain_file(dump(name), *options)


def explain_file(path, *options):
    folders = json.dumps({RECORDED_IN: str(PROGRAMS)})
    return cli("run", "--set", f"coreFile={path}", "--set", f"sourceFileMap={folders}", *options, "--", "true")


def test_a_fault_has_its_source_thread_locals_and_lanes(tmp_path):
    done = explain("fault_address", "--json", tmp_path / "report.json")
    assert (done.returncode, done.stderr.count("Illegal Address")) == (86, 1)
    process = json.loads((tmp_path / "report.json").read_text())["processes"][0]
    stop, fault = process["run"]["stop"], process["fault"]
    assert (stop["line"], stop["locals"]) == (fault["line"], fault["locals"])
    assert any(", lane " in value or "1 x " in value for value in stop["lanes"].values())
    assert stop["next"] is None  # A dump's program may not be here to run again.
    assert done.stderr.removeprefix("cuda-dap: ").splitlines()[-3] in cli("triage", tmp_path / "report.json").stdout


def test_advice_is_given_as_options():
    text = explain("last_store").stderr
    assert f"=>  {mark('last_store.cu', 'store').line:4}" in text
    assert ('"checks"' in text, "Run with `--check memory`" in text) == (False, True)


def test_a_hang_says_who_waits_for_whom():
    text = explain("hang_small").stderr
    assert ("thread 37 of every block" in text, "Stack of block (0,0,0) thread (37,0,0)" in text) == (True, True)


def test_a_hang_shows_the_loop_and_not_the_helper_that_it_happens_to_be_in(tmp_path):
    text = explain_file(dump_as_paused("mbarrier_hang_in_helper", tmp_path)).stderr
    assert f"=>  {mark('mbarrier.cu', 'poll').line:4}" in text
    assert ("done = 0" in text, "in_shared at mbarrier.cu:5" in text) == (True, True)


def test_a_breakpoint_in_a_helper_shows_the_helper():
    assert "=>     5  __device__ __forceinline__ unsigned in_shared" in explain("mbarrier_hang_in_helper").stderr


def test_a_kernel_without_lines_shows_its_instructions():
    assert "BPT.TRAP" in next(line for line in explain("tour_trap_noG").stderr.splitlines() if line.startswith("=>"))
