"""Values, lanes, the GPU tree, memory and code on real GPU state."""

import struct

import pytest
from support.programs import PROGRAMS, dump, mark

KNOWN = "cuda block 1,1,0 thread 5,2,0"


@pytest.fixture
def values(open_dump):
    """Thread 32 of values.cu, in the kernel's frame under `helper`."""
    client = open_dump("values", supportsVariablePaging=True)
    client.focus("cuda block 0,0,1 thread 2,0,2")
    client.frame = client.stack()[1]
    return client


def test_kinds_of_values(values, gdb):
    found = values.children(values.scopes()["Locals"])
    shown = {name: variable["value"] for name, variable in found.items()}
    assert (shown["e4"], shown["e5"], shown["pair"]) == ("1.75", "-3", "{x = 1.5, y = -2}")
    assert (shown["shadow"], shown["shadow (outer)"]) == ("2", "1")
    assert shown["quad"] == "{x = 1, y = 2, z = 3, w = 32}"
    assert shown["word"].endswith(' "hello"')
    assert (found["in"]["type"], found["stride"]["type"], found["quad"]["type"]) == ("const float *", "int", "float4")
    assert list(values.values(found["cell"])) == ["Base", "at", "bits", "real", "flags", "secret"]
    assert values.values("Locals", "grid", "[1]") == {"[0]": "4", "[1]": "5", "[2]": "6"}
    assert values.values(found["in_shared"]) == {"*in_shared": "103"}
    assert [values.value(text) for text in ("counter", "dynamic[44]")] == ["41", "144"]
    assert values.value("kTable") == "{7, 8, 9}"
    assert values.watch("dynamic")["type"].startswith("__shared__")
    assert values.values(values.watch("dynamic"))["[3]"] == "103"
    assert values.watch("kTable")["type"] == ("int [3]" if "-12." in gdb else "__constant__ int [3]")


def test_long_type_names_fold_and_stay_at_hand(values):
    first = values.node("Locals", "outer")
    node = values.watch("outer.first")
    assert len(node["type"]) <= 60
    assert values.values(first)["second"] == "{first = 3, second = 4}"


def test_every_evaluate_name_gives_its_nodes_value(values):
    def check(parent, depth):
        for variable in list(values.children(parent).values())[:20]:
            if "evaluateName" in variable and not variable["variablesReference"]:
                assert variable["value"].startswith(values.value(variable["evaluateName"])), variable
            assert "evaluateName" in variable or "(outer)" in variable["name"] or variable["value"].startswith("<")
            if variable["variablesReference"] and depth:
                check(variable, depth - 1)

    check(values.scopes()["Locals"], 3)
    check(values.watch("$lanes(quad)"), 1)


@pytest.mark.parametrize("text", ["in@3", "in,3", "*in@3", "in[0]@3", "buffers.data@3"])
def test_pointers_show_as_arrays(values, text):
    assert values.values(values.watch(text)) == {"[0]": "0", "[1]": "1", "[2]": "2"}


def test_casts_keep_the_address_space(open_dump):
    client = open_dump("tour_call")
    client.focus(KNOWN)
    assert client.value("((float3*)in)[1]") == "{x = 3, y = 4, z = 5}"
    assert client.value("reinterpret_cast<float3*>(tile)[1].x") == "195"
    assert client.value("*(@global float*)(in + 2)") == "2"
    assert client.values(client.watch("(float3*)in + 1")) == {"x": "3", "y": "4", "z": "5"}
    assert client.values(client.watch("((float3*)in)[2]"))["z"] == client.value("((float3*)in + 2)->z") == "8"
    assert client.values(client.watch("(float3*)in,2"))["[1]"] == "{x = 3, y = 4, z = 5}"
    assert client.value("$lanes(((float3*)in)[local].y)") == "97..190 step 3"
    assert client.value("*(@global float*)in") == "0"
    assert client.value("i", format={"hex": True}) == client.value("i,x") == "0xe5"
    assert client.values("Locals", "p", format={"hex": True})["id"] == "0xe5"
    assert client.value("i") == "229"


