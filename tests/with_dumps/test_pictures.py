"""What a client needs to draw the GPU and arrays, and to find a dump's source."""

import shutil

from support.programs import PROGRAMS, dump, mark


def test_a_hang_is_led_by_its_finding(open_dump):
    grid = open_dump("hang_small").request("cuda/grid", details=True)
    spin, finding = mark("hang.cu", "spin").line, grid["finding"]
    assert finding["title"] == f"Thread 37 of every block is still at hang.cu:{spin}, while others wait."
    assert (finding["focus"]["thread"], finding["culprits"], finding["isError"]) == ([37, 0, 0], [], False)
    assert [block["rarest"] for block in grid["blocks"]] == [[37, 0, 0]] * 2
    assert [line["thread"] for line in grid["lines"]] == [[37, 0, 0], [0, 0, 0]]


def test_only_a_proven_thread_is_a_culprit(open_dump):
    assert open_dump("tour_trap").request("cuda/grid", details=True)["finding"]["culprits"] == [[5, 0, 0]]
    exited = open_dump("last_store").request("cuda/grid", details=True)["finding"]
    assert ("Illegal Address" in exited["title"], "focus" in exited, exited["culprits"]) == (True, False, [])
    assert "finding" not in open_dump("tour_call").request("cuda/grid", details=True)


def test_heat_maps_use_the_selected_frame(open_dump):
    client = open_dump("tour_trap")
    kernel = next(frame for frame in client.stack() if frame["name"].startswith("tour"))
    asked = {"kernel": 0, "block": [0, 1, 0], "frameId": kernel["id"], "numbers": True}
    threads = client.request("cuda/block", expression="i", **asked)["threads"]
    assert [thread["number"] for thread in threads[:32]] == list(range(128, 160))
    assert 'No symbol "nope"' in client.refusal("cuda/block", expression="nope", **asked)


def test_a_thread_that_lacks_the_variable_has_no_number(open_dump):
    client = open_dump("hang_small")
    asked = {"expression": "deadline", "frameId": client.stack()[-1]["id"], "numbers": True}
    threads = client.request("cuda/block", kernel=0, block=[1, 0, 0], **asked)["threads"]
    assert [thread["thread"][0] for thread in threads if "number" in thread] == [37]
    assert ["number" in block for block in client.request("cuda/grid", **asked)["blocks"]] == [True, True]


def test_the_fault_is_announced_again_on_a_return_to_its_thread(open_dump):
    client = open_dump("tour_trap")
    origin = client.thread
    for lane in range(6, 16):
        assert client.focus(f"cuda thread {lane},0,0")["reason"] == "goto"
    assert origin in client.threads()
    assert client.focus("cuda thread 5,0,0") == client.stop


def test_pointers_take_a_shape_and_an_overview_keeps_every_difference(open_dump):
    client = open_dump("matrices")
    asked = {"expression": "$diff(c, reference)", "shape": [256, 192]}
    overview = client.request("cuda/array", count=[4, 3], step=[64, 64], extremes=True, **asked)
    assert [at for at, value in enumerate(overview["values"]) if value] == [7]
    assert (overview["differences"]["count"], overview["differences"]["bounds"]) == (256, [[144, 159], [64, 79]])
    assert client.request("cuda/array", expression="staged", shape=[2, 3])["values"] == [0, 1, 2, 3, 4, 5]
    assert "has 33 elements, and the array 32" in client.refusal("cuda/array", expression="staged", shape=[33])


def open_in(client, folder, *copies):
    for copy in copies:
        (folder / copy).mkdir(parents=True)
        shutil.copy(PROGRAMS / "tour.cu", folder / copy)
    client.launch(coreFile=dump("tour_call"), cwd=str(folder)).stopped()
    return client.frame["source"]


def test_a_source_is_found_in_a_folder_of_another_name(connect, tmp_path):
    client = connect()
    assert open_in(client, tmp_path, "src", ".git/old")["path"] == str(tmp_path / "src/tour.cu")
    assert client.output("console").count("src/tour.cu is shown") == 1


def test_several_sources_of_one_name_are_offered_and_none_is_taken(connect, tmp_path):
    source = open_in(connect(), tmp_path, "a", "b")
    assert source["origin"] == "not on this machine"
    assert [each["path"] for each in source["sources"]] == [str(tmp_path / name / "tour.cu") for name in "ab"]


def test_every_group_row_has_a_summary(open_dump):
    client = open_dump("tour_call")
    assert all({**client.values("Registers"), **client.values("GPU")}.values())


def test_a_kernel_without_lines_can_have_its_instructions_as_a_source(open_dump):
    client = open_dump("tour_trap_noG", {"showInstructions": True})
    source = client.frame["source"]
    lines = client.request("source", sourceReference=source["sourceReference"])["content"].splitlines()
    assert (source["name"], "BPT.TRAP" in lines[client.line - 1]) == ("tour.sass", True)
