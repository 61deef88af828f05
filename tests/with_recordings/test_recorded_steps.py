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


def test_steps_over_long_inlined_calls(recorded):
    """Only the second warp calls on the line `branch`, and the line `sync` has no code but its callee's."""
    lines = {mark("inlined_calls.cu", name).line: name for name in ("twice", "loop", "branch", "sync", "store")}
    with recorded("inlined_calls.cu") as client:
        client.launch(mark("inlined_calls.cu", "reduce"), instrument="never").stopped()
        client.focus("cuda thread 33")
        seen = []
        for _ in range(4):
            client.resume("next")
            seen.append((client.frame["name"], lines.get(client.line)))
        assert seen == [("sums", name) for name in ("twice", "loop", "branch", "sync")]
        assert (client.value("threadIdx.x"), client.value("sum")) == ("33", str(1520 * 32))


def test_a_breakpoint_on_an_inlined_call_stops_in_the_caller(recorded):
    """The line's first instruction lies inside the callee. The kernel is a long one, which we disassemble in pieces."""
    call, long, after = (mark("long_kernel.cu", name) for name in ("call", "long", "after"))
    with recorded("long_kernel.cu") as client:
        client.launch(call, instrument="never").stopped()
        assert [(frame["name"], frame["line"]) for frame in client.stack()] == [("stir", call.line)]
        assert client.values("Locals")["done"] == "{count = 0}"
        for line in (long.line, after.line):
            client.resume("next")
            assert [(frame["name"], frame["line"]) for frame in client.stack()] == [("stir", line)]
        assert client.value("x") == "14"
