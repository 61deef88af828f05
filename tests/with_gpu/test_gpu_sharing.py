"""Several debuggers on one live GPU."""

import os
import signal
import time

import anyio
import pytest
from support.programs import mark
from support.watches import watch

from cuda_dap.debugger.control.gpu_lock import GpuLock

pytestmark = pytest.mark.gpu

BODY = mark("wide.cu", "body")


@pytest.mark.alone
def test_a_search_waits_for_its_turn_but_requests_do_not(client, build):
    client.launch(BODY, program=build("wide.cu")).stopped()
    (row,) = [line for line in client.console("info cuda devices").splitlines() if line.startswith("*")]
    rival = GpuLock(lambda: False)
    anyio.run(rival.take, row.split()[2])
    try:
        client.set_breakpoints(BODY.path, {"line": BODY.line, "condition": "@block(4000) @thread(77)"})
        client.request("continue", threadId=client.thread)
        time.sleep(7)  # Longer than the whole search takes alone.
        assert len(client.events("stopped")) == 1
        asked = time.monotonic()
        client.set_breakpoints(BODY.path, {"line": BODY.line, "condition": "@block(4001) @thread(77)"})
        assert time.monotonic() - asked < 2
    finally:
        rival.end()
    client.stopped()
    assert client.thread_name == "(4001,0,0) (77,0,0) wide"


@pytest.mark.alone
def test_two_searches_on_one_gpu_both_arrive(connect, gdb, build):
    clients = {block: connect(gdb) for block in (3000, 4000)}
    for client in clients.values():
        client.launch(BODY, program=build("wide.cu")).stopped()
    for block, client in clients.items():
        client.set_breakpoints(BODY.path, {"line": BODY.line, "condition": f"@block({block}) @thread(77)"})
        client.request("continue", threadId=client.thread)
    for block, client in clients.items():
        client.stopped()
        assert client.value("i") == str(block * 256 + 77)


def test_a_silent_kernel_beside_another_debugger_is_explained(client, connect, gdb, build):
    client.launch(mark("tour.cu", "call"), program=build("tour.cu")).stopped()
    waiting = connect(gdb).configure(program=build("hang.cu"))
    barrier = mark("hang.cu", "barrier")
    waiting.set_breakpoints(barrier.path, barrier.line + 1)
    waiting.go().wait_for_output("another debugger has been using this GPU")
    assert str(client.pid) in waiting.output("console")
    assert "another debugger" not in client.output()


def test_no_miss_is_called_certain_after_a_possible_stall(client, connect, gdb, build):
    client.launch(mark("tour.cu", "call"), program=build("tour.cu")).stopped()
    waiting = connect(gdb)
    waiting.launch(mark("hang.cu", "launch"), program=build("hang.cu"), checks=["nan"]).stopped()
    watch(waiting, "out[0]")
    barrier = mark("hang.cu", "barrier")
    waiting.set_breakpoints(barrier.path, barrier.line + 1)
    waiting.request("continue", threadId=waiting.thread)
    waiting.wait_for_output("another debugger has been using this GPU")
    os.kill(waiting.pid, signal.SIGKILL)
    waiting.event("terminated")
    said = waiting.output("console").splitlines()
    for subject in (f"hang.cu:{barrier.line + 1}", "out[0]", "for NaNs, and found none"):
        assert any(subject in line and "The driver may have lost a hit" in line for line in said), said
