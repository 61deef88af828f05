"""Which GPU threads a breakpoint stops for or logs. cuda-gdb reports one thread for all the warps that wait."""

import pytest
from support.programs import mark

CALL, ROUND, EVEN = mark("tour.cu", "call"), mark("causes.cu", "round"), mark("causes.cu", "even")


@pytest.mark.parametrize(
    "condition",
    ["@block(1,1) @thread(5,2)", "blockIdx.y == 1 && blockIdx.x == 1 && local == 37", "i == 229"],
    ids=["coordinates", "mixed", "variable"],
)
def test_a_condition_finds_its_thread(recorded, condition):
    with recorded("tour.cu") as client:
        stop = client.launch((CALL, {"condition": condition})).stopped()
        assert (stop["reason"], stop["hitBreakpointIds"], client.line) == ("breakpoint", [1], CALL.line)
        assert (client.thread_name, client.value("i")) == ("(1,1,0) (5,2,0) tour", "229")
        assert client.finish() == 0
        assert len(client.events("stopped")) == 1


def test_a_waiting_thread_is_not_missed(recorded):
    with recorded("tour.cu") as client:
        client.launch(CALL).stopped()
        client.set_breakpoints(CALL.path, {"line": CALL.line, "condition": "@block(1,1) @thread(5,2)"})
        assert client.resume()["reason"] == "breakpoint"
        assert (client.thread_name, client.value("i")) == ("(1,1,0) (5,2,0) tour", "229")
        assert client.finish() == 0


def test_a_hit_count_counts_one_threads_passes(recorded):
    with recorded("causes.cu") as client:
        client.launch((ROUND, {"condition": "@block(1) @thread(40)", "hitCondition": "3"})).stopped()
        assert (client.thread_name, client.value("round")) == ("(1,0,0) (40,0,0) loop", "2")
        assert client.finish() == 0
        assert len(client.events("stopped")) == 1


def test_a_hit_count_counts_every_thread(recorded):
    """The kernel has 256 threads, so the first count is reached and the second is not."""
    store = mark("tour.cu", "store")
    with recorded("tour.cu") as client:
        stop = client.launch((CALL, {"hitCondition": "256"}), (store, {"hitCondition": "257"})).stopped()
        assert (stop["hitBreakpointIds"], client.line) == ([1], CALL.line)
        assert client.finish() == 0
        assert len(client.events("stopped")) == 1


def test_a_logpoint_logs_each_thread_once_for_each_pass(recorded):
    with recorded("causes.cu") as client:
        client.launch((ROUND, {"logMessage": "round {round}"}), (EVEN, {"logMessage": "even {threadIdx.x}"}))
        assert client.finish() == 0
        threads = [(f"({block},0,0)", f"({x},0,0)", x) for block in range(2) for x in range(48)]
        rounds = [(block, thread, f"round {n}") for block, thread, _ in threads for n in range(3)]
        evens = [(block, thread, f"even {x}") for block, thread, x in threads if x % 2 == 0]
        assert sorted(client.gpu_log()) == sorted(rounds + evens)


def test_a_logpoint_logs_only_where_its_condition_holds(recorded):
    with recorded("tour.cu") as client:
        assert client.launch((CALL, {"logMessage": "{i}", "condition": "i % 50 == 0"})).finish() == 0
        assert sorted(int(text) for *_, text in client.gpu_log()) == [0, 50, 100, 150, 200, 250]