def test_elements_and_registers_that_do_not_exist(open_dump):
    client = open_dump("tour_call")
    client.focus("cuda block 1,1,0 thread 5,2,0")
    assert client.value("tile[local]") == "229"
    beyond = client.refusal("evaluate", expression="tile[local + 27]")
    assert beyond.endswith("(index 64 is outside `tile`, whose size is 64)")
    assert "has no register $R999" in client.refusal("evaluate", expression="$R999")


def test_device_bytes_are_numbers_and_copy_in_full(open_dump):
    client = open_dump("tour_call")
    assert client.value("(unsigned char*)in,8") == "{0, 0, 0, 0, 0, 0, 128, 63}"
    assert client.value("in,20", "clipboard") == f"{{{', '.join(map(str, range(20)))}}}"


def test_large_arrays_are_paged(values, open_dump):
    big = values.watch("big")
    assert big["indexedVariables"] == 5000
    assert values.values(big, filter="indexed", start=4903, count=2) == {"[4903]": "3", "[4904]": "4"}
    unpaged = open_dump("values")
    ranges = unpaged.children(unpaged.watch("big"))
    assert len(ranges) == 50
    assert unpaged.values(ranges["[4900..4999]"])["[4944]"] == "44"


def test_the_warp_scope(open_dump):
    client = open_dump("tour_call")
    client.focus(KNOWN)
    warp = client.values("Warp")
    assert (warp["i"], warp["n"], warp["h"]) == ("224..255", "all 256", "16..31.5 step 0.5")
    assert client.values("Warp", "i")["[5]"] == "229"
    assert client.values("Warp", "p", "[31]")["id"] == "255"
    assert client.value("$lanes(i % 2)") == "16 x 0, 16 x 1"
    assert client.value("$lanes(i == 230 ? -1 : i)") == "224..255, lane 6: -1"
    block = client.watch("$block(i)")
    assert (block["result"], client.values(block)["(5,2,0)"]) == ("192..255", "229")
    assert client.value("i") == "229"
    assert len(client.events("stopped")) == 2


def test_lanes_that_stand_elsewhere(values):
    lanes = values.values(values.watch("$lanes(stride)"))
    assert len(lanes) == 13
    assert (lanes["[0]"], lanes["[1]"]) == ("128", "132 (divergent)")
    assert values.value("$lanes(stride)") == "128..176 step 4 (9 divergent)"
    values.frame = values.stack()[0]
    assert values.values(values.watch("$lanes(seed)"))["[1]"] == "<divergent, not in helper>"
    assert values.value("$lanes(seed)") == "32..44 step 4 (9 without this frame)"
    assert values.value("$lanes(seed / 4)") == "8..11 (9 without this frame)"
    assert "goes in front" in values.refusal("evaluate", expression="$lanes(@frame(1) id)")


def test_exited_lanes_and_special_floats(values):
    values.focus("cuda block 0,0,0 thread 0,0,0")
    assert values.values("Warp")["ratio"] == "29 x 0, 1 x nan, 1 x inf (1 exited)"
    assert values.values("Warp", "id")["[2]"] == "<exited>"
    assert values.values(values.watch("$block(id)"))["(4,2,2)"].startswith("44")


def test_the_tree_leads_to_any_lanes_locals(open_dump):
    client = open_dump("tour_call")
    lane = client.node("GPU", "Devices", "device 0", "kernel 0", "blocks", "block (1,1,0)", "warp 1", "lane 5")
    assert lane["value"] == "thread (5,2,0), active, tour.cu:30"
    assert client.values(lane)["i"] == client.value(client.children(lane)["i"]["evaluateName"]) == "229"
    assert client.values("GPU", "Threads by line", "tour.cu:30", "[200..255]", "(1,1,0) (5,2,0)")["i"] == "229"
    assert list(client.values("GPU", "SMs", "SM 126")) == [f"kernel 0 block (1,1,0) warp {n}" for n in (0, 1)]
    assert list(client.values("GPU", "Contexts").values()) == ["device 0, active"]


