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
    ("PALS_RANKID", "PALS_LOCAL_SIZE"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
)
RANK_VARIABLES = tuple(rank for rank, _ in _VARIABLES)
_SET_ASIDE = "CUDA_DAP_INHERITED_"


def for_a_launcher(environment: Mapping[str, str]) -> dict[str, str]:
    """Renames the rank variables that are set already, so that only the launcher's own can be taken for the rank."""
    return {_SET_ASIDE + name if name in RANK_VARIABLES else name: value for name, value in environment.items()}


def take_own_rank() -> str | None:
    """Returns the rank that the launcher has given this process, and puts back what `for_a_launcher` has renamed."""
    rank = next((os.environ[name] for name in RANK_VARIABLES if os.environ.get(name, "").isdigit()), None)
    for name in RANK_VARIABLES:
        if (inherited := os.environ.pop(_SET_ASIDE + name, None)) is not None:
            os.environ.setdefault(name, inherited)
    return rank


def rank_in_job() -> int | None:
    """Returns this process's rank, if it is one of several that a launcher has started."""
    # Clusters and scripts export RANK for their own purposes, so it comes first only where torchrun has set it.
    variables = _VARIABLES if "TORCHELASTIC_RUN_ID" in os.environ else (*_VARIABLES[1:], _VARIABLES[0])
    for names in variables:
        rank, size = (os.environ.get(name, "") for name in names)
        if rank.isdecimal() and size.isdecimal() and int(size) > 1:
            return int(rank)
    return None
