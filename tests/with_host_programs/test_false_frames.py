"""Stacks that cuda-gdb fails to list, as when it takes a number on the host's stack for an address in device code."""

import shutil
import sys

import pytest
from support.programs import mark

LEAF = mark("false_frames.c", "leaf")
SCRIPT = """
import ctypes, sys
own, installed = ctypes.CDLL(sys.argv[1]), ctypes.CDLL(sys.argv[2])
installed.misleading(own[sys.argv[3]], own.unreadable)
"""


@pytest.fixture
def stop_below_unread_library(client, build, tmp_path):
    def start(callee):
        installed = tmp_path / "site-packages" / "installed.so"
        installed.parent.mkdir()
        shutil.copy(build("false_frames.c", "-shared", "-fPIC"), installed)
        (tmp_path / "script.py").write_text(SCRIPT)
        arguments = [build("false_frames.c", "-g", "-shared", "-fPIC"), str(installed), callee]
        client.launch(LEAF, program=str(tmp_path / "script.py"), python=sys.executable, args=arguments).stopped()
        return client

    return start


def test_a_stack_through_an_unread_library_is_whole(stop_below_unread_library):
    client = stop_below_unread_library("leaf")
    names = [frame["name"] for frame in client.stack()]
    assert (names[:2], "ffi_call" in names, "unreadable" in names) == (["leaf", "misleading"], True, False)
    assert "Only the innermost part" not in client.output()


def test_a_step_far_below_an_unread_library(stop_below_unread_library):
    client = stop_below_unread_library("deep")
    assert (client.resume("next")["reason"], client.line) == ("step", LEAF.line + 1)
    assert [frame["name"] for frame in client.stack()][102:104] == ["deep", "misleading"]


def test_a_damaged_stack_shows_its_true_frames(client, build):
    client.launch(LEAF, program=build("false_frames.c")).stopped()
    assert [frame["name"] for frame in client.stack()] == ["leaf", "middle"]
    client.wait_for_output("Only the innermost part of a stack is shown")
    assert "DWARF register number 9999" in client.output("console")