def test_device_launched_kernels(open_dump):
    client = open_dump("nested_trap")
    assert {"grid": "-5", "kernel": "1: child"}.items() <= client.values("CUDA").items()
    assert [value.partition("<")[0] for value in client.values("CUDA", "launch trace").values()] == ["child", "parent"]
    assert client.values("GPU", "Devices", "device 0", "kernel 1")["parent"].startswith("parent<<<")
    assert list(client.values("GPU", "Devices", "device 0", "kernel 0", "children")) == ["kernel 1"]
    assert "(0,0,0) (0,0,0) parent" in client.threads().values()


def test_concurrent_kernels_stay_apart(open_dump, gdb):
    client = open_dump("twins")
    path = ("blocks", "block (0,0,0)", "warp 0")
    assert client.values("GPU", "Devices", "device 0", "kernel 0", *path, "lane 1")["mine"] == "1001"
    assert client.value("@kernel(1) @block(1) @thread(1) mine") == "2001"
    if "12.9" in gdb:  # It has no MI command for clusters.
        return
    clusters = client.values("GPU", "Devices", "device 0", "kernel 1", "clusters")
    assert clusters["cluster (1,0,0)"] == "blocks (2,0,0) to (3,0,0)"
    assert client.values("GPU", "Devices", "device 0", "kernel 0", *path, "convergence barriers") == {
        "lane (0-2)": "BlockedPlus; barriers: none",
        "lane 3": "Ready; barriers: 7",
        "lane (4-31)": "BlockedPlus; barriers: none",
    }


def test_memory_in_each_space(open_dump):
    client = open_dump("tour_call")
    client.focus(KNOWN)
    references = {text: client.watch(text)["memoryReference"] for text in ("in", "tile", "&p", "kScale")}
    client.focus("cuda block 0,0,0 thread 0,0,0")  # A reference keeps its thread.
    assert struct.unpack("2f", client.read(references["in"], 8, offset=20)) == (5, 6)
    assert struct.unpack("2f", client.read(references["tile"], 8)) == (192, 193)
    assert struct.unpack("3fi", client.read(references["&p"], 16)) == (229, 2, 3, 229)
    assert struct.unpack("4f", client.read(references["kScale"], 16)) == (1, 2, 4, 8)
    nothing = client.request("readMemory", memoryReference="0x1000", count=64)
    assert (nothing["data"], nothing["unreadableBytes"]) == ("", 64)
    edge = client.read(references["in"], 3 << 20)
    assert len(edge) == 2 << 20
    assert "at most" in client.refusal("readMemory", memoryReference="0x1000", count=1 << 40)


def test_a_dump_without_memory_says_so(open_dump):
    client = open_dump("fault_address_light")
    assert client.values("Locals")["i"] == "165"
    assert client.values("Locals", "data") == {"*data": "<not in this dump: it was made without memory>"}
    assert client.read(client.watch("data")["memoryReference"], 4) == b""


@pytest.mark.parametrize(("name", "reason"), [("tour_trap_lineinfo", "-lineinfo"), ("tour_trap_noG", "without -G")])
def test_missing_variables_are_explained(open_dump, name, reason):
    client = open_dump(name)
    assert reason in client.values("Locals")["(no variables)"]
    assert client.values("Registers", "General")["R16"] == "0x00000085 (133)"


def test_disassembly_modules_and_sources(open_dump):
    client = open_dump("tour_call")
    pc = client.frame["instructionPointerReference"]
    listing = client.request("disassemble", memoryReference=pc, instructionOffset=-200, instructionCount=202)
    *before, here, _ = listing["instructions"]
    assert (here["address"], here["instruction"], here["line"]) == (pc, "IADD3 R4,P0,R16,0xc,RZ", 30)
    assert here["location"]["path"] == mark("tour.cu", "call").path
    assert "instructionBytes" not in here
    assert (len(before), before[0]["presentationHint"], before[-1]["line"]) == (200, "invalid", 29)
    modules = client.request("modules")["modules"]
    assert [module["symbolStatus"] for module in modules if "tour" in module["name"]] == ["Built with -G"]
    assert str(PROGRAMS / "tour.cu") in [source["path"] for source in client.request("loadedSources")["sources"]]


