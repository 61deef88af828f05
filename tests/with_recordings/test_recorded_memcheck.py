"""Launches with `memcheck`. compute-sanitizer's run is recorded, and the real cuda-gdb opens its dump."""

from support.programs import mark


def test_memcheck_stops_in_the_thread_that_reads_out_of_bounds(recorded):
    with recorded("crashes.cu", memcheck=True) as client:
        assert client.launch(args=["chase"], memcheck=True).stopped()["reason"] == "exception"
        assert (client.thread_name, client.line) == ("(0,0,0) (11,0,0) chase", mark("crashes.cu", "chase").line)
        explanation = client.request("exceptionInfo", threadId=client.thread)["description"]
        assert "Invalid __global__ read of size 8 bytes" in explanation
        assert "out of bounds" in explanation
        assert "read-only" in client.refusal("continue", threadId=client.thread)


def test_memcheck_reports_a_clean_run(recorded):
    with recorded("tour.cu", memcheck=True) as client:
        assert client.launch(memcheck=True).finish() == 0
        assert "compute-sanitizer: ERROR SUMMARY: 0 errors" in client.output("console")
        assert not client.events("stopped")
