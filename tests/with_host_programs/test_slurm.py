"""Jobs under real Slurm, on two nodes that ssh can't reach."""

import os
import shutil
import subprocess
import sys

import pytest
from support import slurm
from support.client import ADAPTER, eventually
from support.programs import cli, dump, mark

pytestmark = pytest.mark.skipif(not slurm.CAN_RUN, reason="needs root, and Slurm's programs")

PRINT = mark("host.cpp", "print")
TWO_NODES = ["srun", "-N2", "-n2"]


@pytest.fixture(scope="module")
def login(tmp_path_factory):
    with slurm.cluster(tmp_path_factory.mktemp("slurm")) as prefix:
        yield prefix


def rank_of(client):
    return client.value('(char *)getenv("SLURM_PROCID")').rpartition(" ")[2]


def test_each_rank_is_reached_by_srun_whatever_rank_was_inherited(connect, login, build):
    adapter, asked = [*login, *ADAPTER], []
    parent = connect(command=adapter, env={"RANK": "7"}, supportsStartDebuggingRequest=True)
    parent.on_request = lambda message: asked.append(message["arguments"]["configuration"]) or {}
    parent.launch(program=build("host.cpp"), launcher=[*TWO_NODES, "--label"], ranks="all")
    eventually(lambda: len(asked) == 2, 60)
    children = {keys["name"]: connect(command=adapter).launch(PRINT, **keys) for keys in asked}
    for rank in (0, 1):
        child = children[f"rank {rank}"]
        child.stopped()
        assert (rank_of(child), child.value('(char *)getenv("RANK")')[-3:]) == (f'"{rank}"', '"7"')
        assert len(child.read(child.watch("&squares")["memoryReference"], 400_000)) == 400_000
    assert [child.finish() for child in children.values()] == [10, 10]
    assert parent.finish() == 10


def test_the_srun_that_reaches_a_rank_is_left_to_end_its_step(connect, login, build, tmp_path):
    """Killing it can leave its task connected to the rank, which then never ends."""
    (tmp_path / "srun").write_text(f'#!/bin/sh\n{shutil.which("srun")} "$@"\necho $? > {tmp_path}/status\n')
    (tmp_path / "srun").chmod(0o755)
    client = connect(command=[*login, *ADAPTER], env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert client.launch(program=build("host.cpp"), launcher=[shutil.which("srun"), "-n1"]).finish() == 10
    assert eventually(lambda: (tmp_path / "status").exists() and (tmp_path / "status").read_text()) == "0\n"


def test_a_rank_that_cannot_be_reached_gives_sruns_own_error(connect, login, build):
    rank = {"number": 1, "host": "node2", "socket": "/absent", "slurmJob": "99999", "slurmNode": "node2"}
    refusal = connect(command=[*login, *ADAPTER]).refusal("launch", program=build("host.cpp"), __rank=rank)
    assert ("on node2 can't be reached" in refusal, "99999" in refusal) == (True, True)


def test_srun_starts_one_adapter_in_a_job_of_two_tasks(connect, login, build):
    client = connect(command=[*login, *TWO_NODES, "--unbuffered", *ADAPTER])
    client.launch(PRINT, program=build("host.cpp")).stopped()
    assert (rank_of(client), client.finish()) == ('"0"', 10)


@pytest.mark.parametrize(
    ("outer", "inner", "hint"), [([], ["-o", "/dev/null"], "`-o`"), (["srun", "-u"], [], "--overlap")]
)
def test_a_launcher_that_waits_gets_a_hint(connect, login, build, outer, inner, hint):
    client = connect(command=[*login, *outer, *ADAPTER])
    client.send("launch", program=build("host.cpp"), launcher=["srun", *inner])
    client.wait_for_output(hint)
    assert "No rank has reported" in client.output("console")
    client.request("disconnect")


def test_triage_reads_what_srun_has_collected(login, tmp_path):
    with open(tmp_path / "all", "w") as file:
        print("srun: job 12 queued and waiting for resources", file=file, flush=True)
        triage = [*ADAPTER, "triage", "--json", dump("fault_address")]
        subprocess.run([*login, *TWO_NODES, "--label", *triage], stdout=file, stderr=file, check=True)
    assert "== 2 of 2 processes: Warp Illegal Address" in cli("triage", tmp_path / "all").stdout


def test_each_rank_of_a_run_writes_its_own_report(login, tmp_path):
    (tmp_path / "odd.py").write_text("import os\n1 / (1 - int(os.environ['SLURM_PROCID']))\n")
    run = [*ADAPTER, "run", "--json", tmp_path / "report.json", "--", sys.executable, tmp_path / "odd.py"]
    subprocess.run([*login, *TWO_NODES, *run], capture_output=True)
    text = cli("triage", *tmp_path.glob("report.*.json")).stdout
    assert text.startswith("== 1 of 2 processes: ZeroDivisionError at odd.py:2\n   node2:rank 1\n")
