"""The variables through which launchers tell a process its rank."""

import os
from collections.abc import Mapping

# Each has the rank and the number of ranks. The innermost launcher comes first: torchrun may run under mpirun, and
# mpirun under Slurm.
_VARIABLES = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMIX_RANK", "PMIX_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PALS_RANKID", None),  # It tells only how many ranks are on this node.
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
RANK_VARIABLES = tuple(rank for rank, _ in _VARIABLES)
_COPY = "CUDA_DAP_INHERITED_"


def for_a_launcher(environment: Mapping[str, str]) -> dict[str, str]:
    """Adds copies of the rank variables that are set already, by which a rank can tell the launcher's own."""
    return {**environment, **{_COPY + name: environment[name] for name in RANK_VARIABLES if name in environment}}


def take_own_rank() -> str | None:
    """Returns the rank that the launcher has given this process, and removes the copies of `for_a_launcher`."""
    inherited = {name: os.environ.pop(_COPY + name, None) for name in RANK_VARIABLES}
    changed = [name for name in RANK_VARIABLES if os.environ.get(name) != inherited[name]]
    names = [*changed, *(name for name, _ in _most_trusted_first())]
    return next((os.environ[name] for name in names if os.environ.get(name, "").isdigit()), None)


def rank_in_job() -> int | None:
    """Returns this process's rank, if it is one of several that a launcher has started."""
    for rank_name, size_name in _most_trusted_first():
        rank = os.environ.get(rank_name, "")
        size = os.environ.get(size_name, "") if size_name else ""
        may_have_others = not size_name or (size.isdecimal() and int(size) > 1)
        if rank.isdecimal() and may_have_others:
            return int(rank)
    return None


def _most_trusted_first() -> tuple[tuple[str, str | None], ...]:
    """Clusters and scripts export RANK for their own purposes, so it comes first only where torchrun has set it."""
    return _VARIABLES if "TORCHELASTIC_RUN_ID" in os.environ else (*_VARIABLES[1:], _VARIABLES[0])
