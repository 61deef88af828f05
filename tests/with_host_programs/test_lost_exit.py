"""A program is killed, and cuda-gdb reports that late or never. A filter on its output plays either fault."""

import os
import shlex
import signal
import time

import pytest
from support.programs import mark

UNREPORTED = "The program has ended, but cuda-gdb did not report how."
DROP_EXIT = '/^=thread-group-exited|reason="exited/d'


@pytest.fixture
def killed(connect, gdb, build, tmp_path):
    """Kills a running program, under a cuda-gdb whose output goes through a sed script."""

    def run(script, *breakpoints):
        wrapper = tmp_path / "cuda-gdb"
        wrapper.write_text(f'#!/bin/bash\nexec {gdb} "$@" > >(sed -u -E {shlex.quote(script)})\n')
        wrapper.chmod(0o755)
        client = connect(str(wrapper)).launch(*breakpoints, program=build("endings.c"), args=["idle"])
        time.sleep(2.5)  # The adapter looks once a second, and must have seen the program alive.
        os.kill(client.pid, signal.SIGKILL)
        client.event("terminated")
        return client

    return run


def test_an_exit_that_is_never_reported_ends_the_session(killed):
    client = killed(DROP_EXIT)
    assert client.output("stderr").count(UNREPORTED) == 1
    assert not client.events("exited")


def test_breakpoints_that_were_never_hit_are_explained_without_a_reported_exit(killed):
    elsewhere = mark("wide.cu", "body")
    client = killed(DROP_EXIT, elsewhere)
    assert f"wide.cu:{elsewhere.line} was never hit" in client.output("console")


def test_an_exit_that_is_reported_late_keeps_its_status(killed):
    client = killed("/^=thread-group-exited/e sleep 4")
    assert client.event("exited")["exitCode"] == 128 + signal.SIGKILL
    assert UNREPORTED not in client.output()
