"""The rig behind tests/with_recordings. Each test records real cuda-gdb, and replays that in another folder."""

import re
import struct
import sys
import tarfile
import time

import pytest
from support.client import is_alive
from support.programs import ROOT, dump, mark
from support.recording.sessions import Session

from cuda_dap.system.children import descendants

LOOP, SQUARE, PRINT, WORK = (mark("host.cpp", label) for label in ("loop", "square", "print", "work"))
TARGETS = pytest.mark.parametrize("target", [{}, {"startServer": True, "sysroot": "/"}], ids=["launch", "server"])


@pytest.fixture
def session(tmp_path, default_gdb):
    def start(mode):
        return Session(tmp_path / "host.tar.xz", tmp_path / mode, default_gdb, mode == "live").client("host.cpp")

    return start


@TARGETS
def test_a_replay_gives_the_live_values(session, target):
    for mode in ("live", "replay"):
        with session(mode) as client:
            client.launch((SQUARE, {"logMessage": "n={n}"}), (LOOP, {"hitCondition": "3"}), **target).stopped()
            assert (client.frame["source"]["path"], client.value("i")) == (LOOP.path, "2")
            client.set_breakpoints(LOOP.path, PRINT.line)
            client.resume()
            assert client.value("total") == "285"
            client.assign(client.scopes()["Locals"], "total", "42")
            assert client.value("total") == "42"
            assert client.finish() == 11
            assert re.findall(r"n=\d+", client.output("console")) == ["n=0", "n=1"]


@TARGETS
def test_a_replayed_run_lasts_until_its_pause(session, target):
    for mode in ("live", "replay"):
        with session(mode) as client:
            client.launch(WORK, args=["spin"], **target).stopped()
            client.set_breakpoints(WORK.path)
            client.request("continue", threadId=client.thread)
            time.sleep(0.3)
            assert len(client.events("stopped")) == 1
            client.request("pause", threadId=client.thread)
            assert client.stopped()["reason"] == "pause"


def test_each_gpu_thread_keeps_its_answers_in_any_order(session):
    """A dump stands for the GPU here. The bytes come through a file, and the modules from the scratch folder."""
    for mode, blocks in (("live", (0, 1)), ("replay", (1, 0))):
        with session(mode) as client:
            client.launch(coreFile=dump("tour_call")).stopped()
            frames = {}
            for block in (0, 1):
                client.focus(f"cuda block {block},0,0 thread 5,2,0")
                frames[block] = client.frame
            data = client.read(client.watch("in")["memoryReference"], 8, offset=20)
            assert struct.unpack("2f", data) == (5, 6)
            for block in (*blocks, *blocks):
                assert client.value("output i", "repl", frame=frames[block]) == str(64 * block + 37)
            assert "Built with -G" in [module["symbolStatus"] for module in client.request("modules")["modules"]]


def test_a_recording_holds_no_paths_and_lends_no_process_id(session, tmp_path, default_gdb):
    with session("live") as live:
        live.launch(PRINT).stopped()
    with tarfile.open(tmp_path / "host.tar.xz") as archive:
        contents = b"".join(archive.extractfile(member).read() for member in archive)
    for path in (ROOT, tmp_path, default_gdb, sys.executable, "/proc/", "/dev/pts"):
        assert str(path).encode() not in contents
    with session("replay") as replay:
        replay.launch(PRINT).stopped()
        assert replay.pid != live.pid
        assert replay.pid in descendants(replay.process.pid)
    assert not is_alive(replay.pid)


def test_an_unknown_command_fails_at_once_and_says_what_to_do(session):
    with session("live") as client:
        client.launch(PRINT).stopped()
    start = time.monotonic()
    with pytest.raises(pytest.fail.Exception, match=r"(?s)total.*record again"), session("replay") as client:
        client.launch(PRINT).stopped()
        client.value("total")
    assert time.monotonic() - start < 20
