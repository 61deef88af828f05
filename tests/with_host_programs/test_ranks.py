"""Jobs under real Open MPI."""

import shutil
import signal

import pytest
from support.client import eventually, is_alive
from support.programs import mark, mpirun

from cuda_dap.system.children import descendants

SUMMED = mark("ranks.c", "summed")
needs_mpi = pytest.mark.skipif(not (shutil.which("mpirun") and shutil.which("mpicc")), reason="needs Open MPI")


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
def test_a_rank_does_not_import_the_users_modules(connect, build, tmp_path):
    for name in ("queue", "select", "socket"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('This is the module of the user.')")
    client = connect().launch(SUMMED, program=build("ranks.c"), launcher=mpirun(4), ranks=[2], cwd=str(tmp_path))
    client.stopped()
    assert (client.value("rank"), client.finish()) == ("2", 0)


@needs_mpi
def test_launchers_that_fail(connect, build):
    for config, complaint in (
        ({"launcher": ["absent-launcher"]}, "launcher"),
        ({"launcher": ["mpirun", "--no-such-option"]}, "no-such-option"),
        ({"launcher": mpirun(2), "ranks": [7]}, "no rank [7]"),
        ({"launcher": ["env"]}, "rank is unknown"),
    ):
        assert complaint in connect().refusal("launch", program=build("ranks.c"), **config)
