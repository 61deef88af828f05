"""Device memory from host frames, where cuda-gdb itself reads zeros.

These go through cuda-gdbserver, because only then does the process's memory map come over MI.
"""

import struct

from support.programs import mark

SERVER = {"startServer": True, "sysroot": "/"}
DONE = mark("tour.cu", "done")


def test_a_host_frame_reads_device_memory(recorded):
    with recorded("tour.cu") as client:
        client.launch(DONE, **SERVER).stopped()
        assert client.values("Locals")["in"].endswith("(device memory)")
        expected = {"in[5]": "5", "in[5] * 2 + *(in + 1)": "11", "in@3": "{0, 1, 2}", "out[5]": "15", "host[5]": "15"}
        assert {text: client.value(text, "hover") for text in expected} == expected
        assert client.console("p in[4]").endswith("= 4")
        assert struct.unpack("2f", client.read(client.watch("in")["memoryReference"], 8, offset=20)) == (5, 6)
        assert client.finish() == 0


def test_a_host_frame_reads_device_variables(recorded):
    with recorded("tour.cu") as client:
        client.launch(DONE, **SERVER).stopped()
        assert (client.value("kScale"), client.value("visits")) == ("{1, 2, 4, 8}", "256")
        assert client.finish() == 0


def test_a_host_frame_writes_device_memory(recorded):
    with recorded("tour.cu") as client:
        client.launch(DONE, **SERVER).stopped()
        reference = client.watch("in")["memoryReference"]
        client.write(reference, struct.pack("f", 100), offset=4)
        assert client.value("in[1]") == "100"
        client.request("setExpression", expression="in[2]", value="200", frameId=client.frame["id"])
        assert struct.unpack("4f", client.read(reference, 16)) == (0, 100, 200, 3)
        assert client.finish() == 0


def test_the_consoles_memory_commands_never_show_zeros_for_device_memory(recorded):
    with recorded("tour.cu") as client:
        client.launch(DONE, **SERVER).stopped()
        assert client.console("x/4fw in + 7").split()[1:] == ["7", "8", "9", "10"]
        assert client.console('printf "%g %g", in[20], out[5]') == "20 15"
        assert client.console("output in[30]@2") == "{30, 31}"
        assert client.console("x/1fw host + 5").split()[-1] == "15"
        for command in ("x/s in", "dump memory /dev/null in in+4", "dump value /dev/null in[0]@4", "find in, +64, 1"):
            assert "device" in client.refusal(
                "evaluate", expression=command, context="repl", frameId=client.frame["id"]
            )


def test_the_last_page_of_a_large_allocation(recorded):
    with recorded("tail.cu") as client:
        client.launch(mark("tail.cu", "host"), mark("tail.cu", "device"), **SERVER).stopped()
        assert client.value("data[1249999]", "hover") == "1249999"
        assert "(min 1249000, max 1249999," in client.value("data[1249000]@1000")
        assert "Cannot read" in client.refusal("evaluate", expression="data[1250000]")
        client.resume()
        assert client.value("data[1249279]") == "1249279"
        assert "hides from debuggers" in client.refusal("evaluate", expression="data[1249999]")
        assert "[10] can't be read. It is past the end" in client.value("data[1249270]@20")
        assert "in the first 280 of 1,000: min 1249000, max 1249279" in client.value("$matrix(data + 1249000, 10, 100)")
        for text in ("$lanes(data[1249999])", "p data[1249999]", "x/2dw data + 1249998"):
            assert client.refusal("evaluate", expression=text, context="repl", frameId=client.frame["id"])
        assert client.finish() == 0


def test_references_and_large_structs_never_show_zeros(recorded):
    with recorded("references.cu") as client:
        client.launch(mark("references.cu", "host"), mark("references.cu", "device"), **SERVER).stopped()
        values = client.values("Locals")
        assert (values["element"], values["row"]) == ("500000", "{600000, 600001, 600002, 600003}")
        assert values["cell"].startswith("{tag = 700000, ")
        assert '""' not in values["holder"]
        assert client.values("Locals", "holder")["value"] == "5"
        assert client.values("Locals", "medium")["last"] == "920000"
        assert "zeros" in client.refusal("evaluate", expression="display element", context="repl")
        client.resume()
        assert client.values("Locals")["hidden"].startswith("<")
