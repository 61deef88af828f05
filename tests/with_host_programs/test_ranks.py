"""Jobs under real Open MPI, and triage of many processes."""

import json
import os
import shutil
import signal
import time

import pytest
from support.client import eventually, is_alive
from support.programs import cli, dump, mark, triage

from cuda_dap.system.children import descendants

SUMMED = mark("ranks.c", "summed")
needs_mpi = pytest.mark.skipif(not (shutil.which("mpirun") and shutil.which("mpicc")), reason="needs Open MPI")


def mpirun(count):
    return ["mpirun", "--oversubscribe", *["--allow-run-as-root"] * (os.geteuid() == 0), "-np", count]


@pytest.fixture
def job(connect):
    def start(point, ranks, **config):
        """Returns the parent, and a child for each rank, as an editor would start them."""
        parent, asked = connect(supportsStartDebuggingRequest=True), []
        parent.on_request = lambda message: asked.append(message["arguments"]["configuration"]) or {}
        parent.launch(ranks=ranks, **config)
        eventually(lambda: len(asked) == len(ranks), 60)
        assert {child["type"] for child in asked} == {"cuda-dap"}
        return parent, {child["name"]: connect().launch(point, **child) for child in asked}

    return start


@needs_mpi
def test_each_chosen_rank_is_a_session(job, build):
    parent, children = job(SUMMED, [1, 3], program=build("ranks.c"), launcher=mpirun(4))
    for rank in (1, 3):
        child = children[f"rank {rank}"]
        child.stopped()
        assert (child.value("rank"), child.value("sum")) == (str(rank), "6")
    for child in children.values():
        child.request("continue", threadId=child.thread)
    assert [child.event("exited")["exitCode"] for child in children.values()] == [0, 0]
    assert parent.finish() == 0
    assert sorted(parent.output("stdout").splitlines()) == ["rank 0 sum 6", "rank 2 sum 6"]
    assert "time out" in parent.output("console")


@needs_mpi
def test_ending_the_parent_ends_the_job(job, build):
    parent, children = job(SUMMED, [0, 1], program=build("ranks.c"), launcher=mpirun(4))
    children["rank 0"].stopped()
    family = descendants(parent.process.pid)
    parent.request("disconnect")
    for child in children.values():
        child.event("terminated")
    eventually(lambda: not any(map(is_alive, family)))


@needs_mpi
def test_a_rank_that_dies_does_not_hang_the_others(job, build):
    parent, children = job(SUMMED, [0], program=build("ranks.c"), args=["2"], launcher=mpirun(4))
    children["rank 0"].event("terminated")
    assert parent.finish() == 128 + signal.SIGABRT


@needs_mpi
def test_a_client_without_child_sessions_gets_the_first_rank(connect, build):
    client = connect().launch(SUMMED, program=build("ranks.c"), launcher=" ".join(mpirun("4")), ranks=[2, 3])
    client.stopped()
    assert client.value("rank") == "2"
    assert "only rank 2 is debugged" in client.output("console")
    assert client.finish() == 0


@needs_mpi
def test_launchers_that_fail(connect, build):
    for config, complaint in (
        ({"launcher": ["absent-launcher"]}, "launcher"),
        ({"launcher": ["mpirun", "--no-such-option"]}, "no-such-option"),
        ({"launcher": mpirun(2), "ranks": [7]}, "no rank [7]"),
        ({"launcher": ["env"]}, "rank is unknown"),
    ):
        assert complaint in connect().refusal("launch", program=build("ranks.c"), **config)


@pytest.mark.gpu
@pytest.mark.parametrize("launcher", [mpirun(2), ["torchrun", "--standalone", "--nproc-per-node", "2"]])
def test_a_kernel_in_each_of_two_ranks(job, build, launcher):
    if not shutil.which(launcher[0]):
        pytest.skip(f"needs {launcher[0]}")
    parent, children = job(mark("tour.cu", "call"), [0, 1], program=build("tour.cu"), launcher=launcher)
    for child in children.values():
        child.stopped()
        assert child.value("@block(1,1) @thread(5,2) i") == "229"
    assert [child.finish() for child in children.values()] == [0, 0]
    assert parent.finish() == 0


def test_the_odd_one_among_64_dumps(tmp_path):
    for rank in range(64):
        (tmp_path / f"{rank}.xz").symlink_to(dump("fault_address_light" if rank == 41 else "hang_small"))
    report = triage(*sorted(tmp_path.iterdir()))
    assert report["processes"][0]["source"] == str(tmp_path / "41.xz")
    assert [len(state["processes"]) for state in report["states"]] == [1, 63]


def test_the_odd_one_among_10000_reports(tmp_path):
    usual, odd = (triage(dump(name)) for name in ("hang_small", "twins"))
    with open(tmp_path / "all.json", "w") as file:
        for node in range(10_000):
            report = odd if node == 7777 else usual
            report["processes"][0]["host"] = f"node{node}"
            print(json.dumps(report), file=file)
        print('{"version": 1, "proc', file=file)
    start = time.monotonic()
    done = cli("triage", tmp_path / "all.json")
    assert time.monotonic() - start < 20
    assert done.stdout.splitlines()[1].strip().startswith("node7777:")
    assert "9,999 of 10,001" in done.stdout
    assert "all.json:10001" in done.stderr
