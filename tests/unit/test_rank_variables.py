"""Which of a launcher's variables gives a process its rank."""

import os

import pytest

from cuda_dap.system import ranks

SLURM = {"SLURM_PROCID": "2", "SLURM_STEP_NUM_TASKS": "4"}
TORCH = {"RANK": "7", "WORLD_SIZE": "8"}


@pytest.mark.parametrize(
    ("environment", "rank"),
    [
        ({}, None),
        ({"RANK": "7"}, None),
        ({"SLURM_PROCID": "0", "SLURM_STEP_NUM_TASKS": "1"}, None),
        (SLURM | TORCH, 2),
        (SLURM | TORCH | {"TORCHELASTIC_RUN_ID": "none"}, 7),
        (SLURM | {"OMPI_COMM_WORLD_RANK": "5", "OMPI_COMM_WORLD_SIZE": "6"}, 5),
        ({"PALS_RANKID": "0", "PALS_LOCAL_SIZE": "1"}, 0),
    ],
)
def test_the_rank_that_names_a_report(monkeypatch, environment, rank):
    monkeypatch.setattr(os, "environ", environment)
    assert ranks.rank_in_job() == rank


@pytest.mark.parametrize(("inherited", "given", "rank"), [(TORCH, SLURM, "2"), (SLURM, TORCH, "7"), (TORCH, {}, "7")])
def test_the_launchers_own_variable_beats_an_inherited_one(monkeypatch, inherited, given, rank):
    monkeypatch.setattr(os, "environ", ranks.for_a_launcher(inherited) | given)
    assert (ranks.take_own_rank(), os.environ) == (rank, inherited | given)
