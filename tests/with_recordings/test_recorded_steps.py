"""Steps in a kernel. cuda-gdb ends `finish` in whichever thread returns first, and gives that thread's value."""

import pytest
from support.programs import mark

CALL = mark("tour.cu", "call")


# `weigh` returns i * kScale[local % 4] + i. The two threads share a warp, so cuda-gdb names at most one of them.
@pytest.mark.parametrize(("x", "returned"), [(5, "687"), (6, "1150")])
def test_a_step_out_returns_the_threads_own_value(recorded, x, returned):
    with recorded("tour.cu") as client:
        client.launch(CALL).stopped()
        client.focus(f"cuda block 1,1,0 thread {x},2,0")
        chosen = client.thread
        client.set_breakpoints(CALL.path)
        assert (client.resume("stepIn")["threadId"], client.frame["name"]) == (chosen, "weigh")
        assert (client.resume("stepOut")["threadId"], client.frame["name"]) == (chosen, "tour")
        assert client.values("Locals")["(return value)"] == returned
        assert client.finish() == 0
