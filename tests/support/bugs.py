"""Bugs with known answers. Each is tested on its dump in tests/dumps, and live on a GPU."""

from dataclasses import dataclass

from support.programs import mark

DEBUG = ("-g", "-G", "--extended-lambda", "-w")
OPTIMISED = ("-g", "-O3", "-lineinfo", "--extended-lambda", "-w")
_UNFITTING_ADVICE = ("Check the index", "function pointers", "__trap()")


@dataclass(frozen=True)
class Bug:
    """A program, and what must be said of it."""

    source: str
    flags: tuple
    argument: str
    says: tuple
    label: str = ""  # For a fault, the mark of its line.
    thread: str | None = None  # For a fault, its block and thread, if they can be proven.

    def check_fault(self, client):
        explanation = client.request("exceptionInfo", threadId=client.thread)["description"]
        where = mark(self.source, self.label)
        assert f" at {self.source}:{where.line} in kernel" in explanation
        assert (where.path, where.line) in [(f.get("source", {}).get("path"), f["line"]) for f in client.stack()]
        assert [words for words in self.says if words not in explanation] == [], explanation
        unfitting = [words for words in _UNFITTING_ADVICE if not any(words in said for said in self.says)]
        assert [words for words in unfitting if words in explanation] == [], explanation
        if self.thread:
            block, thread = self.thread.split()
            assert client.thread_name.startswith(self.thread), explanation
            assert f"block {block} thread {thread}" in explanation
        else:
            assert " thread (" not in explanation.splitlines()[0]

    def check_hang(self, text):
        assert [words for words in self.says if words not in text] == [], text


_FIRST = "(0,0,0) (0,0,0)"
_OVERFLOW = ("Stack Overflow", "cudaLimitStackSize")
FAULTS = {
    "everyday_assert_lineinfo": Bug(
        "everyday.cu", OPTIMISED, "assert", ("`row < 100` failed",), "assert", "(41,0,0) (0,0,0)"
    ),
    "recursion": Bug("recursion.cu", DEBUG, "", _OVERFLOW, "entry", "(1,0,0) (37,0,0)"),
    "recursion_lineinfo": Bug("recursion.cu", OPTIMISED, "", _OVERFLOW, "fill", "(1,0,0) (37,0,0)"),
    "wide_copy": Bug("wide_copy.cu", DEBUG, "", ("Misaligned", "write of 16 bytes"), "fault", _FIRST),
    "async_copy_far_lineinfo": Bug(
        "async_copy.cu", OPTIMISED, "far", ("read of 16 bytes at",), "copy", "(1,0,0) (45,0,0)"
    ),
    "async_copy_odd": Bug("async_copy.cu", DEBUG, "odd", ("(size_and_align - 1)",), "copy", "(1,0,0) (45,0,0)"),
    "mbarrier_uninit_lineinfo": Bug("mbarrier.cu", OPTIMISED, "uninit", ("never initialised",), "expect", _FIRST),
    "bulk_copy_far": Bug("mbarrier.cu", OPTIMISED, "source", ("bulk read at address",), "copy", _FIRST),
    "bulk_copy_odd": Bug("addresses.cu", OPTIMISED, "odd_copy", ("multiples of 16",), "odd_copy", "(0,0,0) (5,0,0)"),
    "bulk_copy_tensor_map": Bug("addresses.cu", OPTIMISED, "tensor_map", ("TMA",), "tensor_map", "(0,0,0) (5,0,0)"),
    "host_object_this": Bug("host_object.cu", DEBUG, "this", ("host memory", "host's `this`"), "member"),
    "host_object_virtual": Bug("host_object.cu", OPTIMISED, "virtual", ("host's vtable",), "virtual", _FIRST),
    "address_null": Bug("addresses.cu", DEBUG, "null", ("a null pointer plus 16 bytes",), "store", _FIRST),
    "address_heap": Bug("addresses.cu", OPTIMISED, "heap", ("host memory", "cudaMalloc"), "store", _FIRST),
    "address_past": Bug(
        "addresses.cu", OPTIMISED, "past", ("first one past", "Check the index"), "store", "(0,0,0) (31,0,0)"
    ),
    "long_kernel": Bug("long_kernel.cu", (*DEBUG, "-std=c++17"), "", ("0xdead0000",), "store", "(0,0,0) (5,0,0)"),
    "reported_peer": Bug("reported.cu", OPTIMISED, "peer", ("a block that has exited", "cluster.sync()"), "peer"),
    "reported_atomic": Bug("reported.cu", OPTIMISED, "atomic", ("not a local copy",), "atomic", _FIRST),
}

_PIPELINE = (
    "32 threads wait at mbarrier.cu:27 on the mbarrier",
    "0x808: phase 0, 96 of 96 arrivals and 0 bytes still owed",
    "96 threads wait at mbarrier.cu:29 on the mbarrier",
    "0x800: phase 0, 0 of 1 arrival and 1,024 bytes still owed",
)
_SHUFFLE = (
    "44 threads wait at the barrier at shuffle_mask.cu:9 for 20 threads still at shuffle_mask.cu:7",
    "20 threads wait in a shuffle at shuffle_mask.cu:7",
)
_ROUNDS = ("93 threads wait at waits.cu:14", "phase 1, 3 of 96 arrivals and 0 bytes still owed")
_SPINS = (
    "waits.cu:29 in spin: 256 threads in 8 blocks, inside await_flag",
    "threads 0 to 31 of every block",
    "waits.cu:32 in spin: 768 threads in 8 blocks, inside await_flag",
)
_NAMED = ("64 threads wait at barrier 1 at reported.cu:20, which needs 96 threads", "barrier 0 at reported.cu:23")
HANGS = {
    "mbarrier_hang": Bug("mbarrier.cu", DEBUG, "hang", (*_PIPELINE, "`empty`", "`full`")),
    "mbarrier_hang_lineinfo": Bug("mbarrier.cu", OPTIMISED, "hang", _PIPELINE),
    "shuffle_mask": Bug("shuffle_mask.cu", DEBUG, "", _SHUFFLE),
    "shuffle_mask_lineinfo": Bug("shuffle_mask.cu", OPTIMISED, "", _SHUFFLE),
    "wait_barrier": Bug("waits.cu", DEBUG, "barrier", (*_ROUNDS, "`ready`")),
    "wait_barrier_lineinfo": Bug("waits.cu", OPTIMISED, "barrier", _ROUNDS),
    "wait_spin": Bug("waits.cu", DEBUG, "spin", _SPINS),
    "wait_spin_lineinfo": Bug("waits.cu", OPTIMISED, "spin", _SPINS),
    "wait_cluster": Bug(
        "waits.cu", OPTIMISED, "cluster", ("cluster's barrier at waits.cu:40", "64 threads, at waits.cu:39")
    ),
    "reported_named": Bug("reported.cu", OPTIMISED, "named", (*_NAMED, "deadlock")),
    "reported_grid": Bug(
        "reported.cu", OPTIMISED, "grid", ("192 threads wait at the grid's barrier at reported.cu:50",)
    ),
}
