"""Nsight's configuration keys, and DAP's rules for completions."""

import shutil
import subprocess

import pytest
from support.debuggers import VERSIONS
from support.programs import mark

from cuda_dap.config.launch import parse_config, unknown_key_warnings

PRINT = mark("host.cpp", "print")


def test_commands_before_the_run_and_symbols_from_another_file(client, build, tmp_path):
    stripped = shutil.copy(build("host.cpp"), tmp_path)
    subprocess.run(["strip", stripped], check=True)
    keys = {"imageAndSymbols": {"symbolFileName": build("host.cpp")}, "preRunCommands": ["info breakpoints"]}
    client.launch(PRINT, program=str(stripped), **keys).stopped()
    assert (client.value("total"), f"host.cpp:{PRINT.line}" in client.output("console")) == ("285", True)


@pytest.mark.parametrize("offset", ["0x200000", 0x200000])
def test_symbols_that_were_linked_for_another_address(client, tmp_path, offset):
    for name, options in (("symbols", ["-g"]), ("app", ["-s", "-Wl,-Ttext-segment=0x600000"])):
        subprocess.run(["g++", "-no-pie", "-pthread", *options, "-o", tmp_path / name, PRINT.path], check=True)
    symbols = {"symbolFileName": str(tmp_path / "symbols"), "symbolOffset": offset}
    client.launch(PRINT, program=str(tmp_path / "app"), imageAndSymbols=symbols).stopped()
    assert (client.frame["line"], client.value("total")) == (PRINT.line, "285")


@pytest.mark.parametrize(
    ("key", "warning"),
    [("imageFileName", "Copy the program to the target yourself"), ("symbolFileName", "absent: No such file")],
)
def test_an_image_or_symbols_that_cannot_be_loaded_only_get_a_warning(client, build, key, warning):
    client.launch(PRINT, program=build("host.cpp"), imageAndSymbols={key: "absent"}).stopped()
    assert client.value("total") == "285"
    assert warning in client.output("console") + client.output("important")


def test_the_server_is_nsights_path_to_it(connect, build):
    client = connect().configure(program=build("host.cpp"), startServer=True, server="/absent/own-server")
    client.request("configurationDone")
    client.event("terminated")
    assert "/absent/own-server" in client.output("stderr")


def test_a_new_debugger_is_told_to_keep_its_cubins(connect, build):
    client = connect().launch(PRINT, program=build("host.cpp"))
    client.stopped()
    if " 13.2" not in client.console("`show version"):
        pytest.skip("needs cuda-gdb 13.2, which has the setting")
    assert " on" in client.console("`maintenance show cuda preserve_tmp_data")


def test_a_port_is_a_target_only_where_nsight_means_one():
    attach = {"request": "attach", "address": "gpu-box", "port": 2345}
    assert (unknown_key_warnings({**attach, "server": "cuda-gdbserver"}), parse_config(attach).target.host) == (
        [],
        "gpu-box",
    )
    assert parse_config({"request": "launch", "program": "app", "port": 4711}).target is None


def test_completions_count_utf16_units_on_the_first_line(connect, build):
    client = connect().launch(PRINT, program=build("host.cpp"))
    client.stopped()
    asked = {"text": "'😀' + greeti\nsomething else", "column": 14, "frameId": client.frame["id"]}
    assert {"label": "greeting", "start": 8, "length": 6} in client.request("completions", **asked)["targets"]


@pytest.mark.skipif("12.4" not in VERSIONS, reason="needs 12.4 in CUDA_DAP_TEST_GDBS")
def test_an_old_debugger_says_that_it_writes_no_gpu_dumps(client, build, gdb):
    client.launch(PRINT, program=build("host.cpp")).stopped()
    refusal = client.refusal("evaluate", expression="save-dump", context="repl")
    assert ("can't write GPU dumps" in refusal) == ("12.4" in gdb)