def test_a_numba_kernel(open_dump):
    client = open_dump("numba")
    client.focus("cuda block 1 thread 5")
    assert (client.thread_name, client.frame["name"]) == ("(1,0,0) (5,0,0) scale", "scale")
    values = client.values("Locals")
    assert values["data"] == "float32[128] {0, 1, 2, 3, 4, 5, 6, 7, …}"
    assert (values["value"], client.value("data[i]")) == ("207", "69")
    assert (values["factor"], client.value("$lanes(factor * 2)")) == ("3", "all 6")  # cuda-gdb says 0.


def test_one_lanes_result_never_stands_for_all(open_dump):
    client = open_dump("tour_call")
    assert "only reading" in client.refusal("evaluate", expression="$lanes(i + $_isvoid(1))")


def test_maths_functions_on_the_device(open_dump):
    client = open_dump("values")
    client.focus("cuda block 0,0,0 thread 2,1,0")
    asked = ["isnan(ratio)", "isinf(ratio)", "isfinite(pair.y)", "abs(pair.y)", "abs(e5)", "isnan(stride)"]
    assert [client.value(text, "hover") for text in asked] == ["true", "false", "true", "2", "3", "false"]
    assert "true" in client.value("$lanes(isinf(ratio))")
    assert "true" in client.value("$block(isnan(ratio))")


def test_a_variable_whose_debug_information_names_anothers_register(open_dump):
    client = open_dump("stale")
    assert client.value("$lanes(i)") == "0..31"
    assert client.values("Warp")["i"] == "0..31"
    client.focus("cuda thread 7")
    assert [client.values("Locals")[name] for name in ("i", "target")] == ["7", "64"]
    assert (client.value("i * 2"), client.value("i", "hover")) == ("14", "7")
    assert client.console("print i").endswith("= 7")
    assert "Don't trust `i`" in client.console("info locals")


def test_libcudacxx_containers_take_their_usual_indexing(open_dump):
    client = open_dump("library_types")
    answers = {"p.w[5]": "5", "p.w[777777]": "nan", "p.h[6]": "1.5", "arr[2]": "3", "sp[3]": "3", "md(1, 2)": "10"}
    assert {expression: client.value(expression) for expression in answers} == answers


def test_a_sycl_kernels_values(open_dump):
    client = open_dump("sycl_double")
    assert (client.thread_name[:15], client.line) == ("(8,0,0) (0,0,0)", 31)
    assert [client.values("Locals")[name] for name in ("idx", "before")] == ["512", "512"]


_FORMATS = ["set radix 16", "set print address off", "set print pretty on", "set print elements 2", "set language c"]


@pytest.mark.parametrize("where", ["console", "setupCommands", "start-up file"])
def test_the_users_settings_change_only_the_users_commands(connect, gdb, tmp_path, where):
    (tmp_path / ".cuda-gdbinit").write_text("\n".join(_FORMATS if where == "start-up file" else []) + "\n")
    client = connect(gdb, env={"HOME": str(tmp_path)})
    client.launch(coreFile=dump("tour_call"), setupCommands=_FORMATS if where == "setupCommands" else []).stopped()
    for command in _FORMATS if where == "console" else []:
        client.console(command)
    assert (client.value("in[20]"), client.values(client.watch("in@40"))["[20]"]) == ("20", "20")
    assert client.value("kScale") == "{1, 2, 4, 8}"
    assert client.stack()[0]["instructionPointerReference"] != "0x0"
    assert client.console("print 20").endswith("= 0x14")
    client.console("set radix 10")
    assert client.console("print 20").endswith("= 20")
